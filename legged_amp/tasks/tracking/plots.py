"""The tracking exam's pictures, all along the clip's own time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from torch import Tensor

from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Evaluation, Picture

_COLUMNS = 6


@dataclass(frozen=True)
class Traces:
    seconds: Tensor
    joint_error: Tensor
    """(episodes, rows), as are the next two."""
    body_error: Tensor
    has_strayed: Tensor
    states: RobotState
    """Of the first episode."""
    reference: RobotState
    wanted_joint_pos: Tensor


@dataclass(kw_only=True)
class TrackingEvaluation(Evaluation):
    traces: Traces
    joint_names: Sequence[str]

    def draw(self, figure: Figure | SubFigure) -> None:
        traces, seconds = self.traces, self.traces.seconds
        figure.suptitle("Along the clip, from rest. The lead-in and the ending are grey")
        completion, joints, bodies, height = figure.subplots(1, 4)
        completion.plot(seconds, 1 - traces.has_strayed.float().mean(0))
        completion.set(title="Share of episodes that have not strayed", ylim=(-0.03, 1.03))
        for axes, errors, title in (
            (joints, traces.joint_error, "Joint error, rad RMS"),
            (bodies, traces.body_error, "Body position error relative to the root, m"),
        ):
            axes.plot(seconds, errors.mean(0))
            axes.fill_between(seconds, errors.amin(0), errors.amax(0), alpha=0.25, linewidth=0)
            axes.set(title=title, ylim=(0, None))
        joints.axhline(self.figures["limits"]["joint_error_rad"], color="C3", linestyle=":", label="limit on the whole")
        height.plot(seconds, traces.states.root_pos_w[:, 2], label="policy")
        height.plot(seconds, traces.reference.root_pos_w[:, 2], "--", label="clip")
        height.set(title="Height of the root, m")
        for axes in (completion, joints, bodies, height):
            self._mark_the_clip(axes)
            axes.set_xlabel("seconds of the clip")
        joints.legend()
        height.legend()

    def pictures(self) -> list[Picture]:
        errors = Figure(figsize=(13, 3.6), layout="constrained")
        self.draw(errors)
        return [
            Picture("Errors along the clip", "Completion, joint error, body error and height against time", errors),
            Picture("Joint trajectories against the clip", "Each joint's angle, and the clip's", self._draw_joints()),
        ]

    def _draw_joints(self) -> Figure:
        traces, rows = self.traces, math.ceil(len(self.joint_names) / _COLUMNS)
        figure = Figure(figsize=(13, 1.1 + 1.55 * rows), layout="constrained")
        for index, name in enumerate(self.joint_names):
            axes = figure.add_subplot(rows, _COLUMNS, index + 1)
            lines = axes.plot(traces.seconds, traces.states.joint_pos[:, index], "C0")
            lines += axes.plot(traces.seconds, traces.wanted_joint_pos[:, index], "C1--")
            axes.set_title(name.removesuffix("_joint")[-26:], fontsize=9, parse_math=False)
            axes.tick_params(labelsize=8)
            self._mark_the_clip(axes)
        figure.supxlabel("seconds of the clip", fontsize=10)
        figure.supylabel("angle, rad", fontsize=10)
        figure.legend(lines, ["policy", "clip"], loc="outside upper center", ncols=2, frameon=False)
        return figure

    def _mark_the_clip(self, axes: Axes) -> None:
        first, last = self.traces.seconds[[0, -1]].tolist()
        for span in ((first, 0), (self.figures["clip_seconds"], last)):
            axes.axvspan(*span, color="0.92", zorder=0)
        axes.set_xlim(first, last)
        axes.grid(alpha=0.3)
