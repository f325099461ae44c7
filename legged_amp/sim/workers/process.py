"""One worker process. Its files have no names, so nothing outlives the two processes, however they end."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from legged_amp.errors import EngineError
from legged_amp.sim.workers.serving import DONE

_TAIL_BYTES = 4000
_POLL_S = 0.5


class Worker:
    def __init__(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], config: dict[str, Any], memory: int
    ) -> None:
        self._name, self._read_bytes = name, 0
        self._socket, theirs = socket.socketpair()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as config_file, theirs:
            config_file.write(json.dumps(config).encode())
            config_file.seek(0)
            handles = (config_file.fileno(), memory, theirs.fileno())
            self._process = subprocess.Popen(
                [*command, *map(str, handles)],
                env=environment,
                pass_fds=handles,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                start_new_session=True,  # Ctrl-C is for us, to write a checkpoint first
            )
        self._socket.settimeout(_POLL_S)
        self.close = weakref.finalize(self, _end, self._process, self._socket, self._output)

    def ask(self) -> None:
        with suppress(OSError):  # waiting will tell what became of it
            self._socket.sendall(DONE)

    def wait(self, seconds: float) -> None:
        # Polls are counted, not the clock, so that a job that was suspended does not blame its worker.
        for _ in range(max(1, round(seconds / _POLL_S))):
            try:
                if self._socket.recv(1):
                    return
                break
            except TimeoutError:
                if self._process.poll() is not None:  # a child of its own may hold the socket open
                    break
            except OSError:
                break
        else:
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(_POLL_S)
            raise self._failure(
                f"gave no answer for {seconds:g} s, and was stopped (physics.patience_seconds sets that)"
            )
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        code = self._process.returncode
        raise self._failure(
            f"was killed by {signal.Signals(-code).name}" if code and code < 0 else f"died (exit code {code})"
        )

    def new_output(self) -> str:
        """What it has printed since the last call."""
        if self._output.closed:
            return ""
        start, self._read_bytes = self._read_bytes, os.fstat(self._output.fileno()).st_size
        return os.pread(self._output.fileno(), self._read_bytes - start, start).decode(errors="replace")

    def _failure(self, what: str) -> EngineError:
        size = os.fstat(self._output.fileno()).st_size
        said = os.pread(self._output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES)).decode(errors="replace").strip()
        self.close()
        return EngineError(f"The {self._name} worker {what}." + f" Its last output:\n{said}" * bool(said))


def _end(process: subprocess.Popen, *files: socket.socket | IO[bytes]) -> None:
    """A worker holds nothing that is worth a clean exit, and Isaac Gym is known to hang in one."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    for file in files:
        file.close()
