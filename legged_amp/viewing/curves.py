"""``curves.png``: how training went, above what the exam has to show."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from legged_amp.files import write_picture
from legged_amp.tasks.exam import Evaluation

_TERM = "reward/terms/"
_CURVES = {
    "Evaluation from rest": {
        "eval/success_rate": "success rate",
        "eval/course_success_rate": "course",
        "eval/fall_rate": "fall rate",
    },
    "Episode reward": {"reward/episode": "sum of reward x dt"},
    "Reward per step": {"reward/task": "task", "reward/style": "style", "reward/total": "total, as PPO gets it"},
    "Discriminator score": {"amp/clip_score": "clips", "amp/policy_score": "policy"},
}


def draw_curves(metrics: Sequence[dict[str, Any]], evaluation: Evaluation, path: Path) -> None:
    figure = Figure(figsize=(16, 8.5), layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 1.15))[:, 0]
    logged = {key for row in metrics[-1:] for key in row}
    curves = {title: series for title, series in _CURVES.items() if "amp/clip_score" not in series.keys() - logged}
    curves |= {"Weighted reward terms, per step": terms} if (terms := _terms(metrics)) else {}
    for axes, (title, series) in zip(top.subplots(1, len(curves)), curves.items(), strict=True):
        draw_series(axes, title, series, metrics)
    evaluation.draw(bottom)
    write_picture(path, figure)


def draw_rewards(metrics: Sequence[dict[str, Any]]) -> Figure:
    terms, figure = _terms(metrics), Figure(figsize=(13, 3), layout="constrained")
    draw_series(figure.add_subplot(1, 1 + bool(terms), 1), "Reward per step", _CURVES["Reward per step"], metrics)
    if terms:
        draw_series(figure.add_subplot(1, 2, 2), "Weighted reward terms, per step", terms, metrics)
    return figure


def _terms(metrics: Sequence[dict[str, Any]]) -> dict[str, str]:
    keys = [key for key in (metrics[-1] if metrics else ()) if key.startswith(_TERM)]
    return {key: " " + key.removeprefix(_TERM).replace("$", r"\$") for key in keys}  # "_" would hide a label


def draw_series(axes: Axes, title: str, series: dict[str, str], metrics: Sequence[dict[str, Any]]) -> None:
    for key, label in series.items():
        rows = [row for row in metrics if key in row and "seconds" in row]
        minutes, marker = [row["seconds"] / 60 for row in rows], "o" if len(rows) < 50 else ""
        if rows:
            axes.plot(minutes, [row[key] for row in rows], marker=marker, ms=3, label=label)
    axes.set(title=title, xlabel="minutes of training")
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend()


def draw_scores(metrics: Sequence[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(13, 2.6), layout="constrained")
    draw_series(
        figure.subplots(), "Discriminator score", {"amp/clip_score": "clips", "amp/policy_score": "policy"}, metrics
    )
    figure.axes[0].set_ylim(-1.1, 1.1)
    return figure
