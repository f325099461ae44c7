"""One HTML file about one or several runs, with its pictures and videos inside."""

import base64
import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from legged_amp import __version__
from legged_amp.evaluation.evaluator import Evaluation
from legged_amp.evaluation.learning_curves import draw_learning_curves
from legged_amp.evaluation.plots import draw_footfalls
from legged_amp.evaluation.verdict import describe_command, in_plain_words
from legged_amp.robots.model import Robot
from legged_amp.runs.comparison import LoggedRun, differing_settings, final_figures, group_over_seeds
from legged_amp.viewing import report_plots

SIGNATURE = '<meta name="generator" content="legged-amp'


@dataclass(frozen=True)
class CloseLook:
    """Of one run."""

    robot: Robot
    evaluation: Evaluation
    diagnosis: str
    giveaways: Sequence[Any]
    video: bytes | None


def render_report(runs: Sequence[LoggedRun], looks: dict[str, CloseLook]) -> str:
    """``looks`` is by the runs' names. A run without one is in the tables and the curves alone."""
    figures = {
        run.name: run.figures or (looks[run.name].evaluation.figures if run.name in looks else None) for run in runs
    }
    groups = group_over_seeds(runs)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "shown": _shown,
        "command": describe_command,
        "json": lambda x: json.dumps(x, ensure_ascii=False),
    }
    template = environment.from_string((Path(__file__).parent / "report.html").read_text(encoding="utf-8"))
    evaluated = {name: own for name, own in figures.items() if own}
    return template.render(
        version=__version__,
        runs=runs,
        figures=figures,
        verdicts={name: in_plain_words(own) for name, own in evaluated.items()},
        groups={label: final_figures(members) for label, members in groups.items()},
        differences=differing_settings(runs),
        curves=_picture(draw_learning_curves(groups)),
        by_speed=_picture(report_plots.draw_by_speed(evaluated)) if evaluated else None,
        looks={run.name: _details(run, looks[run.name]) for run in runs if run.name in looks},
    )


def _details(run: LoggedRun, look: CloseLook) -> dict[str, Any]:
    footfalls = Figure(figsize=(13, 4.8), layout="constrained")
    draw_footfalls(footfalls, look.evaluation)
    joints = report_plots.draw_joints(look.evaluation, look.robot)
    return {
        "footfalls": _picture(footfalls),
        "joints": joints and _picture(joints),
        "scores": _picture(report_plots.draw_scores(run.metrics)),
        "diagnosis": look.diagnosis,
        "giveaways": look.giveaways,
        "video": look.video and f"data:video/mp4;base64,{base64.b64encode(look.video).decode()}",
    }


def _picture(figure: Figure) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a letter that the font lacks
        figure.savefig(png, format="png", dpi=100)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _shown(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)
