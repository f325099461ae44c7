"""Layers of settings from recipes, presets, users' files and flags."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.configs.documents import explain_unknown_key
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import COMMAND_LINE, KEYS, SECTIONS, Layer, Level, flatten, merge, values_of
from legged_amp.configs.motion_sources import read_sources
from legged_amp.configs.yaml_files import read_mapping
from legged_amp.errors import LeggedAmpError, check_format_version, suggest
from legged_amp.files import exists, user_path
from legged_amp.migration import current_settings

CONFIG_FORMAT_VERSION = 3
SYNTHETIC_PREFIX, MEMORY_PREFIX, PRETRAINED_PREFIX = "synthetic:", "memory:", "pretrained:"
PRESETS, RECIPES = (
    {path.stem: path for path in sorted((Path(__file__).parent / folder).glob("*.yaml"))}
    for folder in ("presets", "recipes")
)
UNNAMED = Layer("", Level.RECIPE, {"robot": "", "motions": [""]})
"""Stands in for the two settings that have no default, while other layers may yet give them."""
START_FROM = ("gait.start_from", "track.start_from")
_MAX_FILES = 16


def read_layers(name_or_path: str, overrides: Mapping[str, Any] | None = None) -> list[Layer]:
    """A preset or a file with its bases, and then ``overrides``, by dotted key. Paths are made absolute."""
    layers = [*read_file(name_or_path), flags_layer(overrides or {})]
    if merge([UNNAMED, *layers]).experiment.init is None:
        merge(layers, name_or_path)
    return layers


def read_file(name_or_path: str) -> list[Layer]:
    layers = _read_file(name_or_path, Path(), [])
    merge([UNNAMED, *layers], name_or_path)  # alone, so that each mistake is blamed on the place that holds it
    return layers


def load_experiment(name_or_path: str, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """What was given, over the fields' defaults. ``training.settings`` adds the recipes."""
    return merge(read_layers(name_or_path, overrides)).experiment


def with_overrides(experiment: Experiment, overrides: Mapping[str, Any]) -> Experiment:
    return merge([Layer("", Level.USER, values_of(experiment)), flags_layer(overrides)]).experiment


def recipes_for(tags: Sequence[str]) -> list[Layer]:
    """A recipe's name lists the tags that it needs. It comes with the last of them, after those that need fewer."""

    def places(name: str) -> list[int]:
        return sorted(map(tags.index, name.split("+")), reverse=True)

    return [_recipe(name) for name in sorted((n for n in RECIPES if {*n.split("+")} <= {*tags}), key=places)]


def flags_layer(overrides: Mapping[str, Any]) -> Layer:
    for key in overrides:
        if key not in KEYS:
            inside = [name for name in KEYS if name.startswith(f"{key}.")]
            problem = f"'{key}' is a section. {suggest('', inside)}" if inside else None
            raise LeggedAmpError(f"{COMMAND_LINE}: {problem or explain_unknown_key(Experiment, key.split('.'))}")
    return Layer(COMMAND_LINE, Level.USER, _anchor_paths(dict(overrides), Path(), COMMAND_LINE))


def stored_experiment(document: Mapping[str, Any], where: object) -> Experiment:
    """From the settings that a run of any release stored."""
    return merge([Layer("", Level.USER, _dotted(current_settings(flatten(document)), where))], where).experiment


def names_a_pretrained_run(given: str | Path) -> bool:
    return str(given).startswith(PRETRAINED_PREFIX)


@cache
def _recipe(name: str) -> Layer:
    return Layer(name, Level.RECIPE, _dotted(read_mapping(RECIPES[name]), name))


def _read_file(name: str, folder: Path, opened: list[Path]) -> list[Layer]:
    ours = PRESETS.get(name) or RECIPES.get(name)
    path = ours or user_path(name, folder)
    if not exists(path):
        raise LeggedAmpError(f"{path!s:.300}: neither a preset nor a file. {suggest(name, PRESETS)}")
    opened.append(path)
    if len(opened) > _MAX_FILES:
        raise LeggedAmpError(f"{path}: 'base' goes round in a circle, or past {_MAX_FILES} files. Shorten the chain.")
    document = read_mapping(path)
    if "joints" in document and "feet" in document:  # a robot's spec stands for the plainest experiment with it
        is_biped = isinstance(document["feet"], list) and len(document["feet"]) == 2
        document = {"base": "own-biped" if is_biped else "own-quadruped", "robot": path.name}
    check_format_version(path, document.pop("format_version", CONFIG_FORMAT_VERSION), CONFIG_FORMAT_VERSION)
    bases = document.pop("base", None) or []
    if document.pop("versions", None):  # a run's config.yaml is an experiment too
        document = current_settings(flatten({key: value for key, value in document.items() if key != "sources"}))
    values = _anchor_paths(_dotted(document, path), path.parent, path)
    below = [_read_file(str(base), path.parent, opened) for base in (bases if isinstance(bases, list) else [bases])]
    return [*chain(*below), Layer(name, Level.PRESET, values) if ours else Layer(str(path), Level.USER, values)]


def _dotted(document: Mapping[Any, Any], where: object) -> dict[str, Any]:
    """Keys may be dotted or nested, and a section may be empty."""
    values: dict[str, Any] = {}
    for outer, content in document.items():
        if outer in SECTIONS and not isinstance(content, dict | None):
            raise LeggedAmpError(f"{where}: '{outer}' is a section, not {content!r:.80}. Give its keys, as a mapping.")
        inner = {f"{outer}.{name}": x for name, x in (content or {}).items()} if outer in SECTIONS else {outer: content}
        for key, value in inner.items():
            *parents, name = str(key).split(".", 2)
            # A third part is a key of the setting's own mapping, as in reward.terms.power.
            place, name = (values.setdefault(".".join(parents), {}), name) if len(parents) == 2 else (values, str(key))
            if not isinstance(place, dict) or name in place:
                raise LeggedAmpError(f"{where}: '{key}' is given twice, in two spellings. Remove one.")
            place[name] = value
    return values


def _anchor_paths(values: dict[str, Any], folder: Path, where: object) -> dict[str, Any]:
    def anchored(name: str) -> str:
        is_ours = name in CATALOGUE or name.startswith(MEMORY_PREFIX)
        if (
            not name
            or name.startswith((SYNTHETIC_PREFIX, PRETRAINED_PREFIX))
            or (is_ours and not exists(folder / name))
        ):
            return name
        return os.path.realpath(user_path(name, folder))

    texts = {key: value for key, value in values.items() if isinstance(value, str)}
    for key in texts.keys() & {"robot", "read.source_robot", "retarget.profile"}:
        values[key] = anchored(texts[key]) if Path(texts[key]).suffix else texts[key]
    for key in texts.keys() & {
        "init",
        "read.body_model",
        "terrain.file",
        *(key for key in START_FROM if texts.get(key) != "auto"),
    }:
        values[key] = anchored(texts[key] or os.curdir)
    if "/" in (python := texts.get("physics.isaacgym_python", "")):
        values["physics.isaacgym_python"] = str(user_path(python, folder).absolute())  # it may be a venv's link
    if isinstance(motions := values.get("motions"), str | list | tuple | dict):
        entries = read_sources(motions, lambda name: exists(user_path(name, folder)), where)
        values["motions"] = [str(entry.model_copy(update={"source": anchored(entry.source)})) for entry in entries]
    return values
