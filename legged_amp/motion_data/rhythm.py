"""Where in its stride each stretch of clip is, and how fast that advances."""

import cmath
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from legged_amp.motion_data.gait import measure_gait
from legged_amp.motion_data.segments import Segment
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror


@dataclass(frozen=True)
class Rhythm:
    twist: Tensor
    weight: float
    cadence_hz: float
    """0 unless the feet step steadily."""
    start_phase: float
    """In strides, at the segment's first frame."""
    foot_offsets: np.ndarray
    """Each foot's phase less the stride's. A foot is at the top of its step at phase 0."""


def find_rhythm(segment: Segment, kinematics: Kinematics, mirror: Mirror | None) -> Rhythm:
    """The stride's phase is read off the first foot and its twin alike, so that mirror images agree on it."""
    gait = measure_gait(segment.states, segment.fps, kinematics)
    twin_index = int(mirror.per_foot.order[0]) if mirror else 0
    first, twin = (cmath.rect(1, -cmath.tau * gait.lift_times[foot]) for foot in (0, twin_index))
    start_phase = cmath.phase(max(first + twin, first - twin, key=abs)) / cmath.tau
    cadence_hz = gait.cadence_hz if gait.is_steady else 0.0
    return Rhythm(segment.twist, segment.weight, cadence_hz, start_phase, -gait.lift_times - start_phase)
