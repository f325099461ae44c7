"""Training progress: a live bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from legged_amp.training.status import Reporter, Status

_SECONDS_BETWEEN_LINES = 10.0
_BAR_WIDTH = 20


@contextmanager
def progress_display(may_animate: bool) -> Iterator[Reporter]:
    console = Console(stderr=True)
    describe = _Description()
    if not (may_animate and console.is_terminal):
        yield _PlainLines(describe)
        return
    columns = (BarColumn(_BAR_WIDTH), TaskProgressColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=console, refresh_per_second=2) as progress:
        bar = progress.add_task("warming up", total=1.0)
        yield lambda status: progress.update(
            bar, completed=status.share_done, description=f"{_time_left(status)}; {describe(status.row)}"
        )


def _time_left(status: Status) -> str:
    if status.seconds_left is None:
        return "timing it"
    if status.seconds_to_exam is None:
        return f"{status.seconds_left:.0f} s left"
    return f"exam in {status.seconds_to_exam:.0f} s, at most {status.seconds_left:.0f} s left"


class _Description:
    """Remembers the last evaluation, which most rows lack."""

    def __init__(self) -> None:
        self._success = ""

    def __call__(self, row: dict[str, Any]) -> str:
        if "eval/success_rate" in row:
            self._success = f" success {row['eval/success_rate']:.0%}"
        style = f" style {row['reward/style']:.2f}" if "reward/style" in row else ""
        return f"iteration {row['iteration']} task {row['reward/task']:.2f}{style}{self._success}"


class _PlainLines:
    def __init__(self, describe: _Description) -> None:
        self._describe, self._due = describe, 0.0

    def __call__(self, status: Status) -> None:
        description, now, done = self._describe(status.row), time.monotonic(), status.share_done
        if done < 1 and (now < self._due or status.seconds_left is None):
            return
        self._due = now + _SECONDS_BETWEEN_LINES
        bar = ("#" * round(done * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
        rate = f"{status.row['time/steps_per_second']:,.0f} steps/s, {_time_left(status)}"
        print(f"[{bar}] {done:4.0%} {description} ({rate})", file=sys.stderr, flush=True)
