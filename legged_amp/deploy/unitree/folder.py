"""Write the folder that is copied to a robot."""

import hashlib
import logging
import re
from pathlib import Path

import jinja2

from legged_amp import __version__
from legged_amp.deploy.runner import PolicyRunner
from legged_amp.deploy.unitree import run_policy
from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, read_bytes, write_bytes
from legged_amp.paths import check_free, make_folder

log = logging.getLogger(__name__)

# The README's last line. Its own digest is of all that it holds but this line.
_RECORD = b"<!-- SHA-256 as exported, by which a later export knows what has been edited: %s -->\n"
_ANY_RECORD = re.compile(_RECORD % b"([0-9a-f ]+)")


def write_unitree_folder(policy: Path, folder: Path, *, overwrite: bool = False, allow_unsafe: bool = False) -> None:
    """``policy`` is an exported file, whose metadata says all that is needed. A refusal leaves the folder as it was."""
    facts = PolicyRunner(policy).metadata
    machine, doubts = run_policy.MACHINES.get(facts["robot"]), run_policy.doubts_about(facts)
    if machine is None or set(facts["joint_names"]) != set(filter(None, machine.motors)):
        raise LeggedAmpError(
            f"--target unitree is for the robots {', '.join(run_policy.MACHINES)}, with Unitree's joints, and this "
            f"policy is for '{facts['robot']}'. Train one of those, or use policy.onnx in a control loop of your own."
        )
    if "command_ranges" not in facts and facts.get("task") != "track":
        raise LeggedAmpError(
            f"--target unitree does not know what the commands of the task '{facts.get('task')}' mean. "
            "Use policy.onnx in a control loop of your own."
        )
    if "height_points" in facts and not machine.has_map:
        raise LeggedAmpError(
            f"{folder}: not written, since the policy sees the ground, and a '{facts['robot']}' sends no height map. "
            "Train one without policy.sees_ground, or feed policy.onnx from a map of your own."
        )
    if facts.get("starts_lying"):
        raise LeggedAmpError(
            f"{folder}: not written, since this clip begins on the floor, and a policy by itself is run from standing. "
            "Export a walker, with the clip as a --skill."
        )
    if (folder / "config.yaml").exists() and (folder / "checkpoints").exists():
        raise LeggedAmpError(f"{folder}: holds a run. Give --out a folder of its own.")
    if doubts and not allow_unsafe:
        raise LeggedAmpError(
            f"{folder}: not written, since the policy is not fit for a robot. {' '.join(doubts)} "
            "Train with --robust until the exam is passed, or insist with --allow-unsafe."
            + " A clip is trained on with --task track, and its run is then the skill."
            * ("skills" in facts)
        )
    script = Path(run_policy.__file__)
    page = jinja2.Template(
        script.with_name("README.md").read_text(encoding="utf-8"), trim_blocks=True, keep_trailing_newline=True
    )
    readme = page.render(version=__version__, facts=facts, doubts=doubts, gets_up=run_policy.gets_up(facts), zip=zip)
    files = {
        folder / "policy.onnx": policy.read_bytes(),
        **{folder / skill["file"]: (policy.parent / skill["file"]).read_bytes() for skill in facts.get("skills", ())},
        folder / "run_policy.py": script.read_bytes(),
        folder / "README.md": readme.encode(errors="backslashreplace"),
    }
    _check_nothing_is_lost(files, folder / "README.md", overwrite)
    files[folder / "README.md"] += _RECORD % b" ".join(map(_digest, files.values()))
    make_folder(folder)
    for path, content in files.items():
        write_bytes(path, content)
    for doubt in doubts:
        log.warning("%s: %s", folder, doubt)


def _check_nothing_is_lost(files: dict[Path, bytes], readme: Path, overwrite: bool) -> None:
    for path in files:
        check_free(path, overwrite)
    there = {path: read_bytes(path, 1024 * MIB) for path in files if path.exists() and path.stat().st_size}
    recorded = b" ".join(_ANY_RECORD.findall(there.get(readme, b""))).split()
    if readme in there:
        there[readme] = _ANY_RECORD.sub(b"", there[readme])
    edited = [path.name for path, old in there.items() if old != files[path] and _digest(old) not in recorded]
    if edited:
        raise LeggedAmpError(
            f"{readme.parent}: nothing was written, since --overwrite would erase {' and '.join(edited)}, which "
            "you have edited, or which no export recorded. Move or delete what is named, or choose another --out."
        )


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
