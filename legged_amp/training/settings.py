"""A new run's settings: which layers it has, given its robot, its device and the run that it starts from."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import DEFAULT, KEYS, LIMITS, Layer, Level, Merged, changes, merge
from legged_amp.configs.loading import RECIPES, UNNAMED, recipes_for
from legged_amp.envs.expert_motion import check_features
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.registry import check_learner, shaped_by
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.model import Robot
from legged_amp.sim.engines import engine_device
from legged_amp.tasks.registry import find_task, task_of
from legged_amp.training.fine_tuning import Misfit, Origin
from legged_amp.training.pretrained import shipped_for

log = logging.getLogger(__name__)

INIT, _SCALED, _REQUIRED, _CLIPS = "the --init run", "scaled to the robot", "required by the task", "the clips"
_NAMING_LAYERS = ("robot", "task", "learner", "robust", "get_up", "terrain.levels")
# These belong to one call or to one machine, so fine-tuning does not take them over.
_OF_A_CALL = (*LIMITS, "init", "device", "physics.device", "physics.isaacgym_python", "threads.", "wandb.")

ClipsOf = Callable[[Experiment, Robot, Origin | None], list[Clip]]


@dataclass(frozen=True)
class Resolved:
    settings: Merged
    robot: Robot
    origin: Origin | None
    read_clips: Callable[[], list[Clip]]
    """It reads them once, and only if it is called."""


def resolve(given: Sequence[Layer], clips_of: ClipsOf, on_gpu: bool | None = None) -> Resolved:
    """``on_gpu`` is for a run on another machine. By default this machine's engine tells."""
    of_the_task = _of_the_task(merge([UNNAMED, *given]).experiment)
    first = merge([UNNAMED, *of_the_task, *given]).experiment
    family = find_task(first.task).family
    key, start = (
        ("track.start_from", first.track.start_from)
        if family == "track"
        else ("gait.start_from", first.gait.start_from)
    )
    if start and not first.init and first.learner == "model" and (family == "track" or first.gait.reference):
        for run in shipped_for(load_robot(first.robot), family) if start == "auto" else [start]:
            starting = Layer(key, Level.USER, {"init": run, "task": first.task, "motions": first.motions})
            try:
                resolved = _resolve([starting, *given], of_the_task, clips_of, on_gpu)
            except Misfit as misfit:
                if start != "auto":
                    raise
                log.info("%s.", str(misfit).split(". ")[0])
            else:
                log.info("Training starts from %s. With --%s null it starts from nothing.", run, key)
                return resolved
    return _resolve(given, of_the_task, clips_of, on_gpu)


def _of_the_task(given: Experiment) -> list[Layer]:
    """The recipes that choose the learner. With init and no robot, that run's learner is kept anyway."""
    kinds = [_kind(load_robot(given.robot))] if given.robot else []
    return recipes_for([*kinds, family, *_switches(given)]) if (family := find_task(given.task).family) else []


def _switches(experiment: Experiment) -> list[str]:
    switches = {"robust": experiment.robust, "get-up": experiment.get_up, "terrain": experiment.terrain.levels}
    return [tag for tag, is_on in switches.items() if is_on]


def _kind(robot: Robot) -> str:
    return "biped" if len(robot.feet) == 2 else "quadruped"


def _resolve(given: Sequence[Layer], of_the_task: list[Layer], clips_of: ClipsOf, on_gpu: bool | None) -> Resolved:
    first = merge([UNNAMED, *given]).experiment
    origin = Origin(first.init) if first.init else None
    asked = merge([*of_the_task, *given, *([_inherited(origin, given)] if origin else [])]).experiment
    robot = load_robot(asked.robot)
    recipes = _recipes(asked, robot, engine_device(asked.engine) != "cpu" if on_gpu is None else on_gpu)
    # A recipe that a file names as its base keeps its place, if the run takes it anyway.
    layers = recipes + [layer for layer in given if layer.name not in {recipe.name for recipe in recipes}]
    layers += [_inherited(origin, given, _set_anew(origin, recipes, robot))] if origin else []
    merged = merge(layers)
    for key, value in task_of(asked).required.items():
        if (found := merged.values[key]) != value:
            raise LeggedAmpError(
                f"{merged.sources[key]}: '{key}' is {json.dumps(found)}, and the task "
                f"'{asked.task}'{' with get_up' * asked.get_up} needs {json.dumps(value)}. Leave it out."
            )
    check_learner(merged.experiment)
    check_features(merged.experiment.amp)
    if origin:
        origin.check(merged.experiment, robot)
    read_clips = cache(lambda: clips_of(merged.experiment, robot, origin))
    following = task_of(merged.experiment).resolve(merged.experiment, robot, read_clips)
    return Resolved(merge([*layers, Layer(_CLIPS, Level.CLIPS, following)]), robot, origin, read_clips)


