"""The velocity exam's pictures: footfalls and joints beside the clips', and figures by speed."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from legged_amp.motion_data.analysis.gait import Gait
from legged_amp.tasks.exam import Figures
from legged_amp.tasks.velocity.exam import GaitSample, VelocityEvaluation
from legged_amp.viewing.curves import Picture

_COLUMNS = 6
_MOST_NAMED = 10
_FOOTFALL_SECONDS = 2.0
_MOST_FOOTFALLS = 4
_LONGEST_NAME = 32


def gait_pictures(evaluation: VelocityEvaluation) -> list[Picture]:
    footfalls, both = Figure(figsize=(13, 4.8), layout="constrained"), "for the policy and for the nearest clip"
    draw_footfalls(footfalls, evaluation)
    pictures = [Picture("Footfalls against the clips", f"When each foot is down, {both}", footfalls)]
    if joints := _draw_joints(evaluation):
        description = f"Each joint's angle over one stride, {both}"
        pictures.append(Picture("Joint trajectories against the clips", description, joints))
    return pictures


def draw_by_speed(runs: Mapping[str, Figures]) -> Picture:
    lines: dict[str, list[Figures]] = {}
    for name, figures in runs.items():
        for row in sorted(figures["per_command"], key=lambda row: row["command"]):
            if not any(row["command"][1:]):
                lines.setdefault(f"{name}, {row['style']}" if "style" in row else name, []).append(row)
    figure = Figure(figsize=(13, 3.5 + 0.22 * min(len(lines), _MOST_NAMED)), layout="constrained")
    speed, cost, cadence = figure.subplots(1, 3)
    speed.axline((0, 0), slope=1, color="0.6", linestyle=":", label="as commanded, or as in the clips")
    for index, (name, rows) in enumerate(lines.items()):
        asked, colour = [row["command"][0] for row in rows], f"C{index % 10}"
        label = " " + name[-60:].replace("$", r"\$") if index < _MOST_NAMED else None  # "_" would hide it
        speed.plot(asked, [row["velocity"][0] for row in rows], "o-", color=colour, label=label)
        for axes, key, style in (
            (cost, "cost_of_transport", "o-"),
            (cadence, "cadence_hz", "o-"),
            (cadence, "reference_cadence_hz", ":"),
        ):
            axes.plot(asked, np.array([row[key] or None for row in rows], dtype=float), style, color=colour)
    for axes, title in ((speed, "Measured speed, m/s"), (cost, "Cost of transport"), (cadence, "Cadence, Hz")):
        axes.set(title=title, xlabel="commanded forward speed, m/s")
        axes.grid(alpha=0.3)
    for axes in (cost, cadence):
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    figure.legend(*speed.get_legend_handles_labels(), loc="outside lower left", frameon=False)
    description = "Measured speed, cost of transport and cadence against the commanded speed"
    return Picture("Tracking and cost of transport by speed", description, figure)


def _draw_joints(evaluation: VelocityEvaluation) -> Figure | None:
    """One stride at a middling speed. None if no clip steps."""
    robot = evaluation.robot
    samples = [sample for sample in _straight_lines_first(evaluation.gaits) if sample.reference]
    straight = [sample for sample in samples if not any(sample.command[1:])] or samples
    if not straight:
        return None
    sample = straight[(len(straight) - 1) // 2]
    assert sample.reference
    ours, theirs = sample.gait.stride, sample.reference.gait.stride
    theirs = min(
        (np.roll(theirs, shift, 0) for shift in range(len(theirs))), key=lambda s: float(np.square(s - ours).sum())
    )
    rows = math.ceil(len(robot.joints) / _COLUMNS)
    figure = Figure(figsize=(13, 1.1 + 1.55 * rows), layout="constrained")
    shares, half_range = (
        np.linspace(0, 1, len(ours), endpoint=False),
        0.55 * np.ptp([*ours, *theirs], axis=0).max() + 0.01,
    )
    for index, name in enumerate(robot.joint_names):
        axes = figure.add_subplot(rows, _COLUMNS, index + 1, xticks=(0, 0.5, 1))
        lines = axes.plot(shares, ours[:, index], "C0", shares, theirs[:, index], "C1--")
        middle = np.mean(axes.get_ylim())
        axes.set_ylim(middle - half_range, middle + half_range)
        axes.set_title(name.removesuffix("_joint")[-26:], fontsize=9, parse_math=False)
        axes.tick_params(labelsize=8)
    figure.supxlabel("share of a stride", fontsize=10)
    figure.supylabel("angle, rad", fontsize=10)
    labels = [
        f"policy {sample}",
        "clip " + sample.reference.name[-70:].replace("$", r"\$"),
    ]
    figure.legend(lines, labels, loc="outside upper left", frameon=False)
    return figure


def draw_footfalls(figure: Figure | SubFigure, evaluation: VelocityEvaluation) -> None:
    failed = {(row.get("style", ""), *row["command"]) for row in evaluation.figures["per_command"] if not row["passed"]}
    ordered = sorted(_straight_lines_first(evaluation.gaits), key=lambda own: (own.style, *own.command) not in failed)
    samples = ordered[:_MOST_FOOTFALLS]
    figure.suptitle("Footfalls (bars: foot on the floor) at commands of (forward m/s, left m/s, yaw rad/s)")
    feet = evaluation.figures["feet"]
    if not samples:
        figure.suptitle("No footfalls to show: the robot fell at every command")
        return
    for (above, below), sample in zip(figure.subplots(2, len(samples), squeeze=False).T, samples, strict=True):
        _draw_bars(above, "policy", str(sample), sample.gait, feet, "C0")
        if sample.reference:
            _draw_bars(below, "nearest clip", _shortened(sample.reference.name), sample.reference.gait, feet, "C1")
        else:
            below.set_axis_off()


def _shortened(name: str) -> str:
    name = name.replace(".npz", "")
    return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]


def _straight_lines_first(samples: list[GaitSample]) -> list[GaitSample]:
    return sorted(samples, key=lambda sample: (not any(sample.command), any(sample.command[1:])))


def _draw_bars(axes: Axes, who: str, title: str, gait: Gait, feet: Sequence[str], colour: str) -> None:
    contacts = gait.contacts[-round(_FOOTFALL_SECONDS * gait.fps) :]
    for row, down in enumerate(contacts.T):
        edges = np.flatnonzero(np.diff(down, prepend=False, append=False)).reshape(-1, 2) / gait.fps
        axes.broken_barh([(start, end - start) for start, end in edges], (row - 0.35, 0.7), color=colour)
    axes.axvspan(len(contacts) / gait.fps, _FOOTFALL_SECONDS, color="0.92")  # past the end of a short clip
    axes.set_yticks(range(len(feet)), feet, parse_math=False)
    axes.set(xlim=(0, _FOOTFALL_SECONDS), ylim=(len(feet) - 0.5, -0.5), xlabel="seconds")
    axes.set_title(f"{who}, {gait.cadence_hz:.2f} Hz\n{title}", fontsize=9, parse_math=False)
