"""A walker with skills: its export, the robot's program, and the viewer's buttons."""

import os
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from legged_amp import LeggedAmpError, PolicyRunner
from legged_amp.cli.main import main
from legged_amp.deploy.unitree.folder import write_unitree_folder
from legged_amp.deploy.unitree.run_policy import HAND_OVER_RAD_S, Policy, Show, Skill
from legged_amp.evaluation.show import ShowController
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.runs.location import SHIPPED
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun
from legged_amp.viewing.policy_panel import PolicyPanel
from legged_amp.viewing.viewer import Stage
from tests.deploy.driving import stick_for, with_stand_in, with_unitrees_simulator

WALK = [stick_for(0.8, 2.2), 0, 0]


class Constant:
    """A policy whose targets never change."""

    dt = 0.02

    def __init__(self, target, seconds=np.inf, **facts):
        self.target, self.seconds, self.facts, self.commands = target, seconds, facts, []

    def reset(self):
        pass

    def step(self, sensed, command, style, heights):
        self.commands.append(tuple(command))
        return [self.target]


def sensed(rate=0.0, tilt=0.0):
    gravity = (np.sin(np.radians(tilt)), 0, -np.cos(np.radians(tilt)))
    return SimpleNamespace(ang_vel=(0, 0, 0), gravity=gravity, joint_pos=[0.5], joint_vel=[rate])


def play(show, seconds, reading):
    return [show.step(reading, (1, 0, 0), 0)[0] for _ in range(round(seconds / 0.02))]


def test_a_skill_waits_for_rest_and_both_hand_overs_are_smooth():
    walker, skill = Constant(0.0), Skill(Constant(1.0, seconds=2), {"name": "wave"})
    show = Show(walker, [skill])
    targets = play(show, 0.1, sensed(3))
    show.ask_for(skill)
    targets += play(show, 2, sensed(3))
    assert show.skill is None and walker.commands[-1] == (0, 0, 0) and walker.commands[0] == (1, 0, 0)
    targets += play(show, 1, sensed())
    assert show.skill is skill and targets[-1] == 1
    targets += play(show, 2, sensed())
    assert show.skill is None and targets[-1] == 0 and walker.commands[-1] == (1, 0, 0)
    assert np.abs(np.diff(targets)).max() == pytest.approx(HAND_OVER_RAD_S * 0.02)


def test_a_robot_that_never_rests_gets_its_sticks_back():
    walker, skill = Constant(0.0), Skill(Constant(1.0, seconds=2), {"name": "wave"})
    show = Show(walker, [skill])
    show.ask_for(skill)
    play(show, 7, sensed(3))
    assert show.skill is None and walker.commands[-1] == (1, 0, 0) and "does not come to rest" in show.news[0]


def test_a_skill_is_broken_off_at_the_next_safe_moment_and_may_tilt_as_it_was_rehearsed():
    entry = {"name": "roll", "can_break_off": [False] * 10 + [True] * 10, "tilts": [90] * 5 + [0] * 15}
    show = Show(Constant(0.0), [skill := Skill(Constant(1.0, seconds=4), entry)])
    assert show.has_fallen(sensed(tilt=65)) and not show.has_fallen(sensed(tilt=55))
    show.hand_over(skill, [0.0])
    assert not show.has_fallen(sensed(tilt=110)) and show.has_fallen(sensed(tilt=130))
    show.break_off()
    play(show, 1.8, sensed())
    assert show.skill is skill and show.has_fallen(sensed(tilt=65))
    play(show, 0.3, sensed())
    assert show.skill is None


@pytest.mark.parametrize(("default", "has_failed"), [(0.4, False), (0.0, True)])
def test_a_skill_that_ends_far_from_the_standing_pose_has_failed(default, has_failed):
    show = Show(Constant(0.0, default_joint_pos=[default]), [])
    show.hand_over(Skill(Constant(1.0, seconds=0.99), {"tilts": [0] * 6}), None)
    assert not show.has_fallen(sensed())
    play(show, 1, sensed())
    assert show.has_fallen(sensed()) == has_failed


