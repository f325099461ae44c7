"""Learning curves of groups of runs, with their spread over seeds: as a picture and as data."""

import csv
import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from legged_amp.runs.comparison import LoggedRun, curve_of, final_figures, spread

CURVES = {
    "eval/success_rate": "Success rate, from rest",
    "reward/episode": "Episode reward",
    "reward/task": "Task reward per step",
    "reward/style": "Style reward per step",
}

Groups = Mapping[str, Sequence[LoggedRun]]


def draw_learning_curves(groups: Groups) -> Figure:
    figure = Figure(figsize=(13, 3.4 + 0.22 * len(groups)), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, len(CURVES)), CURVES.items(), strict=True):
        for index, (label, runs) in enumerate(groups.items()):
            curve, colour = curve_of(runs, key), f"C{index % 10}"
            millions, values = curve.steps / 1e6, np.ma.masked_invalid(curve.values)
            text = f"{textwrap.shorten(label, 140, placeholder=' ...')} ({len(runs)} run{'s' * (len(runs) > 1)})"
            marker = "o" if len(millions) < 30 else ""
            axes.plot(millions, values.mean(0), color=colour, marker=marker, ms=3, label=text.replace("$", r"\$"))
            if len(millions):
                axes.fill_between(millions, values.min(0), values.max(0), color=colour, alpha=0.2, linewidth=0)
        axes.set(title=title, xlabel="million steps")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylim(-0.03, 1.03)
    title = "Lines are means over seeds. Bands run from the lowest to the highest."
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", title=title, frameon=False)
    return figure


def curves_as_csv(groups: Groups) -> str:
    curves = ((label, key, curve_of(runs, key)) for label, runs in groups.items() for key in CURVES)
    return _csv(
        ["group", "measure", "steps"],
        (
            [label, key, int(steps), *spread(values).values()]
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
