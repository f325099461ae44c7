"""Named layers of settings, and the one function that merges them. Later layers win."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from legged_amp.configs.documents import leaf_fields, validate
from legged_amp.configs.experiment import Experiment

DEFAULT, COMMAND_LINE = "default", "command line"
LIMITS = ("max_minutes", "max_total_minutes", "max_iterations")
KEYS = tuple(key for key, _ in leaf_fields(Experiment))
SECTIONS = frozenset(key.partition(".")[0] for key in KEYS if "." in key)

_OF_AN_ENGINE = tuple(f"physics.{key}" for key in ("device", "contacts_per_env", "isaacgym_python", "patience_seconds"))
_OF_AN_EXAM = ("commands", "episodes", "physics_dt", "course_speed", "max_", "min_", "delay")
FOR_CLIPS = ("motions", "read.", "retarget.", "track.lead_in_seconds", "track.starts_lying")
"""They give a trained tracker other clips."""
FOR_EVALUATION = (
    *FOR_CLIPS,
    *("sim", "stress.", "actuators.realistic", "threads.physics", *_OF_AN_ENGINE),
    *(f"eval.{key}" for key in _OF_AN_EXAM),
)
FREE_ON_RESUME = (
    *("max_", "until_passed.", "device", "precision", "cuda_graphs", "sim", "env.num_envs", *_OF_AN_ENGINE),
    *("eval.", "stress.", "threads.", "checkpoint.", "ranks.", "wandb."),
)
"""The others define what the run learns."""


class Level(IntEnum):
    RECIPE, PRESET, INIT, USER, CLIPS = range(5)


class Layer(NamedTuple):
    name: str
    level: Level
    values: Mapping[str, Any]
    """By dotted key."""

    def only(self, *prefixes: str) -> "Layer":
        return self._replace(values={key: value for key, value in self.values.items() if key.startswith(prefixes)})


class Merged(NamedTuple):
    experiment: Experiment
    sources: dict[str, str]
    """For each key, the name of the layer that gave its value. A run of an earlier release recorded none."""

    @property
    def values(self) -> dict[str, Any]:
        return values_of(self.experiment)


def merge(layers: Iterable[Layer], where: object = COMMAND_LINE) -> Merged:
    """Layers of one level keep their order."""
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for layer in sorted(layers, key=lambda layer: layer.level):
        # Whoever asks for 2,000 iterations does not want to be stopped by a preset's minutes.
        unlimited = {key: None for key in LIMITS if key in values and layer.values.keys() & LIMITS}
        for key, value in (unlimited | dict(layer.values)).items():
            values[key], sources[key] = value, layer.name
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.partition(".")
        if name and section in SECTIONS:
            nested.setdefault(section, {})[name] = value
        else:
            nested[key] = value
    return Merged(validate(Experiment, nested, where), {key: sources.get(key, DEFAULT) for key in KEYS})


def values_of(experiment: Experiment) -> dict[str, Any]:
    """As JSON has them, by dotted key."""
    return flatten(experiment.model_dump(mode="json"))


def flatten(document: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in document.items():
        flat |= {f"{key}.{name}": inner for name, inner in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def changes(before: Experiment, after: Experiment, but: Sequence[str] = ()) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each setting that differs, unless its key starts with one of ``but``."""
    old, new = values_of(before), values_of(after)
    return {key: (old[key], new[key]) for key in old if old[key] != new[key] and not key.startswith(tuple(but))}
