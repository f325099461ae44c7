"""How far a job has come, how long it still has, and when it ends. All ranks decide together."""

import math
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.learning.registry import find_learner
from legged_amp.training.ranks import Ranks

_LEAST_TIMED, _MOST_TIMED = 5, 100
# Slurm warns a whole job with SIGUSR2.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


@dataclass
class Progress:
    """Of the whole run, across resumes."""

    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    non_finite_resets: int = 0


@dataclass(frozen=True)
class Schedule:
    """Schedules count iterations of ``env.schedule_envs`` robots, and so the same steps with any number of them."""

    steps_each: int | None
    """In one of those iterations. With None they count the run's own."""
    head_start: float
    """Where they begin, for a run that goes on from another."""

    @classmethod
    def of(cls, experiment: Experiment, init: Mapping[str, Any] | None) -> "Schedule":
        envs, steps = experiment.env.schedule_envs, find_learner(experiment.learner).steps_per_iteration(experiment)
        return cls(envs and envs * steps, (init or {}).get("head_start", 0.0))

    def at(self, iteration: int, steps: int) -> float:
        return self.head_start + (steps / self.steps_each if self.steps_each else iteration)

    def first_iteration_at(self, mark: float, now: Progress, steps_each: int) -> int:
        """Of the run's own, which take ``steps_each`` from now on."""
        rate = steps_each / self.steps_each if self.steps_each else 1
        return now.iteration + math.ceil(round((mark - self.at(now.iteration, now.steps)) / rate, 6))


@dataclass(frozen=True)
class Limits:
    """When a call of training ends."""

    minutes: float | None
    total_minutes: float | None
    iterations: int | None
    until_passed_from: int | None
    """The iteration from which a passed exam ends it too."""

    @classmethod
    def of(cls, experiment: Experiment, schedule: Schedule, now: Progress, steps_each: int) -> "Limits":
        if experiment.max_minutes or experiment.max_total_minutes or experiment.max_iterations:
            return cls(experiment.max_minutes, experiment.max_total_minutes, experiment.max_iterations, None)
        marks = (schedule.head_start + experiment.until_passed.max_iterations, experiment.until_passed.min_iterations)
        cap, first = (schedule.first_iteration_at(mark, now, steps_each) for mark in marks)
        return cls(None, None, max(1, cap), first)


@dataclass(frozen=True)
class Status:
    row: dict[str, Any]
    """The iteration's metrics."""
    share_done: float
    """Of this call, up to its limit or cap."""
    seconds_left: float | None
    """Until that. None while too few iterations have been timed."""
    seconds_to_exam: float | None
    """Until the next evaluation that would end the run if it is passed, where there is one."""


Reporter = Callable[[Status], bool | None]
"""It returns True to end the run there, with its last evaluation and its export."""


class Pace:
    """From recent iterations and evaluations alone, since the warm start and the first iteration are much slower."""

    def __init__(self, evaluation_interval: int) -> None:
        self._iterations: deque[float] = deque(maxlen=_MOST_TIMED)
        self._interval, self._evaluating = evaluation_interval, 0.0

    def note_iteration(self, seconds: float) -> None:
        self._iterations.append(seconds)

    def note_evaluation(self, seconds: float) -> None:
        self._evaluating = seconds / self._interval if self._interval else 0.0

    @property
    def seconds_each(self) -> float | None:
        return median(self._iterations) + self._evaluating if len(self._iterations) >= _LEAST_TIMED else None


class Signals:
    """Notes a signal for the job to heed when it can. Only a second Ctrl-C does not wait: schedulers repeat theirs."""

    def __init__(self) -> None:
        self.caught = 0

    @contextmanager
    def catching(self) -> Iterator[None]:
        def note(number: int, frame: object) -> None:
            if number == self.caught == signal.SIGINT:
                raise KeyboardInterrupt
            self.caught = number

        numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
        previous = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)


class Stopper:
    """Its public fields change only by an all-reduce, so they are the same on every rank."""

    def __init__(
        self, limits: Limits, checkpoint_seconds: float, ranks: Ranks, signals: Signals, earlier_seconds: float
    ) -> None:
        left_in_all = 60 * (limits.total_minutes or math.inf) - earlier_seconds
        self._max_seconds = min(60 * (limits.minutes or math.inf), left_in_all)
        self._max_iterations = limits.iterations or math.inf
        self._checkpoint_seconds, self._ranks, self._signals = checkpoint_seconds, ranks, signals
        self._started = self._saved_at = time.monotonic()
        self.signal = 0
        self.out_of_time = self.checkpoint_due = self.someone_is_busy = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def synchronize(self, needed_seconds: float = 0.0, busy: bool = False) -> bool:
        """An all-reduce, so every rank calls it equally often. Returns whether to stop."""
        late = self.elapsed + needed_seconds >= self._max_seconds
        due = time.monotonic() - self._saved_at >= self._checkpoint_seconds
        self.signal, *flags = self._ranks.all_reduce_max(self._signals.caught, late, due, busy)
        self.out_of_time, self.checkpoint_due, self.someone_is_busy = map(bool, flags)
        return bool(self.signal) or self.out_of_time

    def note_checkpoint(self) -> None:
        self._saved_at = time.monotonic()

    def out_of_iterations(self, iteration: int) -> bool:
        return iteration >= self._max_iterations

    def share_done(self, first_iteration: int, iteration: int) -> float:
        by_iterations = (iteration - first_iteration) / max(1, self._max_iterations - first_iteration)
        return min(1.0, max(by_iterations, self.elapsed / self._max_seconds))

    def seconds_left(self, iteration: int, seconds_each: float) -> float:
        return max(0.0, min(self._max_seconds - self.elapsed, (self._max_iterations - iteration) * seconds_each))
