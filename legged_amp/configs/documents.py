"""YAML documents into typed settings, with errors that name the file, the key and the fix."""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.files import MIB, decode_text, read_bytes

MAX_DEPTH = 16
MAX_VALUES = 50_000


class Settings(BaseModel):
    """Base of all typed settings: immutable, finite, and with no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


SettingsT = TypeVar("SettingsT", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Safe YAML that refuses a repeated key, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_number(self, node: yaml.ScalarNode) -> object:
        # YAML 1.1 would read 010 as eight and 1:30 as ninety.
        if ":" in node.value:
            return node.value
        if re.fullmatch(r"[-+]?\d+", node.value):
            return int(node.value, 10)
        return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_number)


def parse_yaml(text: str, where: object) -> Any:
    try:
        _check_size(text, where)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LeggedAmpError(f"{where}{line}: not valid YAML ({error.problem}). Correct that line.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise LeggedAmpError(f"{where}: not valid YAML ({error}). Save it as plain UTF-8 text.") from error


def _check_size(text: str, where: object) -> None:
    """Count values as aliases would expand them, before anything is built."""
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, _Loader):
        count += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            anchored[event.anchor] = MAX_VALUES  # an alias from inside itself never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_at_start = opened.pop()
            anchored[anchor] = count - count_at_start
        if len(opened) > MAX_DEPTH or count > MAX_VALUES:
            raise LeggedAmpError(
                f"{where}: past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values. "
                "Check that it is the right file."
            )


def read_mapping(path: Path) -> dict[str, Any]:
    document = parse_yaml(decode_text(read_bytes(path, MIB), path), path)
    if not isinstance(document, dict):
        raise LeggedAmpError(f"{path}: expected lines of the form 'key: value'. Check that it is the right file.")
    return document


def validate(kind: type[SettingsT], document: Any, where: object) -> SettingsT:
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        problems = [_explain(kind, problem) for problem in error.errors()[:5]]
        raise LeggedAmpError("\n".join(f"{where}: {problem}" for problem in problems)) from error


def _explain(kind: type[BaseModel], problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return explain_unknown_key(kind, problem["loc"])
    if problem["type"] == "missing":
        return f"'{key}' is missing. Add it."
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "value_error":
        return f"'{key}': {cause}." if key else f"{cause}."
    return f"'{key}' is {problem['input']!r:.80}. {cause}."


def explain_unknown_key(kind: type[BaseModel], location: Sequence[object]) -> str:
    key = ".".join(map(str, location))
    elsewhere = [known for known, _ in leaf_fields(kind) if known.endswith(f".{location[-1]}")]
    if elsewhere:
        return f"unknown key '{key}'. Did you mean {' or '.join(map(repr, elsewhere))}?"
    prefix = ""
    for part in map(str, location):
        if part.isdigit():
            continue
        if part not in kind.model_fields:
            break
        annotation: Any = kind.model_fields[part].annotation
        kind = next(filter(_is_section, (annotation, *get_args(annotation))), kind)
        prefix += f"{part}."
    return f"unknown key '{key}'. {suggest(prefix + part, (prefix + name for name in kind.model_fields))}"


def _is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def leaf_fields(kind: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every setting's dotted key with its pydantic field."""
    for name, field in kind.model_fields.items():
        if _is_section(field.annotation):
            yield from leaf_fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field
