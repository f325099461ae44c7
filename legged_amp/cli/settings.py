"""Settings as command-line flags, made from the experiment's own fields."""

import argparse
import json
from collections.abc import Container, Sequence
from typing import Any

from legged_amp.configs.documents import explain_unknown_key, leaf_fields
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import KEYS
from legged_amp.configs.yaml_files import parse_yaml
from legged_amp.errors import LeggedAmpError

_DEST = "setting:"
_VERBATIM = (
    "robot",
    "motions",
    "styles",
    "init",
    "task",
    "learner",
    "sim",
    "device",
    "read.source_robot",
    "read.leg_order",
    "read.take",
    "read.body_model",
    "retarget.profile",
    "physics.isaacgym_python",
    "wandb.project",
    "terrain.file",
)
_BARE_SECTIONS = ("read", "retarget")  # their flags also go without the section


def add_setting_flags(
    parser: argparse.ArgumentParser, only: tuple[str, ...] = ("",), listed: Container[str] = KEYS
) -> None:
    """Help tells of those that are ``listed``."""
    groups: dict[str, Any] = {}
    for key, field in leaf_fields(Experiment):
        if not key.startswith(only):
            continue
        section = key.rpartition(".")[0]
        if section not in groups:
            groups[section] = parser.add_argument_group(f"{section or 'main'} settings")
        is_switch, is_list = field.annotation is bool, "tuple" in str(field.annotation)
        default = (
            ""
            if field.is_required() or only != ("",)
            else f" Default: {json.dumps(field.get_default(call_default_factory=True, validated_data={}))}."
        )
        options: dict[str, Any] = {
            "dest": _DEST + key,
            "default": argparse.SUPPRESS,
            "metavar": "true|false" if is_switch else "VALUE",
            **({"nargs": "?", "const": "true"} if is_switch else {}),
            **({"nargs": "+", "action": "extend" if key == "motions" else "store"} if is_list else {}),
        }
        dashed = key.replace("_", "-")
        shown = dashed.rpartition(".")[2] if section in ("", *_BARE_SECTIONS) else key
        text = (field.description + default * (listed is KEYS)).replace("%", "%%")
        groups[section].add_argument(f"--{shown}", help=text if key in listed else argparse.SUPPRESS, **options)
        for spelling in {key.replace("_", dash) for dash in "_-"} - {shown}:
            groups[section].add_argument(f"--{spelling}", help=argparse.SUPPRESS, **options)
    if not only[0].startswith(_BARE_SECTIONS) and only != ("sim",):
        parser.set_defaults(explain_unknown=_explain_unknown)


def read_overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name.removeprefix(_DEST): text for name, text in vars(arguments).items() if name.startswith(_DEST)}
    return {key: parse_value(key, text) for key, text in given.items()}


def parse_value(key: str, text: str | list[str]) -> Any:
    """A list may be written as words, with commas, or as YAML."""
    if key in _VERBATIM:
        return text
    if isinstance(text, list):
        joined = " ".join(text)
        text = joined if joined.startswith("[") or joined == "null" else f"[{', '.join(w.strip(',') for w in text)}]"
    return parse_yaml(text, f"--{key}")


def _explain_unknown(words: Sequence[str]) -> None:
    for word in words:
        key = word.removeprefix("--").partition("=")[0].replace("-", "_")
        if word.startswith("--") and key not in KEYS:
            raise LeggedAmpError(f"command line: {word}: {explain_unknown_key(Experiment, key.split('.'))}")
