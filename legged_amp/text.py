"""Bytes to text."""

from pathlib import Path

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode_text(data: bytes, path: Path | None = None) -> str:
    """What its byte-order mark says, or UTF-8, or else a Western code page. Any bytes give some text."""
    # With no sample to score, the first encoding that holds wins. Scores misjudge short UTF-8 with an accent or two.
    return str(from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best())
