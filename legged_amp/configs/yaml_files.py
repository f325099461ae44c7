"""YAML 1.2, read safely and within limits, and written in the order given."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.representer import SafeRepresenter

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, decode_text, read_bytes

MAX_DEPTH = 16
MAX_VALUES = 50_000


def parse_yaml(text: str, where: object) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of matters of style, such as an anchor that is used again
            _check_size(text, where)
            return _yaml().load(text)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LeggedAmpError(f"{where}{line}: not valid YAML ({error.problem!s:.200}). Correct that line.") from error
    except (YAMLError, ValueError, TypeError, KeyError, IndexError, AssertionError) as error:
        cause = " ".join(str(error).split())
        raise LeggedAmpError(f"{where}: not valid YAML ({cause:.200}). Check that it is the right file.") from error


def read_mapping(path: Path) -> dict[str, Any]:
    document = parse_yaml(decode_text(read_bytes(path, MIB)), path)
    if not isinstance(document, dict):
        raise LeggedAmpError(f"{path}: expected lines of the form 'key: value'. Check that it is the right file.")
    return document


def format_yaml(document: Any, inline: bool = False) -> str:
    yaml, text = _yaml(), io.StringIO()
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, inline, 10_000
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(document, text)
    return text.getvalue()


class _Representer(SafeRepresenter):
    def represent_float(self, data: float) -> Any:
        """As 1.0e-05, since users' scripts may read YAML 1.1, where 1e-05 is text."""
        node = super().represent_float(data)
        node.value = re.sub(r"^(-?\d+)e", r"\1.0e", node.value)
        return node


_Representer.add_representer(float, _Representer.represent_float)


def _yaml() -> YAML:
    return YAML(typ="safe", pure=True)


def _check_size(text: str, where: object) -> None:
    """Count values as aliases would expand them, before anything is built."""
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in _yaml().parse(text):
        count += anchored.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
            anchored[event.anchor] = MAX_VALUES  # an alias from inside itself never ends
        elif isinstance(event, events.CollectionEndEvent):
            anchor, count_at_start = opened.pop()
            anchored[anchor] = count - count_at_start
        if len(opened) > MAX_DEPTH or count > MAX_VALUES:
            raise LeggedAmpError(
                f"{where}: past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values. "
                "Check that it is the right file."
            )
