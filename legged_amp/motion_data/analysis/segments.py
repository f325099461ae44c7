"""Clips cut into stretches of a few strides, each with one velocity, so that commands can be matched to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from legged_amp.motion_data.analysis.spans import Span
from legged_amp.motion_data.clip import Clip, cut
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.state import RobotState

_SEGMENT_SECONDS = 2.0
TURN_TO_SPEED = 0.3
"""A yaw rate counts as about the speed that it gives the feet."""


@dataclass(frozen=True)
class Segment:
    clip: int
    ends: tuple[float, float]
    """Start and end, as shares of the clip's duration."""
    mirrored: bool
    weight: float
    twist: Tensor
    """Mean forward speed, leftward speed and yaw rate."""
    source: Clip
    frames: Span

    def states(self, mirror: Mirror | None) -> RobotState:
        """Made when asked for, since hours of clips would not fit twice over."""
        packed = cut(self.source, self.frames).states().packed.float()
        return RobotState(mirror.state(packed) if mirror and self.mirrored else packed)


def split_into_segments(clips: Sequence[Clip], kinematics: Kinematics, mirror: Mirror | None) -> list[Segment]:
    """On the CPU. Clips of weight 0 are left out. The mirror images follow, in the same order."""
    segments = []
    for index, clip in enumerate(clips):
        if clip.weight == 0:
            continue
        twists = clip.posture(kinematics).twist_b
        last = len(twists) - 1
        cuts = np.linspace(0, last, max(1, round(clip.duration / _SEGMENT_SECONDS)) + 1).round().astype(int).tolist()
        for start, end in pairwise(cuts):
            weight, twist = clip.weight * (end - start) / last, twists[start : end + 1].mean(0)
            segments.append(Segment(index, (start / last, end / last), False, weight, twist, clip, (start, end)))
    if mirror:
        segments += [replace(segment, mirrored=True, twist=mirror.twist(segment.twist)) for segment in segments]
    return segments


def twist_distance(a: Tensor, b: Tensor, turn_to_speed: float = TURN_TO_SPEED) -> Tensor:
    """In m/s."""
    forward, leftward, turning = (a - b).unbind(-1)
    return torch.sqrt(forward**2 + leftward**2 + (turning * turn_to_speed) ** 2)
