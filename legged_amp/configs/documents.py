"""Documents into typed settings, with errors that name the file, the key and the fix."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from legged_amp.errors import LeggedAmpError, suggest


class Settings(BaseModel):
    """Base of all typed settings: immutable, finite, and with no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


SettingsT = TypeVar("SettingsT", bound=BaseModel)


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
