"""From a preset or a file, and the command line's overrides, to an experiment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.configs.documents import explain_unknown_key, leaf_fields, validate
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.yaml_files import read_mapping
from legged_amp.errors import LeggedAmpError, check_format_version, suggest

CONFIG_FORMAT_VERSION = 1
SYNTHETIC_PREFIX = "synthetic:"
_PRESETS = Path(__file__).parent / "presets"
_LIMITS = ("max_minutes", "max_total_minutes", "max_iterations")
_QUICK_MINUTES, _ROBUST_MINUTES = 4.5, 20
_MAX_BASES = 8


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


def default_minutes(experiment: Experiment) -> float | None:
    """None if the experiment has a limit of its own."""
    if any(getattr(experiment, key) for key in _LIMITS):
        return None
    return _ROBUST_MINUTES if experiment.robust else _QUICK_MINUTES


def flatten(document: Mapping[str, Any]) -> dict[str, Any]:
    """Nested sections as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in document.items():
        flat |= {f"{key}.{name}": inner for name, inner in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def read_experiment_document(name_or_path: str, folder: Path = Path(), depth: int = 0) -> dict[str, Any]:
    """A preset's or a file's own keys over those of its ``base``."""
    path = _PRESETS / f"{name_or_path}.yaml" if name_or_path in preset_names() else folder / name_or_path
    if not path.exists():
        raise LeggedAmpError(f"{path}: neither a preset nor a file. {suggest(name_or_path, preset_names())}")
    if depth > _MAX_BASES:
        raise LeggedAmpError(f"{path}: 'base' goes round in a circle, or past {_MAX_BASES} files. Shorten the chain.")
    document = read_mapping(path)
    if "joints" in document and "feet" in document:  # a robot's spec stands for the plainest experiment with it
        document = {"robot": path.name, "motions": [f"{SYNTHETIC_PREFIX}trot"], "commands": {"forward": [0.0, 1.2]}}
    check_format_version(path, document.pop("format_version", CONFIG_FORMAT_VERSION), CONFIG_FORMAT_VERSION)
    document.pop("versions", None)  # a run's config.yaml is an experiment too
    base = document.pop("base", None)
    inherited = {} if base is None else read_experiment_document(str(base), path.parent, depth + 1)
    return _merge(inherited, _anchor_paths(document, path.parent))


def _nest(overrides: Mapping[str, Any]) -> dict[str, Any]:
    known = dict(leaf_fields(Experiment))
    nested: dict[str, Any] = {}
    for key, value in overrides.items():
        if key not in known:
            inside = [name for name in known if name.startswith(f"{key}.")]
            problem = f"'{key}' is a section. {suggest('', inside)}" if inside else None
            raise LeggedAmpError(f"command line: {problem or explain_unknown_key(Experiment, key.split('.'))}")
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return _anchor_paths(nested, Path())


def _merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    # Whoever asks for 2,000 iterations does not want to be stopped by a preset's minutes.
    replaced = _LIMITS if over.keys() & set(_LIMITS) else ()
    merged = {key: value for key, value in under.items() if key not in replaced}
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both_sections else value
    return merged


def _anchor_paths(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    def anchored(name: Any) -> Any:
        is_path = isinstance(name, str) and name and not name.startswith(SYNTHETIC_PREFIX)
        if is_path and name in CATALOGUE and not (folder / name).exists():
            return name
        return str((folder / Path(name).expanduser()).resolve()) if is_path else name

    for section, key in (
        (document, "robot"),
        (document.get("read"), "source_robot"),
        (document.get("retarget"), "profile"),
    ):
        if isinstance(section, dict) and isinstance(section.get(key), str) and Path(section[key]).suffix:
            section[key] = anchored(section[key])
    physics, motions = document.get("physics"), document.get("motions")
    if isinstance(physics, dict) and isinstance(python := physics.get("isaacgym_python"), str) and "/" in python:
        physics["isaacgym_python"] = str((folder / Path(python).expanduser()).absolute())  # it may be a venv's link
    if isinstance(motions, str | list | tuple):
        document["motions"] = [anchored(name) for name in ([motions] if isinstance(motions, str) else motions)]
    return document
