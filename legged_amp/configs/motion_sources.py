"""An entry of ``motions``: a source, with the style that it shows and a weight, as ``STYLE=SOURCE@WEIGHT``."""

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from legged_amp.configs.documents import Settings, validate
from legged_amp.configs.values import Factor

MAX_STYLES = 16
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_WEIGHT = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def is_name(name: str) -> bool:
    """Of a style or a skill, in any script: the vowel signs and joiners that follow a letter count as letters."""
    letters = "".join("a" if unicodedata.category(c)[0] == "M" or c in _JOINERS else c for c in name[1:50])
    return re.fullmatch(r"\w(?:[\w .+-]{0,38}[\w+])?", name[:1] + letters) is not None


def _check_style(name: str) -> str:
    if not is_name(name):
        raise ValueError(f"{name!r:.60} cannot name a style. Use up to 40 letters, digits, spaces, dots and dashes")
    return name


Style = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_check_style)]


class MotionSource(Settings):
    source: str
    style: Style | None = None
    weight: Factor = 1.0
    """A factor on each of its clips' own."""

    def __str__(self) -> str:
        return f"{self.style}=" * bool(self.style) + self.source + f"@{self.weight:.12g}" * (self.weight != 1)


def parse_source(text: str, is_file: Callable[[str], bool], where: object = "'motions'") -> MotionSource:
    """A name that exists is a file, whatever signs it holds."""
    parts = {"source": text}
    style, _, rest = text.partition("=")
    if rest and is_name(style) and not is_file(text) and not is_file(re.sub(rf"@{_WEIGHT}$", "", text)):
        parts = {"style": style, "source": rest}
    if (found := re.fullmatch(rf"(.+)@({_WEIGHT})", parts["source"], re.DOTALL)) and not is_file(parts["source"]):
        parts |= {"source": found[1], "weight": found[2]}
    return validate(MotionSource, parts, f"{where}: {text:.200}")


def style_of(text: str) -> str | None:
    """Of an entry whose path has been made absolute, so that no file has to be looked for."""
    return parse_source(text, lambda name: name.startswith("/")).style


def read_sources(motions: Any, is_file: Callable[[str], bool], where: object) -> list[MotionSource]:
    """From a list of texts and mappings, or a mapping from styles to sources or from sources to weights."""
    if isinstance(motions, list | tuple):
        return [source for entry in motions for source in read_sources(entry, is_file, where)]
    if isinstance(motions, str):
        return [parse_source(motions, is_file, where)]
    if not isinstance(motions, dict) or motions.keys() & MotionSource.model_fields.keys():
        return [validate(MotionSource, motions, f"{where}: in 'motions'")]
    entries = []
    for key, value in motions.items():
        if isinstance(value, int | float):
            entries.append(parse_source(str(key), is_file, where).model_dump() | {"weight": value})
        else:
            entries += [source.model_dump() | {"style": key} for source in read_sources(value, is_file, where)]
    return [validate(MotionSource, entry, f"{where}: in 'motions'") for entry in entries]
