"""Everything that can be wrong with a run's input is found here, before anything is written."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import flatten, preset_names, read_experiment_document, with_overrides
from legged_amp.configs.resuming import fixed_changes, is_free_on_resume
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.hardware import learner_device, torch_threads
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.actuators import with_actuator_settings
from legged_amp.robots.loading import load_robot
from legged_amp.robots.model import Robot
from legged_amp.runs.checkpoints import load_init
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.weights_and_biases import check_wandb_installed
from legged_amp.sim.engines import can_shift_centre_of_mass
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.registry import task_of
from legged_amp.training.assembly import build_task
from legged_amp.training.defaults import with_defaults
from legged_amp.training.fine_tuning import Origin
from legged_amp.training.inputs import experiment_clips
from legged_amp.training.memory import check_memory

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    experiment: Experiment
    task: Task
    clips: list[Clip]
    init: dict[str, Any] | None = None
    """For fine-tuning: the ``origin`` and the ``inheritance``, as the run stores them."""

    @classmethod
    def of(
        cls, experiment: Experiment, robot: Robot, clips: list[Clip], init: dict[str, Any] | None = None
    ) -> "Prepared":
        device = learner_device(experiment.engine)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        task = build_task(experiment, robot, lambda: clips, device)
        task.prepare_training()
        return cls(experiment, task, clips, init)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another rank builds its task anew, on its own device."""
        return Prepared.of, (self.experiment, self.task.robot, self.clips, self.init)


@torch_threads(1)  # many small operations, where more threads only wait for each other
def prepare_new(experiment: Experiment, held: Mapping[str, Clip] | None = None) -> Prepared:
    robot = load_robot(experiment.robot)
    origin = Origin(experiment.init) if experiment.init else None
    experiment = with_defaults(experiment, robot, origin)
    if origin:
        origin.check(experiment, robot)
    with_gains = with_actuator_settings(robot, experiment.actuators)
    clips = experiment_clips(experiment, robot, held)
    prepared = _prepare(task_of(experiment).resolve(experiment, robot, clips), with_gains, clips)
    for advice in prepared.task.advice():
        log.warning("%s", advice)
    if origin is None:
        return prepared
    inheritance = origin.inheritance(prepared.experiment, prepared.task)
    return replace(prepared, init={"origin": origin.record, "inheritance": vars(inheritance)})


@torch_threads(1)
def prepare_resumed(run: RunFolder, name_or_path: str, overrides: Mapping[str, Any]) -> Prepared:
    """The run's own settings, robot and clips, whatever has become of the files that they came from."""
    stored, robot, clips = run.read_experiment(), run.read_robot(), run.read_clips()
    resolve = task_of(stored).resolve
    written = flatten(read_experiment_document(name_or_path))
    if name_or_path in preset_names():
        written = {"robot": written["robot"]}
    # A file's value may be one that the run's first command line overrode, so only the new line can be refused.
    for key in fixed_changes(stored, resolve(with_overrides(stored, written), robot, clips)).keys() - overrides.keys():
        log.warning("%s: '%s' differs from the run's, and the run's is kept.", name_or_path, key)
    free = {key: value for key, value in written.items() if is_free_on_resume(key)}
    experiment = resolve(with_overrides(with_overrides(stored, free), overrides), robot, clips)
    for key, (old, new) in fixed_changes(stored, experiment).items():
        raise LeggedAmpError(
            f"{run.config}: the run has {key} = {old}, and cannot be resumed with {new}. "
            f"Leave out --{key}, or start a new run from this one: give --init {run.path} and another --out."
        )
    return replace(_prepare(experiment, robot, clips), init=load_init(run.checkpoints) if stored.init else None)


def _prepare(experiment: Experiment, robot: Robot, clips: list[Clip]) -> Prepared:
    if experiment.randomization.centre_of_mass and not can_shift_centre_of_mass(experiment.engine):
        raise LeggedAmpError(
            "'randomization.centre_of_mass': Isaac Gym's GPU pipeline cannot move a centre of mass. "
            "Set it to 0, or use warp."
        )
    if experiment.randomization.payload[0] <= -robot.bodies[0].mass:
        raise LeggedAmpError(
            f"'randomization.payload' takes away all of the root's {robot.bodies[0].mass:.2f} kg. Raise its low end."
        )
    if experiment.wandb.project:
        check_wandb_installed()
    prepared = Prepared.of(experiment, robot, clips)
    check_memory(experiment, prepared.task)
    return prepared
