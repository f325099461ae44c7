"""The manual's commands run, shortened, on small stand-ins for the user's files."""

import inspect
import json
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pybullet_data
import pytest

import legged_amp
from legged_amp.cli.dispatch import build_parser
from legged_amp.cli.settings import read_overrides
from legged_amp.cluster import executors
from legged_amp.configs.loading import load_experiment
from legged_amp.deploy.export import export_policy
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.writing import choose_format, encode
from legged_amp.training import saved_run
from legged_amp.viewing import staging, viewer
from tests.mocap import walking_person
from tests.support import FEW_CLIPS, REPOSITORY, TINY_FLAGS, amp_for_hardware_document, quadruped_mjcf

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted((REPOSITORY / "docs").glob("*.md"))]
BRIEF = ["--max-iterations", "1", *TINY_FLAGS, "--eval.commands", "[[0.4, 0, 0]]", "--eval.physics_dt", "0.004"]
SHORTENED = {
    "train": [*BRIEF, *FEW_CLIPS],
    "submit": [*BRIEF, *FEW_CLIPS],
    "eval": [
        "--eval.commands",
        "[[0.4, 0, 0]]",
        *(w for k in ("terrain", "friction", "delay", "push") for w in (f"--stress.{k}", "[]")),
    ],
}
# What the tests of engines cover, and what needs files that are not ours.
NEEDS_THE_CORPUS = re.compile("dog_lifelike|clips/dog|twist2|laikago|cmu_walk_jog|my_walk|(play|report) runs/mine")
TOO_SLOW = re.compile(r"^(doctor --sim|train .*--sim warp)")


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines() if line.startswith("legged-amp ")]
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.fixture
def users_folder(tmp_path, monkeypatch, no_export, finished_run, trot, kinematics, g1, g1_walk):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setattr(staging, "_USUAL_SECONDS", 0.1)
    monkeypatch.setattr(viewer, "play", lambda stage, panels, _: [panel.advance() for panel in panels])
    monkeypatch.setattr(executors, "run_locally", lambda tasks, *_: [legged_amp.main(task._words) for task in tasks])
    shutil.copytree(REPOSITORY / "examples", "examples")
    for folder in ("my_clips", "g1_clips", "takes"):
        Path(folder).mkdir()
    native.write(trot, Path("my_clips/trot.npz"))
    for name in ("walk.pkl", "take.pkl", "g1_clips/walk.pkl"):
        Path(name).write_bytes(encode(g1_walk, g1, choose_format(None, Path(name)))[1])
    Path("trot0.txt").write_text(json.dumps(amp_for_hardware_document(trot, kinematics)))
    Path("walk.bvh").write_text(walking_person(seconds=1))
    Path("my_dog.xml").write_text(quadruped_mjcf())
    shutil.copy("trot0.txt", "takes")
    shutil.copy(REPOSITORY / "tests" / "stored" / "unitree_log_1.jsonl", "first.jsonl")
    shutil.copy(Path(pybullet_data.getDataPath()) / "laikago" / "laikago_toes.urdf", ".")


def assert_is_a_valid_command_line(words):
    arguments, unknown = build_parser().parse_known_args(words)
    assert not unknown
    load_experiment(getattr(arguments, "experiment", "a1"), read_overrides(arguments))


@pytest.mark.parametrize("line", ["train a1 --no-such-flag", "train a9", "train a1 --amp.frames 0", "retarget a.bvh"])
def test_a_command_that_is_not_run_is_still_checked(line):
    with pytest.raises((AssertionError, SystemExit, legged_amp.LeggedAmpError)):
        assert_is_a_valid_command_line(line.split())


@pytest.mark.system
@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_a_pages_commands_run(page, users_folder, finished_run, run, monkeypatch):
    corpus = Path(os.environ.get("LEGGED_AMP_CORPUS", "absent"))
    if corpus.exists():
        monkeypatch.setenv("LEGGED_AMP_MIRROR", str(corpus))
        shutil.copy(corpus / "motions" / "motion_imitation" / "dog_pace.txt", ".")
    if "--out runs/dog " not in page.read_text().replace("\n", " "):
        shutil.copytree(finished_run, "runs/dog")
    for words in commands_in(page):
        line = " ".join(words)
        if TOO_SLOW.search(line) or (NEEDS_THE_CORPUS.search(line) and not corpus.exists()):
            assert_is_a_valid_command_line(words)
            continue
        if "--target" in words:  # the robot's folder is made from the file
            monkeypatch.setattr(saved_run, "export_policy", export_policy)
        code, _, said = run(*words, *SHORTENED.get(words[0], []), *["--seconds", "0.1"] * ("--video" in words))
        assert code == 0, f"{line}\n{said}"


def test_the_settings_page_is_what_the_code_gives():
    script = runpy.run_path(str(REPOSITORY / "scripts" / "write_settings_page.py"))
    assert script["PAGE"].read_text() == script["page"](), "run: make format"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor


def test_every_public_name_loads_and_is_in_the_manual():
    page = (REPOSITORY / "docs" / "api.md").read_text()
    assert all(
        getattr(legged_amp, name) and f"`{name}`" in page for name in legged_amp.__all__ if name != "__version__"
    )


@pytest.mark.parametrize("name", sorted(set(legged_amp.__all__) - {"__version__", "LeggedAmpError", "Clip", "Robot"}))
def test_everything_public_documents_its_arguments(name):
    public = getattr(legged_amp, name)
    members = [member for key, member in vars(public).items() if inspect.isclass(public) and not key.startswith("_")]
    for part in [public, *(member for member in members if not isinstance(member, dict | float | None))]:
        part = next((getattr(part, key) for key in ("fget", "func", "__func__") if hasattr(part, key)), part)
        text = " ".join(inspect.getdoc(base) or "" for base in getattr(part, "__mro__", [part])[:3])
        arguments = [key for key in inspect.signature(part).parameters if key not in ("self", "cls") and key[0] != "_"]
        assert text and all(argument in text for argument in arguments), part
