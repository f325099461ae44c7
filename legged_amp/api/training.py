"""Training from Python."""

import signal
from collections.abc import Callable
from contextlib import nullcontext
from os import fspath
from pathlib import Path
from typing import Any

import numpy as np

from legged_amp.api.manners import as_overrides, with_clips_named, with_own_torch
from legged_amp.api.runs import Run
from legged_amp.errors import InterruptedBySignal, JobError
from legged_amp.motion_data.clip import Clip
from legged_amp.paths import check_path
from legged_amp.robots.model import Robot
from legged_amp.training.launch import launch
from legged_amp.training.request import Request
from legged_amp.training.status import Status

Callback = Callable[[dict[str, Any]], object]


def train(
    experiment: str | Path | Robot,
    *,
    motions: Any = None,
    out: str | Path | Run | None = None,
    resume: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Train a policy, evaluate it and export it, as ``legged-amp train`` does.

    Ctrl-C, or another signal that stops a job, writes a checkpoint and is then passed on to the handler that it had.
    While it runs, another thread of the process cannot train, evaluate or export.

    Args:
        experiment: A preset, a YAML file, or a robot's spec file or ``Robot``.
        motions: A ``Clip``, a file, a folder or a name; a list of them; or a dict from styles to those. None keeps the
            experiment's.
        out: The run folder. None makes a new one under ``runs/``.
        resume: Go on with the run in ``out``, if it holds one.
        callback: Called with each iteration's row of metrics. If it returns True, the run ends there, whole. So it does
            if the callback raises, and that is then raised. Its ``KeyboardInterrupt`` does what Ctrl-C does.
        **settings: Any setting, with a section as a dict: ``max_iterations=200, amp={"frames": 3}``.
    """
    held: dict[str, Clip] = {}
    reporter = _CallbackReporter(callback)
    try:
        with with_own_torch():
            given = {key: with_clips_named(value, held) for key, value in settings.items()}
            overrides = as_overrides(given | ({} if motions is None else {"motions": with_clips_named(motions, held)}))
            request = Request.of(
                with_clips_named(experiment, held), overrides, check_path(fspath(out)) if out else None, resume
            )
            launch(request, lambda is_first: nullcontext(reporter), held)
    except InterruptedBySignal as interruption:
        if isinstance(reporter.failure, KeyboardInterrupt):
            raise reporter.failure from None
        signal.raise_signal(interruption.number)
        raise JobError(f"{request.path}: a signal stopped it, with a checkpoint. Give resume=True to go on.") from None
    if reporter.failure:
        raise reporter.failure
    return Run(request.path)


class _CallbackReporter:
    def __init__(self, callback: Callback | None) -> None:
        self._callback = callback
        self.failure: BaseException | None = None

    def __call__(self, status: Status) -> bool:
        if self._callback is None:
            return False
        try:
            with with_own_torch():  # its own random draws must not change the run
                answer = self._callback(dict(status.row))
        except BaseException as error:
            self.failure = error
            if isinstance(error, KeyboardInterrupt):
                raise
            return True
        # Not any true value: a lambda may hand back whatever it printed or plotted.
        return answer is True or answer is np.True_
