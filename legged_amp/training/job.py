"""A training call from start to end: iterations, evaluations, logs, checkpoints, and the results."""

import logging
import math
import signal
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.reward_terms import REWARDS
from legged_amp.errors import DivergenceError, EngineError, InterruptedBySignal
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.protocol import Learner
from legged_amp.learning.registry import find_learner
from legged_amp.resources import resident_bytes
from legged_amp.runs.checkpoints import describe_last_checkpoint, load_latest_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.tasks.exam import Evaluation, Figures
from legged_amp.training.assembly import build_environment, build_simulator
from legged_amp.training.preparation import Prepared
from legged_amp.training.ranks import Ranks
from legged_amp.training.recorder import Recorder
from legged_amp.training.snapshots import restore_snapshot, seed_rank, take_snapshot
from legged_amp.training.status import Limits, Pace, Progress, Reporter, Schedule, Signals, Status, Stopper

log = logging.getLogger(__name__)

_STEPS_BETWEEN_POLLS = 10


def train(prepared: Prepared, run: RunFolder, resume: bool, ranks: Ranks, report: Reporter) -> Figures | None:
    """The first rank returns the final evaluation."""
    task, experiment = prepared.task, prepared.experiment
    with ExitStack() as stack:

        def open_run() -> dict[str, Any] | None:
            stack.enter_context(run.locked())
            return _checkpoint_to_resume(run, experiment) if resume else None

        checkpoint = ranks.from_first(open_run)
        stack.enter_context(torch_threads(1))
        seed_rank(experiment.seed, ranks.rank)
        simulator = stack.enter_context(closing(build_simulator(experiment, task, ranks.rank)))
        env = build_environment(experiment, task, simulator, ranks.rank)
        if env.curriculum and (known := (prepared.init or {}).get("terrain_levels")):
            env.curriculum.go_on_from(known)
        learner = find_learner(experiment.learner)(env, experiment, (prepared.init or {}).get("inheritance"))
        progress = Progress(**checkpoint["progress"]) if checkpoint else Progress()
        if checkpoint:
            restore_snapshot(learner, checkpoint, ranks, run)
            log.info("Resuming %s from its last good checkpoint, at iteration %d.", run.path, progress.iteration)
        del checkpoint
        signals, recorder = Signals(), None
        stack.enter_context(signals.catching())  # from the first file that is written to the last
        if ranks.is_first:
            if resume:
                run.write_settings(prepared.settings)
            stored = (prepared.settings, task.robot, prepared.clips, prepared.init, task.landscape.own)
            clips = prepared.clips if resume else run.create(*stored)
            recorder = stack.enter_context(closing(Recorder(experiment, task.robot, clips, run, progress.iteration)))
        ranks.start_training(task.device, experiment.ranks.timeout_seconds)
        learner.broadcast_weights()
        try:
            return _Job(learner, Schedule.of(experiment, prepared.init), progress, ranks, signals, recorder).run(report)
        except DivergenceError as error:
            kept = describe_last_checkpoint(run.checkpoints)
            raise DivergenceError(f"{run.path}: {error} Then start a new run. {kept}") from error


def _checkpoint_to_resume(run: RunFolder, experiment: Experiment) -> dict[str, Any] | None:
    if checkpoint := load_latest_checkpoint(run.checkpoints):
        run.check_matches(checkpoint)
        # A built-in term must not stand in for a forgotten plug-in's. Format 1 had none that were built in.
        for name in checkpoint.get("trained_under", {}).get("registered_terms", experiment.reward.terms):
            REWARDS.find(name)
    else:
        run.check_nothing_was_trained()
        log.info("%s has no checkpoint yet, so it starts from the beginning.", run.path)
    return checkpoint


