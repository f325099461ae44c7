"""Put a show together: a walker's file, and beside it one for each skill, all examined and rehearsed."""

import json
import logging
from collections.abc import Mapping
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
from legged_amp.robots.kinematics import Kinematics
from legged_amp.training.pretrained import open_run, shipped_for
from legged_amp.training.saved_run import SavedRun

log = logging.getLogger(__name__)

_SHARED = ("joint_names", "control_dt", "kp", "kd", "default_joint_pos")


class _Unlike(LeggedAmpError):
    """Two policies cannot take turns on one robot."""


@torch_threads(1)
def stage_show(walker: SavedRun, skills: Mapping[str, str], for_clips: Mapping[str, Any], folder: Path) -> Path:
    """Returns the walker's file, whose metadata lists the skills, each with any doubts about it.

    A skill is a tracker's run, or a clip for the shipped tracker, which also brings its ways of rising.
    """
    _check(walker, skills, for_clips)
    performers = {name: _performer(walker, name, source, for_clips) for name, source in skills.items()}
    rises = _rises(walker, {performer.task.goal.facts.get("starts_lying") for performer in performers.values()})
    walker.write_policy(path := folder / "policy.onnx")
    policy, buttons, entries = Policy(path), iter(SKILL_BUTTONS), []
    rehearsal = Rehearsal(policy, Kinematics(walker.robot), replace(walker.engine, name="mujoco"))
    for number, (name, performer) in enumerate([*performers.items(), *rises.items()], 1):
        try:
            entry = _examined(name, performer, folder / f"skill_{number}.onnx", policy, rehearsal)
        except _Unlike as error:
            if number <= len(performers):
                raise
            entry = {"doubts": [str(error)]}
        if number > len(performers) and entry["doubts"]:
            log.warning("The show cannot %s. %s", name, " ".join(entry["doubts"]))
        else:
            entries.append(entry | {"button": None if performer.task.goal.facts.get("starts_lying") else next(buttons)})
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(policy.facts | {"skills": entries})})
    onnx.save(model, path)
    return path


def _check(walker: SavedRun, skills: Mapping[str, str], for_clips: Mapping[str, Any]) -> None:
    if "command_ranges" not in walker.task.goal.facts:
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


def _rises(walker: SavedRun, given: set[str | None]) -> dict[str, SavedRun]:
    """From each side but those that the user's own skills begin on."""
    return {
        f"rise from the {clip.stem}": SavedRun(open_run(name), overrides={"motions": [str(clip)]})
        for name, run in shipped_for(walker.robot, "track").items()
        for clip in sorted(run.path.glob("rising/*.npz"))
        if clip.stem not in given
    }


def _examined(name: str, performer: SavedRun, path: Path, walker: Policy, rehearsal: Rehearsal) -> dict[str, Any]:
    log.info("Examining the skill '%s', and its hand-overs.", name)
    performer.write_policy(path)
    policy, entry = Policy(path), {"name": name, "file": path.name}
    if unlike := [key for key in _SHARED if policy.facts[key] != walker.facts[key]]:
        raise _Unlike(f"The skill '{name}' and the walker differ in {unlike[0]}. Train both with the same.")
    script = performer.task.steering().script
    lying = script.states[:1] if script and script.starts_lying else None
    problems, entry = rehearsal.of(Skill(policy, entry), lying)
    doubts = [*doubts_about(policy.facts), *performer.verdict["problems"]]
    return entry | {"doubts": doubts + [f"A hand-over fails: {problem}." for problem in problems]}
