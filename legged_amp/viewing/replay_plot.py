"""A real robot's joints, beside its model's."""

import math

import numpy as np
from matplotlib.figure import Figure

from legged_amp.evaluation.replay import Replay

_COLUMNS = 3


def draw_replay(replay: Replay) -> Figure:
    log, differences, rows = replay.log, replay.differences, math.ceil(len(replay.log.joint_names) / _COLUMNS)
    figure = Figure(figsize=(15, 1 + 1.8 * rows), layout="constrained")
    for index, name in enumerate(log.joint_names):
        axes = figure.add_subplot(rows, _COLUMNS, index + 1)
        lines = [
            axes.plot(log.seconds, np.where(replay.is_driven, angles[:, index], np.nan), colour, linewidth=1)[0]
            for angles, colour in ((log.targets, "0.75"), (log.joint_pos, "C0"), (replay.joint_pos, "C1"))
        ]
        colour = "C3" if name == next(iter(differences)) else "black"
        axes.set_title(f"{name}: {differences[name]:.3f} rad apart", fontsize=10, color=colour, parse_math=False)
    figure.supxlabel("seconds")
    figure.supylabel("angle, rad")
    figure.legend(lines, ["target", "robot", "model"], loc="outside upper center", ncols=3, frameon=False)
    return figure
