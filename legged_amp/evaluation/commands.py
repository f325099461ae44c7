"""The commands that an evaluation holds."""

from typing import Any

import numpy as np

from legged_amp.configs.experiment import Experiment

Command = tuple[float, float, float]

MAX_SPEED_ERROR = 0.15
MAX_YAW_RATE_ERROR = 0.2
_SPEED_STEP = 0.4
_MOST_SPEEDS = 10


def follows(speed_error: Any, yaw_rate_error: Any) -> Any:
    """For numbers or for tensors."""
    return (speed_error <= MAX_SPEED_ERROR) & (yaw_rate_error <= MAX_YAW_RATE_ERROR)


def evaluation_commands(experiment: Experiment) -> list[Command]:
    """Zero; straight lines at multiples of 0.4 m/s; then sideways and turning, each way; all within what is trained."""
    if experiment.eval.commands:
        return list(experiment.eval.commands)
    ranges = experiment.commands
    low, high = np.array(list(ranges.ranges.values())).T
    step = _SPEED_STEP * max(1, np.ceil((high[0] - low[0]) / _SPEED_STEP / _MOST_SPEEDS))
    speeds = step * np.arange(np.ceil(low[0] / step - 1e-6), np.floor(high[0] / step + 1e-6) + 1)
    speeds = speeds[speeds != 0]
    middle = (low[0] + high[0]) / 2
    cruise = speeds[np.abs(speeds - middle).argmin()] if len(speeds) > 1 else middle
    wanted: list[Command] = [(speed, 0, 0) for speed in (speeds if len(speeds) > 1 else [middle])]
    # A command that standing still would pass tests nothing.
    slowest = 0 if low[0] <= 0 <= high[0] else cruise
    wanted += [(slowest, end, 0) for end in ranges.sideways if abs(end) > MAX_SPEED_ERROR]
    for forward, share in ((slowest, 0.8), (cruise, 0.5)):
        wanted += [(forward, 0, share * end) for end in ranges.yaw_rate if abs(share * end) > MAX_YAW_RATE_ERROR]
    rows = [[0.0] * 3] * (ranges.stand_share > 0) + (np.clip(wanted, low, high).round(2) + 0.0).tolist()
    return list(dict.fromkeys((forward, leftward, yaw_rate) for forward, leftward, yaw_rate in rows))
