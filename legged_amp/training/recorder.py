"""All that a job writes into its run folder. Only the first rank has one."""

import json
import logging
from collections.abc import Callable, Sequence
from typing import Any

from legged_amp import __version__
from legged_amp.configs.experiment import Experiment
from legged_amp.deploy.export import export_policy
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.files import atomic_write
from legged_amp.learning.controller import Controller
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot
from legged_amp.runs.checkpoints import save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import MetricsLog, read_metrics
from legged_amp.runs.weights_and_biases import start_wandb
from legged_amp.tasks.exam import Evaluation, Figures
from legged_amp.training.assembly import build_task
from legged_amp.training.best_policy import keep_if_best
from legged_amp.viewing.curves import draw_curves
from legged_amp.viewing.staging import take_of_policy
from legged_amp.viewing.video import write_video

log = logging.getLogger(__name__)

_VIDEO_SECONDS, _VIDEO_WIDTH = 8, 640


class Recorder:
    def __init__(
        self, experiment: Experiment, robot: Robot, clips: Sequence[Clip], run: RunFolder, iteration: int
    ) -> None:
        self._experiment, self._run = experiment, run
        self._task = build_task(experiment, robot, lambda: clips)  # on the CPU, with the clips' names in the folder
        self._evaluator = Evaluator(self._task, experiment.engine)
        self._trained_under = {"trained_under": run.trained_under(experiment)}
        asked = experiment.eval.model_dump(mode="json", exclude={"interval", "video"})
        self._exam = asked | {"sim": experiment.sim, "release": __version__}
        run.remove_half_written_files()
        self._wandb = start_wandb(experiment, run.path) if experiment.wandb.project else None
        self._metrics = MetricsLog(run.metrics, iteration)

    def add_row(self, row: dict[str, Any]) -> None:
        self._metrics.add(row["iteration"], row)
        if self._wandb:
            self._wandb.log(row, step=row["iteration"])

    def evaluate(
        self, controller: Controller, episodes: int, progress: dict[str, Any], before_step: Callable[[int], None]
    ) -> Evaluation:
        def evaluate(policy: Controller) -> Evaluation:
            return self._evaluator.evaluate(policy, episodes, before_step)

        evaluation, record = evaluate(controller), self._trained_under | {"progress": progress}
        keep_if_best(
            self._run.checkpoints, controller, evaluation, self._exam | {"episodes": episodes}, evaluate, record
        )
        if self._experiment.eval.video:
            self._record_video(controller, progress["iteration"], lambda: before_step(0))
        return evaluation

    def save(self, state: dict[str, Any]) -> None:
        self._metrics.flush()
        iteration, keep = state["progress"]["iteration"], self._experiment.checkpoint.keep
        save_checkpoint(self._run.checkpoints, iteration, state | self._trained_under, keep)

    def write_results(self, controller: Controller, evaluation: Evaluation, progress: dict[str, Any]) -> Figures:
        figures = evaluation.figures | {"training": progress}
        with atomic_write(self._run.evaluation) as scratch:  # the two take their places together, or neither does
            scratch.write_text(json.dumps(figures, indent=1, allow_nan=False), encoding="utf-8")
            export_policy(controller, self._task.robot, self._experiment.env.control_dt, self._run.policy)
        draw_curves(read_metrics(self._run.metrics), evaluation, self._run.curves)
        return figures

    def _record_video(self, controller: Controller, iteration: int, meanwhile: Callable[[], None]) -> None:
        """A video is not worth the run."""
        path = self._run.videos / f"iteration_{iteration:07d}.mp4"
        take = take_of_policy(controller, self._task, self._experiment.engine, _VIDEO_SECONDS)
        try:
            path.parent.mkdir(exist_ok=True)
            write_video(take, path, _VIDEO_WIDTH, meanwhile)
        except (LeggedAmpError, OSError) as error:
            log.warning("%s", error)

    def close(self) -> None:
        self._metrics.close()
        if self._wandb:
            self._wandb.finish()
