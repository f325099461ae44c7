"""YAML 1.2, read safely and within limits, and written in the order given."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, decode_text, read_bytes

MAX_DEPTH = 16
MAX_VALUES = 50_000
_KEYS_OF_NAMES = ("motions", "source", "style", "styles", "take")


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


class _Constructor(SafeConstructor):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """Keys and names are text as written, so that 007 is not 7, nor 1.10 the same as 1.1."""
        if isinstance(node, MappingNode):
            node.value = [(_as_text(key), _as_text(value) if _holds_names(key) else value) for key, value in node.value]
        return super().construct_mapping(node, deep)


def _holds_names(key: Node) -> bool:
    return isinstance(key, ScalarNode) and key.value.rpartition(".")[2] in _KEYS_OF_NAMES


def _as_text(node: Node) -> Node:
    if isinstance(node, SequenceNode):
        return SequenceNode(node.tag, list(map(_as_text, node.value)), node.start_mark, node.end_mark)
    if isinstance(node, ScalarNode) and str(node.tag).endswith((":int", ":float", ":bool", ":timestamp")):
        return ScalarNode("tag:yaml.org,2002:str", node.value, node.start_mark, node.end_mark)
    return node


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml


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
