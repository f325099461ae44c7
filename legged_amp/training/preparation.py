"""Everything that can be wrong with a run's input is found here, before anything is written."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import default_minutes, flatten, preset_names, read_experiment_document, with_overrides
from legged_amp.envs.task import Task
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.hardware import learner_device, torch_threads
from legged_amp.motion_data.analysis.coverage import describe_uncovered, narrow_to_clips
from legged_amp.motion_data.analysis.segments import Segment, split_into_segments
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.weights_and_biases import check_wandb_installed
from legged_amp.sim.engines import can_shift_centre_of_mass
from legged_amp.training.defaults import with_defaults
from legged_amp.training.inputs import experiment_clips
from legged_amp.training.memory import check_memory

log = logging.getLogger(__name__)

_FREE_ON_RESUME = (
    *(
        "max_",
        "device",
        "precision",
        "sim",
        "env.num_envs",
        "eval.",
        "stress.",
        "threads.",
        "checkpoint.",
        "ranks.",
        "wandb.",
    ),
    *("physics.device", "physics.contacts_per_env", "physics.isaacgym_python", "physics.patience_seconds"),
)


@dataclass(frozen=True)
class Prepared:
    task: Task
    clips: list[Clip]

    @classmethod
    def of(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> "Prepared":
        device = learner_device(experiment)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        return cls(Task(experiment, robot, clips, device), clips)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another rank builds its task anew, on its own device."""
        return Prepared.of, (self.task.experiment, self.task.robot, self.clips)


@torch_threads(1)  # many small operations, where more threads only wait for each other
def prepare_new(experiment: Experiment) -> Prepared:
    robot = load_robot(experiment.robot)
    experiment = with_defaults(experiment, robot)
    clips = experiment_clips(experiment, robot)
    experiment = _with_commands_from_clips(experiment, robot, clips)
    prepared = _prepare(experiment, robot, clips)
    uncovered = describe_uncovered(experiment.commands, prepared.task.library.rhythms)
    if uncovered and experiment.amp.uses_style:
        log.warning(
            "Commands lie outside what the clips cover: %s. There the gait is the policy's own guess.%s",
            "; ".join(uncovered),
            "" if experiment.commands_from_clips else " Add clips, or use --commands-from-clips.",
        )
    if prepared.task.has_clock and not any(rhythm.cadence_hz for rhythm in prepared.task.library.rhythms):
        log.warning(
            "No clip shows a whole, steady stride, so the actor has no stride clock and will learn more slowly."
        )
    return prepared


@torch_threads(1)
def prepare_resumed(run: RunFolder, name_or_path: str, overrides: Mapping[str, Any]) -> Prepared:
    """The run's own settings, robot and clips, whatever has become of the files that they came from."""
    stored, robot, clips = run.read_experiment(), run.read_robot(), run.read_clips()
    written = flatten(read_experiment_document(name_or_path))
    if name_or_path in preset_names():
        written = {"robot": written["robot"]}
    # A file's value may be one that the run's first command line overrode, so only the new line can be refused.
    from_file = with_overrides(stored, written)
    for key in _frozen_changes(stored, from_file, robot, clips).keys() - overrides.keys():
        log.warning("%s: '%s' differs from the run's, and the run's is kept.", name_or_path, key)
    free = {key: value for key, value in written.items() if key.startswith(_FREE_ON_RESUME)}
    experiment = with_overrides(with_overrides(stored, free), overrides)
    for key, (old, new) in _frozen_changes(stored, experiment, robot, clips).items():
        raise LeggedAmpError(
            f"{run.config}: the run has {key} = {old}, and cannot be resumed with {new}. "
            f"Leave out --{key}, or start a new run."
        )
    return _prepare(_with_commands_from_clips(experiment, robot, clips), robot, clips)


def _prepare(experiment: Experiment, robot: Robot, clips: list[Clip]) -> Prepared:
    if experiment.worlds.centre_of_mass and not can_shift_centre_of_mass(experiment):
        raise LeggedAmpError(
            "'worlds.centre_of_mass': Isaac Gym's GPU pipeline cannot move a centre of mass. Set it to 0, or use warp."
        )
    if experiment.worlds.payload[0] <= -robot.bodies[0].mass:
        raise LeggedAmpError(
            f"'worlds.payload' takes away all of the root's {robot.bodies[0].mass:.2f} kg. Raise its low end."
        )
    if experiment.wandb.project:
        check_wandb_installed()
    if default_minutes(experiment):
        raise LeggedAmpError("The experiment sets no end to training. Give --max-minutes or --max-iterations.")
    prepared = Prepared.of(experiment, robot, clips)
    check_memory(prepared.task)
    return prepared


def _frozen_changes(
    stored: Experiment, wanted: Experiment, robot: Robot, clips: Sequence[Clip]
) -> dict[str, tuple[Any, Any]]:
    old, new = (flatten(e.model_dump(mode="json")) for e in (stored, _with_commands_from_clips(wanted, robot, clips)))
    return {key: (old[key], new[key]) for key in old if old[key] != new[key] and not key.startswith(_FREE_ON_RESUME)}


def _with_commands_from_clips(experiment: Experiment, robot: Robot, clips: Sequence[Clip]) -> Experiment:
    if not experiment.commands_from_clips:
        return experiment
    narrowed = narrow_to_clips(experiment.commands, _segments(experiment, robot, clips))
    return experiment.model_copy(update={"commands": narrowed})


def _segments(experiment: Experiment, robot: Robot, clips: Sequence[Clip]) -> list[Segment]:
    return split_into_segments(clips, Kinematics(robot), Mirror(robot) if experiment.mirror else None)
