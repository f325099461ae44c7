"""The tracking exam's pictures, all along the clip's own time."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from legged_amp.tasks.tracking.exam import TrackingEvaluation
from legged_amp.viewing.curves import Picture

_COLUMNS = 6


def draw_errors(figure: Figure | SubFigure, evaluation: TrackingEvaluation) -> None:
    traces, seconds = evaluation.traces, evaluation.traces.seconds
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
    joints.axhline(
        evaluation.figures["limits"]["joint_error_rad"], color="C3", linestyle=":", label="limit on the whole"
    )
    height.plot(seconds, traces.states.root_pos_w[:, 2], label="policy")
    height.plot(seconds, traces.reference.root_pos_w[:, 2], "--", label="clip")
    height.set(title="Height of the root, m")
    for axes in (completion, joints, bodies, height):
        _mark_the_clip(axes, evaluation)
        axes.set_xlabel("seconds of the clip")
    joints.legend()
    height.legend()


def tracking_pictures(evaluation: TrackingEvaluation) -> list[Picture]:
    errors = Figure(figsize=(13, 3.6), layout="constrained")
    draw_errors(errors, evaluation)
    return [
        Picture("Errors along the clip", "Completion, joint error, body error and height against time", errors),
        Picture("Joint trajectories against the clip", "Each joint's angle, and the clip's", _draw_joints(evaluation)),
    ]


def _draw_joints(evaluation: TrackingEvaluation) -> Figure:
    traces, rows = evaluation.traces, math.ceil(len(evaluation.joint_names) / _COLUMNS)
    figure = Figure(figsize=(13, 1.1 + 1.55 * rows), layout="constrained")
    for index, name in enumerate(evaluation.joint_names):
        axes = figure.add_subplot(rows, _COLUMNS, index + 1)
        lines = axes.plot(traces.seconds, traces.states.joint_pos[:, index], "C0")
        lines += axes.plot(traces.seconds, traces.wanted_joint_pos[:, index], "C1--")
        axes.set_title(name.removesuffix("_joint")[-26:], fontsize=9, parse_math=False)
        axes.tick_params(labelsize=8)
        _mark_the_clip(axes, evaluation)
    figure.supxlabel("seconds of the clip", fontsize=10)
    figure.supylabel("angle, rad", fontsize=10)
    figure.legend(lines, ["policy", "clip"], loc="outside upper center", ncols=2, frameon=False)
    return figure


def _mark_the_clip(axes: Axes, evaluation: TrackingEvaluation) -> None:
    first, last = evaluation.traces.seconds[[0, -1]].tolist()
    for span in ((first, 0), (evaluation.figures["clip_seconds"], last)):
        axes.axvspan(*span, color="0.92", zorder=0)
    axes.set_xlim(first, last)
    axes.grid(alpha=0.3)