def tell_changes(origin: Origin, settings: Merged) -> None:
    changed = changes(origin.experiment, settings.experiment, but=["init"])
    lines = [
        f"  {key}: {json.dumps(old)} -> {json.dumps(new)} ({settings.sources[key]})"
        for key, (old, new) in changed.items()
    ]
    opening = f"It starts from {origin.path}, at iteration {origin.iteration}, with that run's settings"
    log.info("%s", "\n".join([opening + (", but for these:" if lines else "."), *lines]))


def _recipes(experiment: Experiment, robot: Robot, on_gpu: bool) -> list[Layer]:
    task = task_of(experiment)
    tags = [_kind(robot), task.family, experiment.learner, *_switches(experiment), *["gpu"] * on_gpu]
    own = [
        Layer(_SCALED, Level.RECIPE, _scaled(experiment, robot, on_gpu)),
        Layer(_REQUIRED, Level.RECIPE, task.required),
    ]
    return recipes_for(tags) + own


def _scaled(experiment: Experiment, robot: Robot, on_gpu: bool) -> dict[str, Any]:
    has_soles = any(foot.corners for foot in robot.feet)
    values: dict[str, Any] = {"commands.steps_on_the_spot": True} if len(robot.feet) == 2 and not has_soles else {}
    if not experiment.robust:
        return values
    lightest = -min(0.05 * robot.mass, robot.bodies[0].mass / 2)
    values["randomization.payload"] = [round(lightest, 2), round(0.27 * robot.mass, 2)]
    if not has_soles:  # a flat sole resists turning by its corners
        values["randomization.twist_friction"] = [0.0, round(1.2 * robot.feet[0].radius, 3)]
    if any(robot.per_joint("deployed_kp")):  # softer gains need longer reaches
        values["policy.action_scale"] = 0.4
    if experiment.sim != "isaacgym" or not on_gpu:  # whose GPU pipeline cannot
        values["randomization.centre_of_mass"] = round(0.1 * Kinematics(robot).standing_height, 3)
    return values


def _inherited(origin: Origin, given: Sequence[Layer], but: frozenset[str] = frozenset()) -> Layer:
    """The old run's settings beat a preset's. But whoever names a preset asks for its robot, task and ground."""
    named = {key for layer in given for key in layer.values if key in _NAMING_LAYERS}
    if any("motions" in layer.values for layer in given if layer.level == Level.USER):
        named |= {key for key in KEYS if key.startswith("read.")}  # they told how to read the old run's files
        named |= {
            key
            for key in ("styles", "track.lead_in_seconds", "track.starts_lying")
            if origin.sources.get(key, DEFAULT) == DEFAULT
        }
    kept = {key: x for key, x in origin.values.items() if key not in named | but and not key.startswith(_OF_A_CALL)}
    return Layer(INIT, Level.INIT, kept)


def _set_anew(origin: Origin, recipes: list[Layer], robot: Robot) -> frozenset[str]:
    """The keys in which the recipes differ from the old run's, as when it is made robust.

    It keeps its learner and its networks' shapes, and what its user chose is kept too.
    """
    old, sources = origin.experiment, origin.sources
    before, now = (merge([UNNAMED, *layers]).values for layers in (_recipes(old, robot, origin.was_on_gpu), recipes))
    kept = {"learner", *shaped_by(old.learner)}
    kept |= {"policy.history"} if old.policy.history > now["policy.history"] else set()
    ours = (*RECIPES, DEFAULT, _SCALED, _REQUIRED)
    chosen = {
        key for key, source in sources.items() if source not in ours and origin.values.get(key) != before.get(key)
    }
    return frozenset(key for key in KEYS if before[key] != now[key] and key not in kept | chosen)
