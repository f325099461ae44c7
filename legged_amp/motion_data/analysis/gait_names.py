"""What a gait is called."""

import numpy as np

from legged_amp.motion_data.analysis.gait import Gait
from legged_amp.robots.model import Robot
from legged_amp.robots.roles import feet_by_leg


def name_gait(gait: Gait, robot: Robot) -> str:
    if not gait.is_stepping:
        return "stand"
    if not gait.keeps_rhythm or len(robot.feet) not in (2, 4):
        return "irregular"
    phases = (gait.phases if gait.travels else gait.lift_times)[list(feet_by_leg(robot).values())]
    together = np.cos(2 * np.pi * (phases[:, None] - phases))
    if len(phases) == 2:
        return "hop" if together[0, 1] > 0 else "run" if gait.duty_factor < 0.42 else "walk"
    return str(name_footfalls(together))


def name_footfalls(together: np.ndarray) -> np.ndarray:
    """From (..., 4, 4) cosines of the phase between a quadruped's legs, front pair first."""
    across, along = (together[..., 0, 1] + together[..., 2, 3]) / 2, (together[..., 0, 2] + together[..., 1, 3]) / 2
    rules = [(across > 0.8) & (along > 0.5), across > 0.8, across > -0.5, along > 0.6, along < -0.6]
    return np.select(rules, ["hop", "bound", "gallop", "pace", "trot"], "walk")
