"""Bytes to text."""

import codecs
from pathlib import Path

from legged_amp.errors import LeggedAmpError


def decode_text(data: bytes, path: Path) -> str:
    """UTF-8, or UTF-16 with a byte-order mark, as Windows tools save it."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LeggedAmpError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from error
