"""``curves.png``: how training went, and how the feet fall beside the clips'."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from legged_amp.evaluation.evaluator import Evaluation, GaitSample
from legged_amp.evaluation.verdict import describe_command
from legged_amp.files import write_picture
from legged_amp.motion_data.analysis.gait import Gait

_CURVES = {
    "Evaluation from rest": {"eval/success_rate": "success rate", "eval/fall_rate": "fall rate"},
    "Episode reward": {"reward/episode": "sum of reward x dt"},
    "Reward per step": {"reward/task": "task", "reward/style": "style"},
    "Discriminator score": {"amp/clip_score": "clips", "amp/policy_score": "policy"},
}
_FOOTFALL_SECONDS = 2.0
_MOST_FOOTFALLS = 4
_LONGEST_NAME = 32


def draw_curves(metrics: Sequence[dict[str, Any]], evaluation: Evaluation, path: Path) -> None:
    figure = Figure(figsize=(16, 8.5), layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 1.15))[:, 0]
    for axes, (title, series) in zip(top.subplots(1, len(_CURVES)), _CURVES.items(), strict=True):
        draw_series(axes, title, series, metrics)
    draw_footfalls(bottom, evaluation)
    write_picture(path, figure)


def draw_footfalls(figure: Figure | SubFigure, evaluation: Evaluation) -> None:
    samples = straight_lines_first(evaluation.gaits)[:_MOST_FOOTFALLS]
    figure.suptitle("Footfalls (bars: foot on the floor) at commands of (forward m/s, left m/s, yaw rad/s)")
    feet = evaluation.figures["feet"]
    for (above, below), sample in zip(figure.subplots(2, len(samples), squeeze=False).T, samples, strict=True):
        _draw_bars(above, "policy", f"at {describe_command(sample.command)}", sample.gait, feet, "C0")
        if sample.reference:
            _draw_bars(below, "nearest clip", _shortened(sample.reference.name), sample.reference.gait, feet, "C1")
        else:
            below.set_axis_off()


def _shortened(name: str) -> str:
    name = name.replace(".npz", "")
    return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]


def straight_lines_first(samples: list[GaitSample]) -> list[GaitSample]:
    return sorted(samples, key=lambda sample: (not any(sample.command), any(sample.command[1:])))


def draw_series(axes: Axes, title: str, series: dict[str, str], metrics: Sequence[dict[str, Any]]) -> None:
    for key, label in series.items():
        rows = [row for row in metrics if row.get(key) is not None]
        marker = "o" if len(rows) < 50 else ""
        axes.plot([row["seconds"] / 60 for row in rows], [row[key] for row in rows], marker=marker, ms=3, label=label)
    axes.set(title=title, xlabel="minutes of training")
    axes.grid(alpha=0.3)
    axes.legend()


def _draw_bars(axes: Axes, who: str, title: str, gait: Gait, feet: Sequence[str], colour: str) -> None:
    contacts = gait.contacts[-round(_FOOTFALL_SECONDS * gait.fps) :]
    for row, down in enumerate(contacts.T):
        edges = np.flatnonzero(np.diff(down, prepend=False, append=False)).reshape(-1, 2) / gait.fps
        axes.broken_barh([(start, end - start) for start, end in edges], (row - 0.35, 0.7), color=colour)
    axes.axvspan(len(contacts) / gait.fps, _FOOTFALL_SECONDS, color="0.92")  # past the end of a short clip
    axes.set_yticks(range(len(feet)), feet, parse_math=False)
    axes.set(xlim=(0, _FOOTFALL_SECONDS), ylim=(len(feet) - 0.5, -0.5), xlabel="seconds")
    axes.set_title(f"{who}, {gait.cadence_hz:.2f} Hz\n{title}", fontsize=9, parse_math=False)
