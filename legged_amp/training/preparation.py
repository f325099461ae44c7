"""Everything that can be wrong with a run's input is found here, before anything is written."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import FREE_ON_RESUME, Layer, Level, Merged, changes, merge
from legged_amp.configs.loading import flags_layer, read_file
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.hardware import learner_device, torch_threads
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.actuators import with_actuator_settings
from legged_amp.robots.model import Robot
from legged_amp.runs.checkpoints import load_init
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import check_wandb_installed
from legged_amp.sim.engines import can_shift_centre_of_mass
from legged_amp.sim.terrain.own import read_own_terrain
from legged_amp.sim.terrain.tiles import Relief
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.registry import task_of
from legged_amp.training.assembly import build_task, experiment_clips
from legged_amp.training.fine_tuning import Origin
from legged_amp.training.memory import check_memory
from legged_amp.training.settings import Resolved, resolve, tell_changes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    settings: Merged
    task: Task
    clips: list[Clip]
    init: dict[str, Any] | None = None
    """For fine-tuning: what the run stores as ``init.pt``."""

    @classmethod
    def of(
        cls,
        settings: Merged,
        robot: Robot,
        clips: list[Clip],
        own_terrain: Relief | None = None,
        init: dict[str, Any] | None = None,
    ) -> "Prepared":
        device = learner_device(settings.experiment.engine)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        task = build_task(settings.experiment, robot, lambda: clips, device, own_terrain)
        task.prepare_training()
        return cls(settings, task, clips, init)

    @property
    def experiment(self) -> Experiment:
        return self.settings.experiment

    def __reduce__(self) -> tuple[Any, ...]:
        """Another rank builds its task anew, on its own device."""
        return Prepared.of, (self.settings, self.task.robot, self.clips, self.task.landscape.own, self.init)


@torch_threads(1)  # many small operations, where more threads only wait for each other
def resolve_new(given: Sequence[Layer], held: Mapping[str, Clip] | None = None, on_gpu: bool | None = None) -> Resolved:
    def clips_of(experiment: Experiment, robot: Robot, origin: Origin | None) -> list[Clip]:
        return experiment_clips(experiment, robot, held, origin.captured_clips(experiment) if origin else None)

    resolved = resolve(given, clips_of, on_gpu)
    if resolved.origin:
        tell_changes(resolved.origin, resolved.settings)
    return resolved


@torch_threads(1)
def prepare_new(given: Sequence[Layer], held: Mapping[str, Clip] | None = None) -> Prepared:
    resolved = resolve_new(given, held)
    robot = with_actuator_settings(resolved.robot, resolved.settings.experiment.actuators)
    terrain = resolved.settings.experiment.terrain
    own_terrain = (resolved.origin and resolved.origin.own_terrain(terrain)) or read_own_terrain(terrain)
    prepared = _prepare(resolved.settings, robot, resolved.read_clips(), own_terrain)
    for advice in prepared.task.advice():
        log.warning("%s", advice)
    return replace(
        prepared, init=resolved.origin.bequest(prepared.experiment, prepared.task) if resolved.origin else None
    )


@torch_threads(1)
def resolve_resumed(run: RunFolder, name_or_path: str, overrides: Mapping[str, Any]) -> Merged:
    """The run's own settings, whatever has become of the files that they came from."""
    stored, read_clips = run.read_settings(), cache(run.read_clips)

    def with_layers(*layers: Layer) -> Merged:
        stack = [Layer("the run", Level.RECIPE, stored.values), *layers]
        following = task_of(stored.experiment).resolve(merge(stack).experiment, run.read_robot(), read_clips)
        return merge([*stack, Layer("the clips", Level.CLIPS, following)])

    # Of a preset only the robot counts, since its values may have changed with a release.
    written = [x if x.level == Level.USER else x.only("robot") for x in read_file(name_or_path)]
    # A file's value may be one that the run's first command line overrode, so only the new line can be refused.
    for key in (
        changes(stored.experiment, with_layers(*written).experiment, but=FREE_ON_RESUME).keys() - overrides.keys()
    ):
        log.warning("%s: '%s' differs from the run's, and the run's is kept.", name_or_path, key)
    settings = with_layers(*(layer.only(*FREE_ON_RESUME) for layer in written), flags_layer(overrides))
    for key, (old, new) in changes(stored.experiment, settings.experiment, but=FREE_ON_RESUME).items():
        raise LeggedAmpError(
            f"{run.config}: the run has {key} = {old}, and cannot be resumed with {new}. "
            f"Leave out --{key}, or start a new run from this one: give --init {run.path} and another --out."
        )
    changed = {key: settings.sources[key] for key in changes(stored.experiment, settings.experiment)}
    return Merged(settings.experiment, stored.sources | changed)


@torch_threads(1)
def prepare_resumed(run: RunFolder, name_or_path: str, overrides: Mapping[str, Any]) -> Prepared:
    prepared = _prepare(
        resolve_resumed(run, name_or_path, overrides), run.read_robot(), run.read_clips(), run.read_terrain()
    )
    return replace(prepared, init=load_init(run.checkpoints) if prepared.experiment.init else None)


def _prepare(settings: Merged, robot: Robot, clips: list[Clip], own_terrain: Relief | None) -> Prepared:
    experiment = settings.experiment
    if not can_shift_centre_of_mass(experiment.engine):
        cause = "Isaac Gym's GPU pipeline cannot move a centre of mass"
        if experiment.randomization.centre_of_mass:
            raise LeggedAmpError(f"'randomization.centre_of_mass': {cause}. Set it to 0, or use warp.")
        if experiment.robust:
            log.warning("%s, so this robust run varies all but that.", cause)
    if experiment.randomization.payload[0] <= -robot.bodies[0].mass:
        raise LeggedAmpError(
            f"'randomization.payload' takes away all of the root's {robot.bodies[0].mass:.2f} kg. Raise its low end."
        )
    if experiment.wandb.project:
        check_wandb_installed()
    prepared = Prepared.of(settings, robot, clips, own_terrain)
    check_memory(experiment, prepared.task)
    return prepared
