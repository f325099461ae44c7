"""For formats whose heights do not count from the floor."""

from dataclasses import replace

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.robots.kinematics import kinematics_of

_NEAR_M = 0.02


def shifted_to_floor(clip: Clip, reading: Reading) -> Clip:
    """By one height for all frames. Even a runner has a foot down for a quarter of the time."""
    lowest = clip.posture(kinematics_of(reading.robot)).sole_heights.amin(-1).numpy()
    floor = float(np.quantile(lowest, 0.25))
    if abs(floor) < _NEAR_M:
        return clip
    reading.remarks.append(f"its heights do not count from the floor, and are shifted by {-floor:+.2f} m to meet it")
    return replace(clip, root_pos=clip.root_pos - (0, 0, floor))
