"""Where in its stride each stretch of clip is, and how fast that advances."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from legged_amp.motion_data.analysis.gait import measure_gait
from legged_amp.motion_data.analysis.segments import Segment, twist_distance
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror

_SAME_VELOCITY_M_PER_S = 0.15
_SAME_CADENCE_RATIO = 1.3
_SAME_PHASE_COSINE = 0.7  # or a gallop and its mirror image would pass for one gait, and blend into a bound
_MOST_STUDIED = 600


@dataclass(frozen=True)
class Rhythm:
    twist: Tensor
    weight: float
    cadence_hz: float
    """0 unless the feet step steadily, in the gait that prevails at this velocity."""
    start_phase: float
    """In strides, at the segment's first frame."""
    foot_offsets: np.ndarray
    """Each foot's phase less the stride's. A foot is at the top of its step at phase 0."""


def find_rhythms(segments: Sequence[Segment], kinematics: Kinematics, mirror: Mirror | None) -> list[Rhythm]:
    """One for each segment. Of very many, an even spread is studied, and the others are given no cadence."""
    originals = len(segments) // 2 if mirror else len(segments)
    studied = np.unique(np.linspace(0, originals - 1, _MOST_STUDIED).round().astype(int)).tolist()
    studied += [index + originals for index in studied if mirror]
    rhythms = [Rhythm(s.twist, s.weight, 0.0, 0.0, np.zeros(len(kinematics.robot.feet))) for s in segments]
    found = _prevailing([_find_rhythm(segments[index], kinematics, mirror) for index in studied])
    for index, rhythm in zip(studied, found, strict=True):
        rhythms[index] = rhythm
    return rhythms


def _prevailing(rhythms: list[Rhythm]) -> list[Rhythm]:
    """Where two gaits share a velocity the weightier prevails, since their mean is no gait."""
    twists = torch.stack([rhythm.twist for rhythm in rhythms])
    cadences, weights, offsets = (
        np.array([getattr(rhythm, field) for rhythm in rhythms]) for field in ("cadence_hz", "weight", "foot_offsets")
    )

    def neighbours(index: int) -> tuple[np.ndarray, np.ndarray]:
        """The steady segments near this one in velocity: those of its gait, and the others."""
        near = np.flatnonzero((twist_distance(twists, twists[index]).numpy() < _SAME_VELOCITY_M_PER_S) & (cadences > 0))
        alike = np.cos(cmath.tau * (offsets[near] - offsets[index])).min(1) > _SAME_PHASE_COSINE
        alike &= np.abs(np.log(cadences[near] / cadences[index])) < np.log(_SAME_CADENCE_RATIO)
        return near[alike], near[~alike]

    support = {index: weights[neighbours(index)[0]].sum() for index in np.flatnonzero(cadences).tolist()}
    for index in sorted(support, key=lambda index: -support[index]):
        if cadences[index]:
            cadences[neighbours(index)[1]] = 0
    return [replace(rhythm, cadence_hz=cadence) for rhythm, cadence in zip(rhythms, cadences.tolist(), strict=True)]


def _find_rhythm(segment: Segment, kinematics: Kinematics, mirror: Mirror | None) -> Rhythm:
    """The stride's phase is read off the first foot and its twin alike, so that mirror images agree on it."""
    gait = measure_gait(segment.states(mirror), segment.source.fps, kinematics)
    twin_index = int(mirror.per_foot.order[0]) if mirror else 0
    first, twin = (cmath.rect(1, -cmath.tau * gait.lift_times[foot]) for foot in (0, twin_index))
    in_turn = mirror is not None and gait.alternates
    start_phase = cmath.phase(first - twin if in_turn else max(first + twin, first - twin, key=abs)) / cmath.tau
    cadence_hz = gait.cadence_hz if gait.is_steady else 0.0
    # A captured foot's low step has no clear top, and the clock would limp.
    offsets = np.array([0, 0.5]) if in_turn else -gait.lift_times - start_phase
    return Rhythm(segment.twist, segment.weight, cadence_hz, start_phase, offsets)
