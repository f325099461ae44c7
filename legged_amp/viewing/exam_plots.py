"""The pictures of an exam, by its task. A user's own task has none."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from legged_amp.files import write_picture
from legged_amp.tasks.exam import Evaluation
from legged_amp.tasks.tracking.exam import TrackingEvaluation
from legged_amp.tasks.velocity.exam import VelocityEvaluation
from legged_amp.viewing.curves import Picture, draw_training
from legged_amp.viewing.gait_plots import draw_footfalls, gait_pictures
from legged_amp.viewing.tracking_plots import draw_errors, tracking_pictures

_PAINTERS: dict[type, Any] = {
    VelocityEvaluation: (draw_footfalls, gait_pictures),
    TrackingEvaluation: (draw_errors, tracking_pictures),
}


def draw_curves(metrics: Sequence[dict[str, Any]], evaluation: Evaluation, path: Path) -> None:
    """``curves.png``: how training went, above what the exam has to show."""
    figure = Figure(figsize=(16, 8.5), layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 1.15))[:, 0]
    draw_training(top, metrics)
    if type(evaluation) in _PAINTERS:
        _PAINTERS[type(evaluation)][0](bottom, evaluation)
    write_picture(path, figure)


def pictures_of(evaluation: Evaluation) -> list[Picture]:
    return _PAINTERS[type(evaluation)][1](evaluation) if type(evaluation) in _PAINTERS else []