class _Job:
    """Every rank takes the same path through it. Only the first has a recorder."""

    def __init__(
        self,
        learner: Learner,
        schedule: Schedule,
        progress: Progress,
        ranks: Ranks,
        signals: Signals,
        recorder: Recorder | None,
    ) -> None:
        experiment, self._schedule, self._signals = learner.experiment, schedule, signals
        self._steps_each = ranks.size * experiment.env.num_envs * learner.steps_per_iteration(experiment)
        self._limits, self._eval = Limits.of(experiment, schedule, progress, self._steps_each), experiment.eval
        self._learner, self._progress, self._ranks, self._recorder = learner, progress, ranks, recorder
        self._stopper = Stopper(self._limits, experiment.checkpoint.interval_seconds, ranks, signals, progress.seconds)
        self._first_iteration, self._earlier_seconds = progress.iteration, progress.seconds
        self._pace, self._saving_seconds = Pace(experiment.eval.interval), 0.0
        self._evaluation: Evaluation | None = None
        """The latest, on the first rank."""

    def run(self, report: Reporter) -> Figures | None:
        stopper, progress = self._stopper, self._progress
        try:
            if stopper.synchronize() or stopper.out_of_iterations(progress.iteration):
                if not stopper.signal:
                    log.info("The run has already reached its limit. Raise that to train on.")
                    self._evaluate(self._eval.episodes)
            # An exam that a signal cut short is sat again, so that the run ends where an unbroken one does.
            elif self._exam_can_end_it() and self._passes_exam():
                log.info("The run has passed its exam. To train on, give --max-minutes or --max-iterations.")
            elif not stopper.signal:
                self._train(report)
        except EngineError:
            if self._ranks.size == 1:
                self._save()  # the learner is whole, since engines run only between its updates
                log.info("A checkpoint is written. Add --resume to go on.")
            raise
        self._save()
        if stopper.signal:
            raise InterruptedBySignal(stopper.signal)
        if self._recorder is None or self._evaluation is None:
            return None
        return self._recorder.write_results()

    def _train(self, report: Reporter) -> None:
        """A row is always logged before its checkpoint."""
        stopper, progress = self._stopper, self._progress
        if self._limits.until_passed_from is not None:
            cap = self._limits.iterations or 0
            log.info(
                "It trains until its exam is passed, for at most %.1f million steps.", cap * self._steps_each / 1e6
            )
        if not self._learner.warm_start(stopper.synchronize):
            self._evaluate(self._eval.episodes)
            return
        while True:
            row = self._iterate()
            is_last = stopper.synchronize(row["time/iteration"]) or stopper.out_of_iterations(progress.iteration)
            try:
                if is_last:
                    self._evaluate(self._eval.episodes)
                elif self._exam_can_end_it():
                    is_last = self._passes_exam()
                elif self._evaluation_is_due():
                    self._evaluate(1)
            finally:
                is_enough = self._record(row, report, is_last and not stopper.signal)
            is_enough, stopper.signal = self._ranks.all_reduce_max(is_enough, self._signals.caught)
            if is_last or stopper.signal:
                return
            if is_enough:
                self._evaluate(self._eval.episodes)
                return
            for problem in self._evaluation.figures["problems"] if self._evaluation else ():
                log.info("Iteration %d: %s", progress.iteration, problem.partition(". ")[0] + ".")
            if stopper.checkpoint_due:
                self._save()

    def _evaluation_is_due(self) -> bool:
        iteration, interval = self._progress.iteration, self._eval.interval
        return bool(iteration and interval) and iteration % interval == 0

    def _exam_can_end_it(self) -> bool:
        first = self._limits.until_passed_from
        return first is not None and self._progress.iteration >= first and self._evaluation_is_due()

    def _passes_exam(self) -> bool:
        """The quick one first."""
        return all(self._evaluate(episodes) for episodes in dict.fromkeys([1, self._eval.episodes]))

    def _iterate(self) -> dict[str, Any]:
        progress, started, self._evaluation = self._progress, self._stopper.elapsed, None
        metrics = self._learner.iterate(progress.iteration, self._schedule.at(progress.iteration, progress.steps))
        if metrics["episodes/non_finite"] and not progress.non_finite_resets:
            log.warning("Physics blew up in an environment, which was reset. If that goes on, lower physics.dt.")
        progress.iteration += 1
        progress.steps += self._steps_each
        progress.seconds = self._earlier_seconds + self._stopper.elapsed
        progress.non_finite_resets += int(metrics["episodes/non_finite"])
        seconds = self._stopper.elapsed - started
        self._pace.note_iteration(seconds)
        metrics |= {"time/iteration": seconds, "time/steps_per_second": self._steps_each / seconds}
        metrics |= {"time/all_checkpoints": self._saving_seconds, "memory/resident_mb": resident_bytes() / 2**20}
        return asdict(progress) | metrics

    def _record(self, row: dict[str, Any], report: Reporter, is_finished: bool) -> int:
        if self._recorder is None:
            return False
        if self._evaluation:
            row |= {
                f"eval/{key}": float(x) for key, x in self._evaluation.figures.items() if isinstance(x, float | bool)
            }
        self._recorder.add_row(row)
        try:
            return bool(report(Status(row, 1.0, 0.0, None) if is_finished else self._status(row)))
        except KeyboardInterrupt:  # a user's callback may raise it, and it means what Ctrl-C does
            self._signals.caught = signal.SIGINT
            return False

    def _status(self, row: dict[str, Any]) -> Status:
        iteration, first, interval = self._progress.iteration, self._limits.until_passed_from, self._eval.interval
        done = self._stopper.share_done(self._first_iteration, iteration)
        if (each := self._pace.seconds_each) is None:
            return Status(row, done, None, None)
        left = self._stopper.seconds_left(iteration, each)
        if first is None or not interval:
            return Status(row, done, left, None)
        exam = interval * math.ceil(max(first, iteration + 1) / interval)
        return Status(row, done, left, min(left, (exam - iteration) * each))

    def _evaluate(self, episodes: int) -> bool:
        """Whether it is passed. The first rank evaluates, and polls the others, so that they know that it lives."""
        stopper, started, self._evaluation = self._stopper, self._stopper.elapsed, None

        def poll(step: int) -> None:
            if step % _STEPS_BETWEEN_POLLS == 0 and stopper.synchronize(busy=True) and stopper.signal:
                raise InterruptedBySignal(stopper.signal)

        if self._recorder:
            with suppress(InterruptedBySignal):
                controller = self._learner.controller()
                self._evaluation = self._recorder.evaluate(controller, episodes, asdict(self._progress), poll)
        stopper.synchronize()
        while stopper.someone_is_busy:
            stopper.synchronize()
        if episodes == 1:
            self._pace.note_evaluation(stopper.elapsed - started)
        return bool(self._ranks.all_reduce_max(bool(self._evaluation and self._evaluation.figures["passed"]))[0])

    def _save(self) -> None:
        started = self._stopper.elapsed
        state = take_snapshot(self._learner, self._ranks)
        if self._recorder:
            self._recorder.save(state | {"progress": asdict(self._progress)})
        self._stopper.note_checkpoint()
        self._saving_seconds += self._stopper.elapsed - started
