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
from legged_amp.runs.comparison import LoggedRun, differing_settings, final_figures, group_over_seeds
from legged_amp.tasks.exam import Evaluation, Figures, shown, terrain_tables
from legged_amp.viewing.curves import draw_learning_curves, draw_rewards, draw_scores
from legged_amp.viewing.exam_plots import pictures_of
from legged_amp.viewing.gait_plots import draw_by_speed

SIGNATURE = '<meta name="generator" content="legged-amp'


@dataclass(frozen=True)
class CloseLook:
    """Of one run."""

    evaluation: Evaluation
    diagnosis: str
    giveaways: Sequence[Any]
    video: bytes | None


def render_report(runs: Sequence[LoggedRun], looks: dict[str, CloseLook], engine: str) -> str:
    """``looks`` is by the runs' names. A run without one is in the tables and the curves alone."""
    # A page must not hold an older exam's verdict beside a present one's pictures.
    figures = {run.name: run.figures for run in runs if run.figures}
    figures |= {name: look.evaluation.figures for name, look in looks.items() if "passed" not in figures.get(name, {})}
    groups = group_over_seeds(runs)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"shown": shown, "json": lambda x: json.dumps(x, ensure_ascii=False)}
    template = environment.from_string((Path(__file__).parent / "report.html").read_text(encoding="utf-8"))
    summary = runs[0].summary
    alike = {run.name: figures[run.name] for run in runs if "per_command" in figures.get(run.name, ())}
    comparison = draw_by_speed(alike) if alike else None
    return template.render(
        version=__version__,
        runs=runs,
        engine=engine,
        robots=dict.fromkeys(run.folder.read_robot().name for run in runs),
        trained_in=dict.fromkeys(run.settings["sim"] for run in runs),
        figures=figures,
        rules=summary.rules,
        verdicts={run.name: run.summary.verdict(figures[run.name]) for run in runs if run.name in figures},
        groups={label: (members[0].summary.headline, final_figures(members)) for label, members in groups.items()},
        differences=differing_settings(runs),
        curves=_picture(draw_learning_curves(groups)),
        comparison=comparison and (comparison, _picture(comparison.figure)),
        looks={run.name: _details(run, figures[run.name], looks[run.name]) for run in runs if run.name in looks},
    )


def _details(run: LoggedRun, figures: Figures, look: CloseLook) -> dict[str, Any]:
    return {
        "tables": run.summary.tables(figures) + terrain_tables(figures),
        "pictures": [(picture, _picture(picture.figure)) for picture in pictures_of(look.evaluation)],
        "legend": _legend(run),
        "rewards": _picture(draw_rewards(run.metrics)),
        "scores": _picture(draw_scores(run.metrics)),
        "diagnosis": look.diagnosis,
        "giveaways": look.giveaways,
        "video": look.video and f"data:video/mp4;base64,{base64.b64encode(look.video).decode()}",
    }


def _legend(run: LoggedRun) -> str:
    has_ghost = run.settings["task"] == "track" or not run.settings["terrain.levels"]
    ghost = "The blue ghost is the clip that the policy should look like. " * has_ghost
    return ghost + "The red dots are where the policy sees the ground." * run.settings["policy.sees_ground"]


def _picture(figure: Figure) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a letter that the font lacks
        figure.savefig(png, format="png", dpi=100)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
