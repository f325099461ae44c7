"""Markers that were not seen: filled in from their neighbours or from the frames around, or else refused."""

from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.skeletons.plug_in_gait import GUIDES, Markers, neighbours_of
from legged_amp.motion_data.skeletons.skeleton import unit

_BRIEF_S, _LONGEST_GAP_S, _LEAST_SEEN_S, _BLEND_S = 0.1, 0.5, 0.25, 0.25
_MOST_ERROR = 0.1  # of the shank's length
_RIGID_WEIGHT, _PASSES = 0.05, 8
_OPTIONAL = ("LFIN", "RFIN")


def without_gaps(markers: Markers, needed: list[str], fps: float, path: Path) -> tuple[Markers, list[str]]:
    """The needed markers and any whole optional ones, while the person is in view, and the remarks on them."""
    shanks = np.linalg.norm(markers["LKNE"] - markers["LANK"], axis=-1)
    tolerance = _MOST_ERROR * np.nanmedian(shanks) if (shanks > 0).any() else 0
    in_view = np.flatnonzero(np.mean([_is_seen(markers[name]) for name in needed], 0) > 0.5)
    tracks = {name: _from_neighbours(name, markers, fps, tolerance) for name in needed}
    seen = {name: np.flatnonzero(_is_seen(track)) for name, track in tracks.items()}
    first, last = max(rows[0] for rows in seen.values()), min(rows[-1] for rows in seen.values())
    for name, track in tracks.items():
        for start, end in find_spans(~_is_seen(track)):
            if np.count_nonzero((start <= in_view) & (in_view <= end)) > _LONGEST_GAP_S * fps or (
                first < start < last and end - start + 1 > _LONGEST_GAP_S * fps
            ):
                raise LeggedAmpError(
                    f"{path}: {name} is not seen in frames {start}-{end} (counting from 0), which is past the limit "
                    f"of {_LONGEST_GAP_S} s, and the markers near it do not tell where it is. Fill that gap, or crop "
                    "the trial."
                )
    if last - first < 4:
        raise LeggedAmpError(f"{path}: its markers are not all in view for 4 frames. Label and fill them, and save it.")
    frames = np.arange(first, last + 1)
    filled = {name: PchipInterpolator(seen[name], track[seen[name]])(frames) for name, track in tracks.items()}
    for name in markers.keys() & set(_OPTIONAL) - set(needed):
        if _is_seen(track := _from_neighbours(name, markers, fps, tolerance)[frames]).all():
            filled[name] = track
    gaps = [name for name in needed for _ in find_spans(~_is_seen(markers[name][frames]))]
    remarks = [f"{len(gaps)} gap(s) are filled, in {', '.join(dict.fromkeys(gaps))}"] * bool(gaps)
    if left_out := len(shanks) - len(frames):
        remarks.append(f"{left_out} frame(s) at its ends are left out, since markers are not in view")
    return filled, remarks


def _is_seen(tracks: np.ndarray) -> np.ndarray:
    return np.isfinite(tracks[..., 0])


def _from_neighbours(name: str, markers: Markers, fps: float, tolerance: float) -> np.ndarray:
    """Its track, filled in where its neighbours tell. Brief gaps are left, since interpolation serves them better."""
    track, neighbours = markers[name].copy(), [markers[other] for other in neighbours_of(name) if other in markers]
    for start, end in find_spans(~_is_seen(track)):
        near = [other for other in neighbours if _is_seen(other[start : end + 1]).mean() > 0.9]
        if end - start < _BRIEF_S * fps or not near:
            continue
        others = np.stack(near, 1)
        rows = np.flatnonzero(_is_seen(others).all(1))
        own, others, gap = markers[name][rows], others[rows], (start <= rows) & (rows <= end)
        known = _is_seen(own)
        edges = [*np.flatnonzero(known & (rows < start))[-1:], *np.flatnonzero(known & (rows > end))[:1]]
        if len(near) >= 3 and known.sum() >= max(2, _LEAST_SEEN_S * fps) and gap.any() and edges:
            guide = markers.get(GUIDES.get(name, ""), markers[name])[rows, None]
            placed, strain = _place(own, others, np.hstack([others, guide]) if _is_seen(guide).all() else others, known)
            errors = np.linalg.norm(own - placed, axis=1)[known]
            if max(np.quantile(errors, 0.95), np.quantile(strain[gap], 0.95)) < tolerance:
                # It meets the measured track at the gap's ends.
                since = np.abs(rows[gap, None] - rows[edges])
                shares = 1 / since / (1 / since).sum(1, keepdims=True) * np.exp(-since / (_BLEND_S * fps))
                track[rows[gap]] = placed[gap] + shares @ (own - placed)[edges]
                continue
        if len(edges) == 2 and end - start < _LONGEST_GAP_S * fps:
            # A heel goes a whole step in such a gap, but hardly moves about its ankle.
            centre = others.mean(1)
            track[rows[gap]] = centre[gap] + PchipInterpolator(rows[known], (own - centre)[known])(rows[gap])
    return track


def _place(track: np.ndarray, others: np.ndarray, body: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where it keeps its distances from the others, near where a rigid ``body`` has it; and how far those are off.

    The distances let a joint bend between the neighbours, as at an elbow.
    """
    centre = others.mean(1)
    shapes = body - body.mean(1, keepdims=True)
    left, _, right = np.linalg.svd(shapes.mT @ shapes[known][known.sum() // 2])
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    turns = left @ right
    rigid = place = centre + turns @ np.einsum("tij,ti->tj", turns[known], (track - centre)[known]).mean(0)
    distances = np.median(np.linalg.norm(track[:, None] - others, axis=-1)[known], axis=0)
    for _ in range(_PASSES):
        offsets = place[:, None] - others
        directions, misses = unit(offsets), distances - np.linalg.norm(offsets, axis=-1)
        pull = directions.mT @ misses[..., None] + _RIGID_WEIGHT * (rigid - place)[..., None]
        place = place + np.linalg.solve(directions.mT @ directions + _RIGID_WEIGHT * np.eye(3), pull)[..., 0]
    return place, np.abs(misses).max(1)