@pytest.mark.parametrize(("tilt", "side"), [(90, "front"), (-80, "back"), (20, None)])
def test_it_rises_by_the_skill_for_the_side_that_it_lies_on_from_where_its_joints_are(tilt, side):
    skills = [Skill(Constant(1.0, 4, starts_lying=name), {"name": name}) for name in ("back", "front")]
    show = Show(Constant(0.0), skills)
    assert show.rise(sensed(tilt=tilt)) == bool(side)
    assert not side or (show.skill.entry["name"], play(show, 0.02, sensed())) == (side, [0.5])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("pretrained:g1 --skill wave", "NAME=CLIP_OR_RUN"),
        ("pretrained:g1 --skill a=x.npz --skill a=y.npz", "a name of its own"),
        ("pretrained:g1 --skill |<b>=x.npz", "cannot name a skill"),
        ("pretrained:g1 --skill a=missing.npz", "missing.npz"),
        ("pretrained:g1 --skill a=pretrained:go2", "is no tracker of 'g1'"),
        ("pretrained:go2 --skill a=x.npz", "no tracker comes with the package"),
        ("pretrained:g1-tracker --skill a=x.npz", "a run that walks"),
    ],
)
def test_a_show_that_cannot_be_is_refused_and_writes_nothing(run, tmp_path, words, said):
    code, _, error = run("export", *words.split(), "--target", "unitree", "--out", tmp_path / "show")
    assert code == 2 and said in error and not (tmp_path / "show").exists()


def waving(g1, seconds=3):
    clip = generate_gait(g1, "stand", seconds=seconds)
    arm, wave = (
        np.array([name == "left_shoulder_pitch_joint" for name in g1.joint_names]),
        np.linspace(0, 9, len(clip.joint_pos)),
    )
    return replace(clip, joint_pos=clip.joint_pos - np.outer(1.8 + 0.4 * np.sin(wave), arm))


@pytest.fixture(scope="module")
def exported(g1, tmp_path_factory):
    folder = tmp_path_factory.mktemp("show")
    native.write(waving(g1), folder / "wave.npz")
    words = ["export", "pretrained:g1", "--target", "unitree", "--skill", f"big wave={folder / 'wave.npz'}"]
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("LEGGED_AMP_CACHE", str(folder / "cache"))
        assert main([*words, "--out", str(folder / "show")]) == 0
    return folder / "show"


def check_the_whole_show(g1, drive_with, pitch):
    """It walks, waves, walks on, breaks a wave off, goes limp, is laid flat, and gets up."""
    hung = [[0, {"harness": Kinematics(g1).standing_height}], [0.3, {"press": "start"}], [3, {"press": "A"}]]
    events = [*hung, [3.1, {"harness": 0}], [4, {"sticks": WALK}], [7, {"press": "up"}], [18, {"press": "up"}]]
    events += [[22, {"press": "Y"}], [25, {"sticks": [0, 0, 0]}], [27, {"press": "B"}], [28, {"lay": pitch}]]
    done = drive_with([*events, [31, {"press": "A"}], [40, {"sticks": WALK}], [44, {"signal": "SIGTERM"}]])
    assert done.code == 143 and "UNSAFE" not in done.said, done.said
    rows = [row for row in done.rows if row["mode"] == "running"]
    turns = [(before, row) for before, row in pairwise(rows) if before.get("skill") != row.get("skill")]
    side = "front" if pitch > 0 else "back"
    assert [row.get("skill") for _, row in turns] == ["big wave", None] * 2 + [f"rise from the {side}", None]
    assert all(before["targets"] == pytest.approx(row["targets"], abs=1e-4) for before, row in turns[:4])
    lengths = [
        end["seconds"] - start["seconds"] for (_, start), (_, end) in zip(turns[:4:2], turns[1::2], strict=False)
    ]
    assert lengths[0] > 6 and lengths[1] < 3.5
    assert min(row["joint_pos"][g1.joint_names.index("left_shoulder_pitch_joint")] for row in rows[:700]) < -1.7
    assert done.between(3.1, 27, "tilt").max() < 15 and done.between(30, 31, "height").max() < 0.25
    for start in (5.5, 16.5, 42):
        assert done.between(start, start + 1.5, "forward").mean() == pytest.approx(0.8, abs=0.2)


