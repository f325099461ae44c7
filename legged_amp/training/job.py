"""A training call from start to end: iterations, evaluations, logs, checkpoints, and the results."""

import json
import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch

from legged_amp.deploy.export import export_policy
from legged_amp.envs.worlds import training_simulator
from legged_amp.errors import EngineError
from legged_amp.evaluation.evaluator import Evaluation, Evaluator, Figures
from legged_amp.evaluation.plots import draw_curves
from legged_amp.files import write_text
from legged_amp.runs.checkpoints import load_latest_checkpoint, save_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import MetricsLog, read_metrics
from legged_amp.training.hardware import torch_threads
from legged_amp.training.preparation import Prepared
from legged_amp.training.saved_run import restore
from legged_amp.training.stopping import Stopper
from legged_amp.training.trainer import Trainer

log = logging.getLogger(__name__)

Reporter = Callable[[float, dict[str, Any]], None]
"""Called after each iteration with the share of the call that is done, and the iteration's metrics."""


@dataclass
class Progress:
    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    non_finite_resets: int = 0


class InterruptedBySignal(Exception):
    """Raised once the checkpoint is safe."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def train(prepared: Prepared, run: RunFolder, resume: bool, report: Reporter) -> Figures:
    """Returns the final evaluation."""
    task, experiment = prepared.task, prepared.task.experiment
    with run.locked(), closing(training_simulator(task)) as simulator, torch_threads(1):
        checkpoint = load_latest_checkpoint(run.checkpoints) if resume else None
        progress = Progress(**checkpoint["progress"]) if checkpoint else Progress()
        torch.manual_seed(experiment.seed + 1_000_003 * progress.iteration)  # a resume must not repeat the first draws
        trainer = Trainer(task, simulator)
        if checkpoint:
            restore(trainer.stateful_parts, checkpoint, run)
        if resume:
            log.info("Resuming %s from iteration %d.", run.path, progress.iteration)
            run.write_experiment(experiment)
        else:
            prepared = replace(prepared, clips=run.create(experiment, task.robot, prepared.clips))
        with closing(MetricsLog(run.metrics, progress.iteration)) as metrics:
            return _Job(prepared, run, trainer, progress, metrics).run(report)


class _Job:
    def __init__(
        self, prepared: Prepared, run: RunFolder, trainer: Trainer, progress: Progress, metrics: MetricsLog
    ) -> None:
        self._experiment, self._robot = prepared.task.experiment, prepared.task.robot
        self._run, self._trainer, self._progress, self._metrics = run, trainer, progress, metrics
        self._evaluator = Evaluator(self._experiment, self._robot, prepared.clips)
        self._stopper = Stopper(self._experiment, progress.iteration)
        self._earlier_seconds = progress.seconds

    def run(self, report: Reporter) -> Figures:
        evaluation = None
        with self._stopper.catching_signals():
            if self._progress.iteration == 0:
                self._trainer.warm_start(self._stopper.out_of_time)
            if self._stopper.out_of_iterations(self._progress.iteration):
                log.info("The run has already reached its last iteration. Raise --max-iterations to train on.")
            else:
                try:
                    evaluation = self._iterate_to_the_end(report)
                except EngineError:
                    self._save()  # the learner is whole, since engines run only between its updates
                    log.info("A checkpoint is in %s. Add --resume to go on.", self._run.path)
                    raise
        if self._stopper.signal is not None:
            raise InterruptedBySignal(self._stopper.signal)
        return self._write_results(evaluation or self._evaluate(self._experiment.eval.episodes))

    def _iterate_to_the_end(self, report: Reporter) -> Evaluation | None:
        """Returns the final evaluation, unless a signal came."""
        stopper, progress, settings = self._stopper, self._progress, self._experiment.eval
        saved_at = stopper.elapsed
        while True:
            row = self._iterate()
            is_last = stopper.out_of_iterations(progress.iteration) or stopper.out_of_time(row["time/iteration"])
            if is_last or stopper.elapsed - saved_at >= self._experiment.checkpoint.interval_seconds:
                self._save()
                saved_at = stopper.elapsed
            evaluation = None
            if stopper.signal is None and (
                is_last or (settings.interval and progress.iteration % settings.interval == 0)
            ):
                evaluation = self._evaluate(settings.episodes if is_last else 1)
                row |= {f"eval/{key}": value for key, value in evaluation.figures.items() if isinstance(value, float)}
                if not is_last:
                    for problem in evaluation.figures["problems"]:
                        log.info("Iteration %d: %s", progress.iteration, problem.partition(". ")[0] + ".")
            self._metrics.add(progress.iteration, row)
            report(1.0 if is_last else stopper.share_done(progress.iteration), row | {"iteration": progress.iteration})
            if is_last:
                return evaluation

    def _iterate(self) -> dict[str, float]:
        progress, started = self._progress, self._stopper.elapsed
        figures = self._trainer.iterate(progress.iteration)
        if figures["episodes/non_finite"] and not progress.non_finite_resets:
            log.warning("Physics blew up in an environment, which was reset. If that goes on, lower physics.dt.")
        steps = self._experiment.env.num_envs * self._experiment.ppo.steps
        progress.iteration += 1
        progress.steps += steps
        progress.seconds = self._earlier_seconds + self._stopper.elapsed
        progress.non_finite_resets += int(figures["episodes/non_finite"])
        seconds = self._stopper.elapsed - started
        return asdict(progress) | figures | {"time/iteration": seconds, "time/steps_per_second": steps / seconds}

    def _evaluate(self, episodes: int) -> Evaluation:
        return self._evaluator.evaluate(self._trainer.controller(), episodes)

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._trainer.stateful_parts.items()}
        state["progress"] = asdict(self._progress)
        save_checkpoint(self._run.checkpoints, self._progress.iteration, state, self._experiment.checkpoint.keep)

    def _write_results(self, evaluation: Evaluation) -> Figures:
        figures = evaluation.figures | {"training": asdict(self._progress)}
        write_text(self._run.evaluation, json.dumps(figures, indent=1, allow_nan=False))
        export_policy(self._trainer.controller(), self._robot, self._experiment.env.control_dt, self._run.policy)
        draw_curves(read_metrics(self._run.metrics), evaluation, self._run.curves)
        return figures
