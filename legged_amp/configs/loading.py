"""From a preset or a file, and the command line's overrides, to an experiment."""

import os
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.configs.compatibility import AS_FIRST_RELEASED, current_key
from legged_amp.configs.documents import explain_unknown_key, leaf_fields, validate
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.motion_sources import read_sources
from legged_amp.configs.yaml_files import read_mapping
from legged_amp.errors import LeggedAmpError, check_format_version, suggest
from legged_amp.files import exists, user_path

CONFIG_FORMAT_VERSION = 2
SYNTHETIC_PREFIX, MEMORY_PREFIX, PRETRAINED_PREFIX = "synthetic:", "memory:", "pretrained:"
_PRESETS = Path(__file__).parent / "presets"
_LIMITS = ("max_minutes", "max_total_minutes", "max_iterations")
_MAX_BASES = 8
_FOR_A_QUADRUPED = {"motions": [f"{SYNTHETIC_PREFIX}trot"], "commands": {"forward": [0.0, 1.2]}}
_FOR_A_BIPED = {
    "motions": [f"{SYNTHETIC_PREFIX}walk-run"],
    "commands": {"forward": [-0.4, 1.0], "sideways": [-0.2, 0.2]},
}


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def load_experiment(name_or_path: str, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """``overrides`` maps dotted keys to values. Paths in a file are relative to it; those in overrides, to here."""
    document = read_experiment_document(name_or_path)
    # The file is checked first, so that each mistake is blamed on the place that holds it.
    required = {"robot": "", "motions": [""]}
    validate(Experiment, required | document, name_or_path)
    where = name_or_path if required.keys() - document.keys() - (overrides or {}).keys() else "command line"
    return validate(Experiment, _merge(document, _nest(overrides or {})), where)


def with_overrides(experiment: Experiment, overrides: Mapping[str, Any]) -> Experiment:
    return validate(Experiment, _merge(experiment.model_dump(exclude_unset=True), _nest(overrides)), "command line")


def flatten(document: Mapping[str, Any]) -> dict[str, Any]:
    """Nested sections as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in document.items():
        flat |= {f"{key}.{name}": inner for name, inner in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def read_experiment_document(name_or_path: str, folder: Path = Path(), depth: int = 0) -> dict[str, Any]:
    """A preset's or a file's own keys over those of its ``base``."""
    path = _PRESETS / f"{name_or_path}.yaml" if name_or_path in preset_names() else user_path(name_or_path, folder)
    if not exists(path):
        raise LeggedAmpError(f"{path!s:.300}: neither a preset nor a file. {suggest(name_or_path, preset_names())}")
    if depth > _MAX_BASES:
        raise LeggedAmpError(f"{path}: 'base' goes round in a circle, or past {_MAX_BASES} files. Shorten the chain.")
    document = read_mapping(path)
    if "joints" in document and "feet" in document:  # a robot's spec stands for the plainest experiment with it
        is_biped = isinstance(document["feet"], list) and len(document["feet"]) == 2
        document = {"robot": path.name} | deepcopy(_FOR_A_BIPED if is_biped else _FOR_A_QUADRUPED)
    check_format_version(path, document.pop("format_version", CONFIG_FORMAT_VERSION), CONFIG_FORMAT_VERSION)
    is_a_runs = document.pop("versions", None)  # a run's config.yaml is an experiment too
    base = document.pop("base", None)
    inherited = _nest(AS_FIRST_RELEASED) if is_a_runs else {}
    if base is not None:
        inherited = read_experiment_document(str(base), path.parent, depth + 1)
    return _merge(inherited, _anchor_paths(_in_sections(document, path), path.parent, path))


def read_stored_experiment(document: dict[str, Any], where: object) -> Experiment:
    """From what a run stored. A setting that it lacks behaves as it did when the run was made."""
    return validate(Experiment, _merge(_nest(AS_FIRST_RELEASED), _in_sections(document, where)), where)


def _in_sections(document: Mapping[Any, Any], where: object) -> dict[str, Any]:
    """Keys may be dotted, nested or of an earlier release, and a section may be empty."""
    sections = {key.partition(".")[0] for key, _ in leaf_fields(Experiment) if "." in key}
    nested: dict[str, Any] = {}
    for outer, content in document.items():
        is_section = current_key(str(outer)) in sections and isinstance(content, dict | None)
        pairs = (
            {f"{outer}.{name}": value for name, value in (content or {}).items()} if is_section else {outer: content}
        )
        for key, value in pairs.items():
            dotted = current_key(str(key))
            *parents, name = dotted.split(".", 2)
            place = nested
            for parent in parents:
                place = place.setdefault(parent, {}) if isinstance(place, dict) else place
            if not isinstance(place, dict) or name in place:
                raise LeggedAmpError(f"{where}: '{dotted}' is given twice, in two spellings. Remove one.")
            place[name] = value
    return nested


def _nest(overrides: Mapping[str, Any]) -> dict[str, Any]:
    known = dict(leaf_fields(Experiment))
    for key in map(current_key, overrides):
        if key not in known:
            inside = [name for name in known if name.startswith(f"{key}.")]
            problem = f"'{key}' is a section. {suggest('', inside)}" if inside else None
            raise LeggedAmpError(f"command line: {problem or explain_unknown_key(Experiment, key.split('.'))}")
    return _anchor_paths(_in_sections(overrides, "command line"), Path(), "command line")


def _merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    # Whoever asks for 2,000 iterations does not want to be stopped by a preset's minutes.
    replaced = _LIMITS if over.keys() & set(_LIMITS) else ()
    merged = {key: value for key, value in under.items() if key not in replaced}
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_sections else value
    return merged


def _anchor_paths(document: dict[str, Any], folder: Path, where: object) -> dict[str, Any]:
    def anchored(name: Any) -> Any:
        is_path = isinstance(name, str) and name and not name.startswith(SYNTHETIC_PREFIX)
        if is_path and (name in CATALOGUE or name.startswith(MEMORY_PREFIX)) and not exists(folder / name):
            return name
        return os.path.realpath(user_path(name, folder)) if is_path else name

    for section, key in (
        (document, "robot"),
        (document.get("read"), "source_robot"),
        (document.get("retarget"), "profile"),
    ):
        if isinstance(section, dict) and isinstance(section.get(key), str) and Path(section[key]).suffix:
            section[key] = anchored(section[key])
    for section, key in ((document, "init"), (document.get("read"), "body_model")):
        name = section.get(key) if isinstance(section, dict) else None
        if section and isinstance(name, str) and (not name.startswith(PRETRAINED_PREFIX) or exists(folder / name)):
            section[key] = os.path.realpath(user_path(name, folder))
    physics, motions = document.get("physics"), document.get("motions")
    if isinstance(physics, dict) and isinstance(python := physics.get("isaacgym_python"), str) and "/" in python:
        physics["isaacgym_python"] = str(user_path(python, folder).absolute())  # it may be a venv's link
    if isinstance(motions, str | list | tuple | dict):
        entries = read_sources(motions, lambda name: exists(user_path(name, folder)), where)
        document["motions"] = [str(entry.model_copy(update={"source": anchored(entry.source)})) for entry in entries]
    return document


def names_a_pretrained_run(given: str | Path) -> bool:
    """A file or folder of that very name comes first."""
    return str(given).startswith(PRETRAINED_PREFIX) and not exists(Path(given))
