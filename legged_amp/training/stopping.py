"""When a training call ends: at its limits, or on a signal. All ranks decide together."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from legged_amp.configs.experiment import Limits
from legged_amp.training.ranks import Ranks

# Slurm warns a whole job with SIGUSR2.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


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
    """Its public fields change only in ``synchronize``, so they are the same on every rank."""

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
