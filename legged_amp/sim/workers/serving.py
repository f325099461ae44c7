"""The worker's side of the exchange. It must run under Python 3.8, with numpy alone."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import mmap
import os
import signal
import socket
import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np

DONE = b"."
_PR_SET_PDEATHSIG = 1


class Arrays:
    """Views of one block of memory, a row for each robot."""

    def __init__(self, memory: Any, count: int, joints: int, rows: slice = slice(None)) -> None:
        offset = 0

        def floats(*shape: int) -> np.ndarray:
            nonlocal offset
            start, offset = offset, offset + 4 * int(np.prod(shape))
            return np.ndarray(shape, np.float32, memory, start)[..., rows, :]

        self.state = floats(count, 13 + 2 * joints)
        """In our convention. Where ``reset`` is set, it is the state to start the next step from."""
        self.targets = floats(count, joints)
        self.motors = floats(5, count, joints)
        """kp, kd, effort limit, stall torque and torque slope. Like ``bodies``, they are read once, at the start."""
        self.bodies = floats(count, 5)
        """Friction, payload, and the shift of the root's centre of mass."""
        self.twist_friction = floats(count, 1)[:, 0]
        self.reset = np.ndarray(count, np.bool_, memory, offset)[rows]

    @staticmethod
    def size(count: int, joints: int) -> int:
        return count * (4 * (19 + 8 * joints) + 1)


def serve(build: Callable[[dict, Arrays], Callable[[], None]]) -> None:
    """``build`` is given the config and the arrays, and returns the function that takes one control step."""
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # the parent asks where a hung worker is
    libc = ctypes.CDLL(None)
    if sys.platform == "linux":
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    config_fd, memory_fd, socket_fd = map(int, sys.argv[-3:])
    with os.fdopen(config_fd, "rb") as file:
        config = json.load(file)
    arrays = Arrays(mmap.mmap(memory_fd, 0), config["total"], config["joints"], slice(*config["rows"]))
    parent = socket.socket(fileno=socket_fd)
    try:
        step = build(config, arrays)
    finally:
        # OpenMP registers each process here, and tidies up only on a clean exit.
        for registration in Path("/dev/shm").glob(f"__KMP_REGISTERED_LIB_{os.getpid()}_*"):
            registration.unlink()
    parent.sendall(DONE)
    while parent.recv(1):
        step()
        libc.fflush(None)  # an engine's warnings would wait in C's buffer
        parent.sendall(DONE)
