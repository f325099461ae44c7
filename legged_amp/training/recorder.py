"""All that a job writes into its run folder. Only the first rank has one."""

import json
import logging
from collections.abc import Callable
from typing import Any

from legged_amp.deploy.controller import Controller
from legged_amp.deploy.export import export_policy
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluation, Evaluator, Figures
from legged_amp.evaluation.plots import draw_curves
from legged_amp.files import write_text
from legged_amp.runs.checkpoints import keep_if_best, save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import MetricsLog, read_metrics
from legged_amp.runs.weights_and_biases import start_wandb
from legged_amp.training.preparation import Prepared
from legged_amp.viewing.staging import take_of_policy, tour
from legged_amp.viewing.video import write_video

log = logging.getLogger(__name__)

_VIDEO_SECONDS, _VIDEO_WIDTH = 6, 640


class Recorder:
    def __init__(self, prepared: Prepared, run: RunFolder, iteration: int) -> None:
        self._experiment, self._robot, self._run = prepared.task.experiment, prepared.task.robot, run
        self._evaluator = Evaluator(self._experiment, self._robot, prepared.clips)
        run.remove_half_written_files()
        self._wandb = start_wandb(self._experiment, run.path) if self._experiment.wandb.project else None
        self._metrics = MetricsLog(run.metrics, iteration)

    def add_row(self, row: dict[str, Any]) -> None:
        self._metrics.add(row["iteration"], row)
        if self._wandb:
            self._wandb.log(row, step=row["iteration"])

    def evaluate(
        self, controller: Controller, episodes: int, progress: dict[str, Any], before_step: Callable[[int], None]
    ) -> Evaluation:
        evaluation = self._evaluator.evaluate(controller, episodes, before_step)
        figures = evaluation.figures
        score = [figures["success_rate"], -figures["fall_rate"], -figures["speed_error"]]
        keep_if_best(self._run.checkpoints, score, {"policy": controller.state_dict(), "progress": progress})
        if self._experiment.eval.video:
            self._record_video(controller, progress["iteration"], lambda: before_step(0))
        return evaluation

    def save(self, state: dict[str, Any]) -> None:
        self._metrics.flush()
        save_checkpoint(self._run.checkpoints, state["progress"]["iteration"], state, self._experiment.checkpoint.keep)

    def write_results(self, controller: Controller, evaluation: Evaluation, progress: dict[str, Any]) -> Figures:
        figures = evaluation.figures | {"training": progress}
        write_text(self._run.evaluation, json.dumps(figures, indent=1, allow_nan=False))
        export_policy(controller, self._robot, self._experiment.env.control_dt, self._run.policy)
        draw_curves(read_metrics(self._run.metrics), evaluation, self._run.curves)
        return figures

    def _record_video(self, controller: Controller, iteration: int, meanwhile: Callable[[], None]) -> None:
        """A video is not worth the run."""
        experiment, path = self._experiment, self._run.videos / f"iteration_{iteration:07d}.mp4"
        take = take_of_policy(controller, experiment, self._evaluator.reference, tour(experiment), _VIDEO_SECONDS)
        try:
            path.parent.mkdir(exist_ok=True)
            write_video(take, path, _VIDEO_WIDTH, meanwhile)
        except (LeggedAmpError, OSError) as error:
            log.warning("%s", error)

    def close(self) -> None:
        self._metrics.close()
        if self._wandb:
            self._wandb.finish()
