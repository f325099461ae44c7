"""The ``legged-amp`` command. It imports next to nothing before it is ready for Ctrl-C."""

import atexit
import gc
import os
import signal
import threading
from collections.abc import Sequence
from types import FrameType

_INTERRUPTED = 128 + signal.SIGINT
_SPINS_BEFORE_SLEEP = "2000"  # torch's threads otherwise spin for milliseconds, on cores that other work needs


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line.

    Args:
        argv: Its words without the program's name, such as ``["train", "a1"]``. None takes this process's own.

    Returns:
        The exit code: 0 when it is done, 1 if a worker, a write or learning failed, 2 for a mistake in the input, and
        128 plus the number of a signal that stopped it.
    """
    is_the_program = argv is None and threading.current_thread() is threading.main_thread()
    if is_the_program and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    if is_the_program and "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS_BEFORE_SLEEP)
    try:
        from legged_amp.cli.dispatch import dispatch
        from legged_amp.resources import keep_freed_memory

        if is_the_program:
            keep_freed_memory()
            atexit.register(gc.freeze)  # a last collection of torch's objects would only delay the exit
        return dispatch(argv)
    except (Exception, KeyboardInterrupt) as error:
        # What was interrupted may fail as it tidies up, as a half-written zip file does.
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if cause is None:
            raise
        return _INTERRUPTED


def _interrupt(number: int, frame: FrameType | None) -> None:
    """A library that is interrupted as it is imported may swallow that, print it or abort."""
    while frame and not frame.f_globals.get("__name__", "").startswith(("importlib._bootstrap", "_frozen_importlib")):
        frame = frame.f_back
    if frame:
        os._exit(_INTERRUPTED)
    raise KeyboardInterrupt
