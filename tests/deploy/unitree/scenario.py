"""The hand on the remote, and a record of what the robot truly did. Both simulators use it, also under Python 3.8."""

import json
import os
import signal
import struct
from pathlib import Path

import numpy as np

BUTTONS = {"R1": 0, "start": 2, "select": 3, "A": 8, "B": 9, "X": 10, "Y": 11, "up": 12, "right": 13}


class Scenario:
    """Its folder has scenario.json: a list of [seconds, what happens], counted from the first command.

    What happens at -1 s is so from the start.
    """

    def __init__(self):
        self.folder = Path(os.environ["SCENARIO"])
        self.settings = json.loads((self.folder / "scenario.json").read_text())
        self.events, self.now, self.rows = list(self.settings["events"]), {}, []
        self._pressed_at = 0.0
        self.advance(-1, None)

    def advance(self, seconds, pid):
        """Returns the events that are new. The others stay in ``now``."""
        new = {}
        while self.events and self.events[0][0] <= seconds:
            new.update(self.events.pop(0)[1])
        self._pressed_at = seconds if "press" in new else self._pressed_at
        self.now.update(new)
        if seconds > self._pressed_at + 0.2:
            self.now.pop("press", None)
        if "signal" in new:
            os.kill(pid, getattr(signal, new["signal"]))
        return new

    def remote(self):
        keys = sum(1 << BUTTONS[self.now[how]] for how in ("press", "hold") if self.now.get(how))
        ahead, left, turn = self.now.get("sticks", (0, 0, 0))
        sent = struct.pack("<2sH5f16x", b"UQ", keys, -left, -turn, 0, 0, ahead)
        return [0] * len(sent) if self.now.get("remote_off") else list(sent)

    def hold_in_harness(self, model, data):
        """Upright, at the given height. The trunk is made immovable too, or the limbs would be in free fall."""
        model.dof_armature[:6] = 1e6 * bool(self.now.get("harness"))
        if self.now.get("harness"):
            data.qpos[:7], data.qvel[:6] = (0, 0, self.now["harness"], 1, 0, 0, 0), 0

    def lay_down(self, data, new):
        """As a person does with a robot that is limp: at that pitch, with its limbs as for standing."""
        if "lay" in new:
            data.qpos[2:7], data.qvel[:] = (0.16, np.cos(new["lay"] / 2), 0, np.sin(new["lay"] / 2), 0), 0
            for joint, angle in self.settings["angles"].items():
                data.joint(joint).qpos = angle

    def note(self, seconds, data, command):
        turn = data.xmat[1].reshape(3, 3)
        gains = [max(getattr(motor, gain) for motor in command.motor_cmd) for gain in ("kp", "kd")]
        twist = [*(data.qvel[:3] @ turn)[:2], data.qvel[5]]
        self.rows.append([seconds, data.qpos[2], np.degrees(np.arccos(min(1, turn[2, 2]))), *twist, *gains])

    def save(self, **facts):
        names = ("seconds", "height", "tilt", "forward", "left", "turn", "kp", "kd")
        np.savez(self.folder / "truth.npz", **dict(zip(names, np.reshape(self.rows, (-1, len(names))).T)), **facts)
