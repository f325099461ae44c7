"""When a training call ends: at its limits, or on a signal."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from legged_amp.configs.experiment import Experiment


class Stopper:
    def __init__(self, experiment: Experiment, first_iteration: int) -> None:
        self._max_seconds = 60 * (experiment.max_minutes or float("inf"))
        self._max_iterations = experiment.max_iterations or float("inf")
        self._first_iteration = first_iteration
        self._started = time.monotonic()
        self.signal: int | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def out_of_time(self, needed_seconds: float = 0.0) -> bool:
        return self.signal is not None or self.elapsed + needed_seconds >= self._max_seconds

    def out_of_iterations(self, iteration: int) -> bool:
        return iteration >= self._max_iterations

    def share_done(self, iteration: int) -> float:
        by_iterations = (iteration - self._first_iteration) / max(1, self._max_iterations - self._first_iteration)
        return min(1.0, max(by_iterations, self.elapsed / self._max_seconds))

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM wait for the end of the iteration. A second one does not."""

        def note(number: int, frame: object) -> None:
            self.signal = number
            signal.signal(number, previous[number])

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {int(number): signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
