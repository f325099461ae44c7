"""All that a job writes into its run folder. Only the first rank has one."""

import logging
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluator, exam_engine
from legged_amp.learning.networks import Controller
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot
from legged_amp.runs.checkpoints import find_best_checkpoint, save_best_checkpoint, save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import MetricsLog, read_metrics, start_wandb
from legged_amp.tasks.exam import Evaluation, Figures
from legged_amp.training.assembly import build_task
from legged_amp.training.saved_run import write_results
from legged_amp.viewing.exam_plots import draw_curves
from legged_amp.viewing.staging import take_of_policy
from legged_amp.viewing.video import write_video

log = logging.getLogger(__name__)

_VIDEO_SECONDS, _VIDEO_WIDTH = 8, 640


class _Examined(NamedTuple):
    controller: Controller
    progress: dict[str, Any]
    evaluation: Evaluation


class Recorder:
    def __init__(
        self, experiment: Experiment, robot: Robot, clips: Sequence[Clip], run: RunFolder, iteration: int
    ) -> None:
        self._experiment, self._run = experiment, run
        # On the CPU, with the clips' names in the folder.
        self._task = build_task(experiment, robot, lambda: clips, own_terrain=run.read_terrain())
        self._engine = exam_engine(experiment.engine)
        self._evaluator = Evaluator(self._task, self._engine, experiment.eval.min_level)
        self._latest: _Examined | None = None
        self._best: _Examined | None = None
        self._trained_under = {"trained_under": run.trained_under(experiment)}
        asked = experiment.eval.model_dump(mode="json", exclude={"interval", "video"})
        self._exam = asked | {"sim": self._engine.name}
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
        def sit(policy: Controller) -> Evaluation:
            return self._evaluator.evaluate(policy, episodes, before_step, episodes < self._experiment.eval.episodes)

        self._latest = _Examined(controller, progress, sit(controller))
        self._keep_the_best(self._latest, self._exam | {"episodes": episodes}, sit)
        if self._experiment.eval.video:
            self._record_video(controller, progress["iteration"], lambda: before_step(0))
        return self._latest.evaluation

    def _keep_the_best(self, new: _Examined, exam: dict[str, Any], sit: Callable[[Controller], Evaluation]) -> None:
        """Of two that pass, the later is better, since it has had longer to learn what the exam does not show."""
        stored, best = find_best_checkpoint(self._run.checkpoints), new
        is_quick = exam["episodes"] < self._experiment.eval.episodes
        if stored and is_quick and stored.get("passed_in_full", stored.get("exam", {}).get("episodes", 1) > 1):
            return  # only the full exam can unseat it
        if stored and not new.evaluation.figures["passed"] and stored["progress"] != new.progress:
            earlier = deepcopy(new.controller)
            earlier.load_state_dict(stored["policy"])
            if self._best and (self._best.progress, exam) == (stored["progress"], stored.get("exam")):
                old = self._best
            else:  # scores are compared only where both policies sat the same exam
                old = _Examined(earlier, stored["progress"], sit(earlier))
            best = old if old.evaluation.figures["passed"] or old.evaluation.score > new.evaluation.score else new
        self._best, passed = best, best.evaluation.figures["passed"] and not is_quick
        state = {
            "policy": best.controller.state_dict(),
            "progress": best.progress,
            "exam": exam,
            "passed_in_full": passed,
        }
        save_best_checkpoint(self._run.checkpoints, self._trained_under | state)

    def save(self, state: dict[str, Any]) -> None:
        self._metrics.flush()
        iteration, keep = state["progress"]["iteration"], self._experiment.checkpoint.keep
        save_checkpoint(self._run.checkpoints, iteration, state | self._trained_under, keep)

    def write_results(self) -> Figures:
        """After a full exam: of the best policy, unless nothing was trained since the latest was asked for."""
        assert self._latest and self._best
        iteration, before = self._latest.progress["iteration"], self._run.read_evaluation()
        was_asked_for = before and before["training"]["iteration"] == iteration
        controller, progress, evaluation = self._latest if was_asked_for else self._best
        if progress["iteration"] != iteration:
            log.info(
                "The policy of iteration %d did better in the exam than the latest, so it is the run's. "
                "`legged-amp export --latest` takes the other.",
                progress["iteration"],
            )
        figures = evaluation.figures | {"training": progress, "run_iterations": iteration}
        write_results(self._run, controller, self._task.robot, self._experiment, figures)
        draw_curves(read_metrics(self._run.metrics), evaluation, self._run.curves)
        return figures

    def _record_video(self, controller: Controller, iteration: int, meanwhile: Callable[[], None]) -> None:
        """A video is not worth the run."""
        path = self._run.videos / f"iteration_{iteration:07d}.mp4"
        take = take_of_policy(
            controller, self._task, self._engine, _VIDEO_SECONDS, tile=self._task.landscape.usual_tile()
        )
        try:
            path.parent.mkdir(exist_ok=True)
            write_video(take, path, _VIDEO_WIDTH, meanwhile)
        except (LeggedAmpError, OSError) as error:
            log.warning("%s", error)

    def close(self) -> None:
        self._metrics.close()
        if self._wandb:
            self._wandb.finish()
