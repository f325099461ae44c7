"""When a training call ends: at its limits, or on a signal. All ranks decide together."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from legged_amp.configs.experiment import Experiment
from legged_amp.training.ranks import Ranks

# Slurm warns a whole job with SIGUSR2.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


class Stopper:
    """Its public fields change only in ``confer``, so they are the same on every rank."""

    def __init__(self, experiment: Experiment, ranks: Ranks, first_iteration: int, earlier_seconds: float) -> None:
        left_in_all = 60 * (experiment.max_total_minutes or math.inf) - earlier_seconds
        self._max_seconds = min(60 * (experiment.max_minutes or math.inf), left_in_all)
        self._max_iterations = experiment.max_iterations or math.inf
        self._checkpoint_seconds = experiment.checkpoint.interval_seconds
        self._ranks, self._first_iteration = ranks, first_iteration
        self._started = self._saved_at = time.monotonic()
        self._caught = self.signal = 0
        self.out_of_time = self.checkpoint_due = self.someone_is_busy = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def confer(self, needed_seconds: float = 0.0, busy: bool = False) -> bool:
        """Every rank calls it equally often. Returns whether to stop."""
        late = self.elapsed + needed_seconds >= self._max_seconds
        due = time.monotonic() - self._saved_at >= self._checkpoint_seconds
        self.signal, *flags = self._ranks.greatest(self._caught, late, due, busy)
        self.out_of_time, self.checkpoint_due, self.someone_is_busy = map(bool, flags)
        return bool(self.signal) or self.out_of_time

    def note_checkpoint(self) -> None:
        self._saved_at = time.monotonic()

    def out_of_iterations(self, iteration: int) -> bool:
        return iteration >= self._max_iterations

    def share_done(self, iteration: int) -> float:
        by_iterations = (iteration - self._first_iteration) / max(1, self._max_iterations - self._first_iteration)
        return min(1.0, max(by_iterations, self.elapsed / self._max_seconds))

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """A signal waits for the end of the iteration. Only a second Ctrl-C does not: schedulers repeat theirs."""

        def note(number: int, frame: object) -> None:
            if number == self._caught == signal.SIGINT:
                raise KeyboardInterrupt
            self._caught = number

        numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
        previous = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)
