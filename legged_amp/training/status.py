"""How far a job has come, and how long it still has."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

_LEAST_TIMED, _MOST_TIMED = 5, 100


@dataclass
class Progress:
    """Of the whole run, across resumes."""

    iteration: int = 0
    steps: int = 0
    seconds: float = 0.0
    non_finite_resets: int = 0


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
