"""Runs of frames."""

import numpy as np

Span = tuple[int, int]
"""First and last frame, both included."""
_MOST_SHOWN = 6


def find_spans(mask: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(np.concatenate([[False], mask, [False]]))).reshape(-1, 2)
    return [(first, after - 1) for first, after in edges.tolist()]


def describe_spans(spans: list[Span]) -> str:
    shown = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans[:_MOST_SHOWN])
    count = sum(last - first + 1 for first, last in spans)
    return f"frame{'s' * (count > 1)} {shown}" + f", ... ({count:,} in all)" * (len(spans) > _MOST_SHOWN)


def describe_seconds(spans: list[Span], fps: float) -> str:
    times = dict.fromkeys("-".join(dict.fromkeys(f"{frame / fps:.1f}" for frame in span)) for span in spans)
    return f"{', '.join([*times][:_MOST_SHOWN])} s" + " and later" * (len(times) > _MOST_SHOWN)