@pytest.mark.system
@pytest.mark.parametrize("pitch", [1.57, -1.57])
def test_the_whole_show_runs_on_the_stand_in(exported, g1, tmp_path, pitch):
    check_the_whole_show(g1, lambda events: with_stand_in(exported, tmp_path, g1, events, meshes=True), pitch)


@pytest.mark.system
@pytest.mark.parametrize("pitch", [1.57, -1.57])
def test_the_whole_show_runs_in_unitrees_simulator(exported, g1, tmp_path, on_loopback, pitch):
    if not (sources := os.environ.get("LEGGED_AMP_UNITREE")):
        pytest.skip("LEGGED_AMP_UNITREE does not name a folder with Unitree's SDK and simulator")
    check_the_whole_show(
        g1, lambda events: with_unitrees_simulator(exported, tmp_path, g1, events, Path(sources), on_loopback), pitch
    )


@pytest.mark.system
def test_the_folder_names_its_buttons_and_the_viewer_has_the_same(exported, g1):
    assert '| Up | Come to rest, perform "big wave"' in (exported / "README.md").read_text()
    assert not any(skill["doubts"] for skill in PolicyRunner(exported / "policy.onnx").metadata["skills"])
    walker, saved = Policy(exported / "policy.onnx"), SavedRun(open_run("pretrained:g1"))
    with closing(Stage(g1.model_copy(update={"model_file": None}), "127.0.0.1", 18090)) as stage:
        panel = PolicyPanel(stage, ShowController(walker, walker.skills), saved.task, saved.engine)
        with closing(panel):
            assert [*panel.buttons] == ["Perform big wave", "Break off", "Get up"]
            for button, is_waving in (("Perform big wave", True), ("Break off", False)):
                panel.advance()
                panel.buttons[button](None)
                for _ in range(30):
                    panel.advance()
                assert ("big wave" in panel._state.value) == is_waving and "upright" in panel._state.value


@pytest.mark.system
def test_a_skill_that_the_robot_cannot_do_is_refused(g1, tmp_path, run, monkeypatch):
    monkeypatch.setattr("legged_amp.training.show.shipped_rises", lambda *_: [])
    clip = generate_gait(g1, "stand", seconds=3)
    height = 1.2 * np.sin(np.linspace(0, np.pi, len(clip.root_pos))) ** 8
    native.write(replace(clip, root_pos=clip.root_pos + np.outer(height, (0, 0, 1))), tmp_path / "fly.npz")
    words = [
        "pretrained:g1",
        "--target",
        "unitree",
        "--skill",
        f"fly={tmp_path / 'fly.npz'}",
        "--out",
        tmp_path / "show",
    ]
    code, _, said = run("export", *words)
    assert code == 2 and "Skill 'fly'" in said and "strays" in said and not (tmp_path / "show").exists()


@pytest.mark.parametrize("side", ["back", "front"])
def test_a_clip_that_begins_lying_is_examined_from_the_floor_and_goes_to_no_robot_by_itself(tmp_path, side):
    clip = SHIPPED / "g1-rising" / f"{side}.npz"
    for starts_lying, facts, height in ((True, side, 0.1), (False, None, 0.78)):
        saved = SavedRun(
            open_run("pretrained:g1-tracker"), None, {"motions": [str(clip)], "track.starts_lying": starts_lying}
        )
        assert saved.task.goal.facts.get("starts_lying") == facts
        assert saved.task.exam().trials(1).start.root_pos_w[0, 2] == pytest.approx(height, abs=0.07)
    with pytest.raises(LeggedAmpError, match="begins on the floor"):
        write_unitree_folder(clip.with_suffix(".onnx"), tmp_path / "robot")
