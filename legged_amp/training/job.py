"""A training call from start to end: iterations, evaluations, logs, checkpoints, and the results."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from legged_amp.envs.worlds import training_simulator
from legged_amp.errors import EngineError
from legged_amp.evaluation.evaluator import Evaluation, Figures
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.trainer import Trainer
from legged_amp.resources import resident_bytes
from legged_amp.runs.checkpoints import load_latest_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.training.preparation import Prepared
from legged_amp.training.ranks import Ranks
from legged_amp.training.recorder import Recorder
from legged_amp.training.snapshots import restore_snapshot, seed_rank, take_snapshot
from legged_amp.training.stopping import Stopper

log = logging.getLogger(__name__)

_STEPS_BETWEEN_GLANCES = 10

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


def train(prepared: Prepared, run: RunFolder, resume: bool, ranks: Ranks, report: Reporter) -> Figures | None:
    """The first rank returns the final evaluation."""
    task, experiment = prepared.task, prepared.task.experiment
    with ExitStack() as stack:

        def open_run() -> dict[str, Any] | None:
            stack.enter_context(run.locked())
            return load_latest_checkpoint(run.checkpoints) if resume else None

        checkpoint = ranks.from_first(open_run)
        stack.enter_context(torch_threads(1))
        seed_rank(experiment.seed, ranks.rank)
        trainer = Trainer(task, stack.enter_context(closing(training_simulator(task, ranks.rank))))
        progress = Progress(**checkpoint["progress"]) if checkpoint else Progress()
        if checkpoint:
            restore_snapshot(trainer, checkpoint, ranks, run)
            log.info("Resuming %s from its last good checkpoint, at iteration %d.", run.path, progress.iteration)
        elif resume:
            log.info("%s has no checkpoint yet, so it starts from the beginning.", run.path)
        del checkpoint
        recorder = None
        if ranks.is_first:
            if resume:
                run.write_experiment(experiment)
            else:
                prepared = replace(prepared, clips=run.create(experiment, task.robot, prepared.clips))
            recorder = stack.enter_context(closing(Recorder(prepared, run, progress.iteration)))
        ranks.start_training(task.device, experiment.ranks.timeout_seconds)
        trainer.copy_first_rank()
        return _Job(trainer, progress, ranks, recorder).run(report)


class _Job:
    """Every rank takes the same path through it. Only the first has a recorder."""

    def __init__(self, trainer: Trainer, progress: Progress, ranks: Ranks, recorder: Recorder | None) -> None:
        self._experiment = trainer.env.task.experiment
        self._trainer, self._progress, self._ranks, self._recorder = trainer, progress, ranks, recorder
        self._stopper = Stopper(self._experiment, ranks, progress.iteration, progress.seconds)
        self._earlier_seconds = progress.seconds
        self._saving_seconds = 0.0

    def run(self, report: Reporter) -> Figures | None:
        stopper, evaluation, first_iteration = self._stopper, None, self._progress.iteration
        with stopper.catching_signals():
            try:
                if stopper.confer() or stopper.out_of_iterations(self._progress.iteration):
                    if not stopper.signal:
                        log.info("The run has already reached its limit. Raise that to train on.")
                elif self._trainer.warm_start(stopper.confer):
                    evaluation = self._iterate_to_the_end(report)
            except EngineError:
                if self._ranks.size == 1:
                    self._save()  # the learner is whole, since engines run only between its updates
                    log.info("A checkpoint is written. Add --resume to go on.")
                raise
            self._save()
            if self._progress.iteration == first_iteration:
                evaluation = self._evaluate(self._experiment.eval.episodes)
        if stopper.signal:
            raise InterruptedBySignal(stopper.signal)
        if self._recorder is None or evaluation is None:
            return None
        return self._recorder.write_results(self._trainer.controller(), evaluation, asdict(self._progress))

    def _iterate_to_the_end(self, report: Reporter) -> Evaluation | None:
        """Returns the final evaluation, unless a signal came. A row is always logged before its checkpoint."""
        stopper, progress, settings = self._stopper, self._progress, self._experiment.eval
        while True:
            row, evaluation = self._iterate(), None
            is_last = stopper.confer(row["time/iteration"]) or stopper.out_of_iterations(progress.iteration)
            try:
                if is_last or (settings.interval and progress.iteration % settings.interval == 0):
                    evaluation = self._evaluate(settings.episodes if is_last else 1)
            finally:
                if evaluation:
                    row |= {f"eval/{key}": x for key, x in evaluation.figures.items() if isinstance(x, float)}
                if self._recorder:
                    self._recorder.add_row(row)
                    report(1.0 if is_last and not stopper.signal else stopper.share_done(progress.iteration), row)
            if is_last or stopper.signal:
                return evaluation
            for problem in evaluation.figures["problems"] if evaluation else ():
                log.info("Iteration %d: %s", progress.iteration, problem.partition(". ")[0] + ".")
            if stopper.checkpoint_due:
                self._save()

    def _iterate(self) -> dict[str, Any]:
        progress, started = self._progress, self._stopper.elapsed
        figures = self._trainer.iterate(progress.iteration)
        if figures["episodes/non_finite"] and not progress.non_finite_resets:
            log.warning("Physics blew up in an environment, which was reset. If that goes on, lower physics.dt.")
        steps = self._ranks.size * self._experiment.env.num_envs * self._experiment.ppo.steps
        progress.iteration += 1
        progress.steps += steps
        progress.seconds = self._earlier_seconds + self._stopper.elapsed
        progress.non_finite_resets += int(figures["episodes/non_finite"])
        seconds = self._stopper.elapsed - started
        figures |= {"time/iteration": seconds, "time/steps_per_second": steps / seconds}
        figures |= {"time/all_checkpoints": self._saving_seconds, "memory/resident_mb": resident_bytes() / 2**20}
        return asdict(progress) | figures

    def _evaluate(self, episodes: int) -> Evaluation | None:
        """The first rank evaluates. It confers as it goes, so a signal is heeded and the others know that it lives."""
        stopper, evaluation = self._stopper, None

        def glance(step: int) -> None:
            if step % _STEPS_BETWEEN_GLANCES == 0 and stopper.confer(busy=True) and stopper.signal:
                raise InterruptedBySignal(stopper.signal)

        if self._recorder:
            with suppress(InterruptedBySignal):
                evaluation = self._recorder.evaluate(
                    self._trainer.controller(), episodes, asdict(self._progress), glance
                )
        stopper.confer()
        while stopper.someone_is_busy:
            stopper.confer()
        return evaluation

    def _save(self) -> None:
        started = self._stopper.elapsed
        state = take_snapshot(self._trainer, self._ranks)
        if self._recorder:
            self._recorder.save(state | {"progress": asdict(self._progress)})
        self._stopper.note_checkpoint()
        self._saving_seconds += self._stopper.elapsed - started
