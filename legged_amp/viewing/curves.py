"""Curves of training: of one run, and of groups of runs over their seeds."""

import csv
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from legged_amp.runs.comparison import LoggedRun, curve_of, final_figures, spread

_TERM = "reward/terms/"
_OF_SOME_RUNS = {"amp/clip_score", "model/error"}
_CURVES = {
    "Evaluation from rest": {
        "eval/success_rate": "success rate",
        "eval/course_success_rate": "course",
        "eval/fall_rate": "fall rate",
    },
    "Episode reward": {"reward/episode": "sum of reward x dt"},
    "Reward per step": {
        "reward/task": "task",
        "reward/style": "style",
        "reward/total": "total",
        "reward/imagined": "total, imagined",
    },
    "Discriminator score": {"amp/clip_score": "clips", "amp/policy_score": "policy"},
    "World model's error": {"model/error": "1 is what a step changes"},
}
CURVES = {
    "eval/success_rate": "Success rate, from rest",
    "eval/pose_error_rad": "Pose error from the clips, rad",
    "reward/episode": "Episode reward",
    "reward/task": "Task reward per step",
    "reward/style": "Style reward per step",
}

_AXES = {"steps": ("million steps", 1e6), "seconds": ("minutes of training", 60)}

Groups = Mapping[str, Sequence[LoggedRun]]


class Picture(NamedTuple):
    title: str
    description: str
    figure: Figure


def draw_training(figure: SubFigure, metrics: Sequence[dict[str, Any]]) -> None:
    logged = {key for row in metrics[-1:] for key in row}
    curves = {title: series for title, series in _CURVES.items() if series.keys().isdisjoint(_OF_SOME_RUNS - logged)}
    curves |= {"Weighted reward terms, per step": terms} if (terms := _terms(metrics)) else {}
    for axes, (title, series) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        draw_series(axes, title, series, metrics)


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
        rows = [row for row in metrics if key in row and "steps" in row]
        millions, marker = [row["steps"] / 1e6 for row in rows], "o" if len(rows) < 50 else ""
        if rows:
            axes.plot(millions, [row[key] for row in rows], marker=marker, ms=3, label=label)
    axes.set(title=title, xlabel="million steps")
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(loc="upper left" if len(axes.figure.axes) == 1 else "best")


def draw_scores(metrics: Sequence[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(13, 2.6), layout="constrained")
    draw_series(
        figure.subplots(), "Discriminator score", {"amp/clip_score": "clips", "amp/policy_score": "policy"}, metrics
    )
    figure.axes[0].set_ylim(-1.1, 1.1)
    return figure


def draw_learning_curves(groups: Groups, over: str = "steps") -> Figure:
    logged = {key for runs in groups.values() for run in runs for row in run.metrics for key in row}
    curves = {key: title for key, title in CURVES.items() if key in logged or key != "eval/pose_error_rad"}
    figure = Figure(figsize=(13, 3.4 + 0.22 * len(groups)), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for index, (label, runs) in enumerate(groups.items()):
            curve, colour = curve_of(runs, key, over), f"C{index % 10}"
            millions, values = curve.steps / _AXES[over][1], np.ma.masked_invalid(curve.values)
            text = f"{textwrap.shorten(label, 140, placeholder=' ...')} ({len(runs)} run{'s' * (len(runs) > 1)})"
            marker = "o" if len(millions) < 30 else ""
            axes.plot(millions, values.mean(0), color=colour, marker=marker, ms=3, label=text.replace("$", r"\$"))
            if len(millions):
                axes.fill_between(millions, values.min(0), values.max(0), color=colour, alpha=0.2, linewidth=0)
        axes.set(title=title, xlabel=_AXES[over][0])
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylim(-0.03, 1.03)
    has_seeds = any(len(runs) > 1 for runs in groups.values())
    if has_seeds or len(groups) > 1:
        title = "Lines are means over seeds, and bands their range." * has_seeds
        where: dict[str, Any] = {"loc": "outside lower left", "alignment": "left"}  # which a phone shows first
        figure.legend(*figure.axes[0].get_legend_handles_labels(), title=title, frameon=False, **where)
    return figure


def curves_as_csv(groups: Groups, over: str = "steps") -> str:
    curves = ((label, key, curve_of(runs, key, over)) for label, runs in groups.items() for key in CURVES)
    return _csv(
        ["group", "measure", over],
        (
            [label, key, int(steps) if over == "steps" else round(steps, 1), *spread(values).values()]
            for label, key, curve in curves
            for steps, values in zip(curve.steps, curve.values.T, strict=True)
        ),
    )


def final_as_csv(groups: Groups) -> str:
    rows = ([label, key, *row.values()] for label, runs in groups.items() for key, row in final_figures(runs).items())
    return _csv(["group", "measure"], rows)


def _csv(headings: list[str], rows: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[*headings, *spread([])], *rows])
    return text.getvalue()
