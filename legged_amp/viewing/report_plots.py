"""The pictures that only the report has."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from legged_amp.evaluation.evaluator import Evaluation, Figures
from legged_amp.evaluation.plots import draw_series, straight_lines_first
from legged_amp.evaluation.verdict import describe_command
from legged_amp.robots.model import Robot

_COLUMNS = 6
_MOST_NAMED = 10


def draw_by_speed(runs: Mapping[str, Figures]) -> Figure:
    figure = Figure(figsize=(13, 3.5 + 0.22 * math.ceil(min(len(runs), _MOST_NAMED) / 2)), layout="constrained")
    speed, cost, cadence = figure.subplots(1, 3)
    speed.axline((0, 0), slope=1, color="0.6", linestyle=":", label="as commanded, or as in the clips")
    for index, (name, figures) in enumerate(runs.items()):
        rows = sorted((r for r in figures["per_command"] if not any(r["command"][1:])), key=lambda r: r["command"])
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
    figure.legend(*speed.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def draw_joints(evaluation: Evaluation, robot: Robot) -> Figure | None:
    """One stride at a middling speed. None if no clip steps."""
    samples = [sample for sample in straight_lines_first(evaluation.gaits) if sample.reference]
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
        f"policy at {describe_command(sample.command)}",
        "clip " + sample.reference.name[-70:].replace("$", r"\$"),
    ]
    figure.legend(lines, labels, loc="outside upper center", ncols=2, frameon=False)
    return figure


def draw_scores(metrics: Sequence[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(13, 2.6), layout="constrained")
    draw_series(
        figure.subplots(), "Discriminator score", {"amp/clip_score": "clips", "amp/policy_score": "policy"}, metrics
    )
    figure.axes[0].set_ylim(-1.1, 1.1)
    return figure
