"""Put a show together: a walker's file, and beside it one for each skill, all examined and rehearsed."""

import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx

from legged_amp.configs.loading import names_a_pretrained_run
from legged_amp.configs.motion_sources import is_name
from legged_amp.deploy.runner import METADATA_KEY
from legged_amp.deploy.unitree.run_policy import SKILL_BUTTONS, Policy, Skill, doubts_about
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.show import Rehearsal
from legged_amp.learning.hardware import torch_threads
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState
from legged_amp.training.pretrained import open_run, shipped_for, shipped_rises
from legged_amp.training.saved_run import SavedRun

log = logging.getLogger(__name__)

_SHARED = ("joint_names", "control_dt", "kp", "kd", "default_joint_pos")


@torch_threads(1)
def stage_show(walker: SavedRun, skills: Mapping[str, str], for_clips: Mapping[str, Any], folder: Path) -> Path:
    """Returns the walker's file, whose metadata lists the skills, each with any doubts about it.

    A skill is a tracker's run, or a clip for the shipped tracker. The shipped ways of rising are added.
    """
    _check(walker, skills, for_clips)
    performers = {name: _performer(walker, name, source, for_clips) for name, source in skills.items()}
    walker.write_policy(path := folder / "policy.onnx")
    policy, buttons, entries = Policy(path), iter(SKILL_BUTTONS), list[dict[str, Any]]()
    rehearsal = Rehearsal(policy, Kinematics(walker.robot), replace(walker.engine, name="mujoco"))
    for name, performer in performers.items():
        log.info("Examining the skill '%s', and its hand-overs.", name)
        performer.write_policy(file := folder / f"skill_{1 + len(entries)}.onnx")
        skill, script = Skill(Policy(file), {"name": name, "file": file.name}), performer.task.steering().script
        if unlike := _differences(skill.policy, policy):
            raise LeggedAmpError(f"{skills[name]}: its {unlike[0]} is not the walker's. Train both with the same.")
        lying = script.states[:1] if script and script.starts_lying else None
        entry = _rehearsed(skill, rehearsal, lying, performer.verdict["problems"])
        entries.append(entry | {"button": next(buttons) if lying is None else None})
    given = {performer.task.goal.facts.get("starts_lying") for performer in performers.values()}
    for rise in (rise for rise in shipped_rises(walker.robot) if rise.stem not in given):
        entries += filter(None, [_rise(rise, folder, policy, walker.robot, rehearsal)])
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(policy.facts | {"skills": entries})})
    onnx.save(model, path)
    return path


def _check(walker: SavedRun, skills: Mapping[str, str], for_clips: Mapping[str, Any]) -> None:
    if "command_ranges" not in walker.task.interface.goal.facts:
        raise LeggedAmpError("--skill is for a run that walks on a command. Give one, such as pretrained:g1.")
    if "motions" in for_clips:
        raise LeggedAmpError("--motions is for a tracker, and a show has its clips from --skill. Leave it out.")
    if len(skills) > len(SKILL_BUTTONS):
        raise LeggedAmpError(f"--skill: the remote has buttons for {len(SKILL_BUTTONS)} skills. Give no more.")
    for name in (name for name in skills if not is_name(name)):
        raise LeggedAmpError(f"--skill: {name!r:.60} cannot name a skill. Use up to 40 letters, digits and spaces.")


def _performer(walker: SavedRun, name: str, source: str, for_clips: Mapping[str, Any]) -> SavedRun:
    if names_a_pretrained_run(source) or (Path(source) / "config.yaml").exists():
        performer = SavedRun(open_run(source))
    elif trackers := shipped_for(walker.robot, "track"):
        performer = SavedRun(open_run(min(trackers)), overrides={**for_clips, "motions": [source]})
        performer.check_one_clip()
    else:
        raise LeggedAmpError(
            f"{source}: no tracker comes with the package for '{walker.robot.name}'. Train one on this clip with "
            f"--task track, and give its run as --skill {name}=RUN."
        )
    if performer.experiment.task != "track" or performer.robot.joint_names != walker.robot.joint_names:
        raise LeggedAmpError(
            f"{source}: is no tracker of '{walker.robot.name}'. Give a clip, or a run of --task track."
        )
    return performer


def _differences(skill: Policy, walker: Policy) -> list[str]:
    return [key for key in _SHARED if skill.facts[key] != walker.facts[key]]


def _rehearsed(skill: Skill, rehearsal: Rehearsal, lying: RobotState | None, problems: Sequence[str]) -> dict[str, Any]:
    """``problems`` are those of its exam."""
    failures, entry = rehearsal.of(skill, lying)
    doubts = [*doubts_about(skill.policy.facts), *problems, *(f"A hand-over fails: {how}." for how in failures)]
    return entry | {"doubts": doubts}


def _rise(path: Path, folder: Path, walker: Policy, robot: Robot, rehearsal: Rehearsal) -> dict[str, Any] | None:
    """The user did not ask for it, so one that fails is only left out."""
    file = shutil.copyfile(path, folder / f"rise_{path.name}")
    skill = Skill(Policy(file), {"name": f"rise from the {path.stem}", "file": file.name, "button": None})
    lying = native.read_as_stored(MotionFile(path.with_suffix(".npz"))).posture(Kinematics(robot)).state[:1]
    unlike = [f"Its {key} is not the walker's." for key in _differences(skill.policy, walker)]
    entry = {"doubts": unlike} if unlike else _rehearsed(skill, rehearsal, lying, ())
    if entry["doubts"]:
        log.warning("The show cannot %s. %s", skill.entry["name"], " ".join(entry["doubts"]))
    return None if entry["doubts"] else entry
