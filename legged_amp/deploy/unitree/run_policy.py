"""Run policy.onnx on a Unitree robot. Hang the robot up first, and keep the remote in your hand.

  Start        stand up slowly
  A            run the policy; for a clip, perform it (again)
  B or Select  stop: the joints are only damped, and the robot sinks
  sticks       left: forward and sideways; right: turn
  X            the next style

It stands alone, on Python 3.8 with numpy, onnxruntime and unitree_sdk2py.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import io
import json
import math
import queue
import signal
import socket
import struct
import sys
import threading
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Sequence

import numpy as np
import onnxruntime

POLICY_FORMAT_VERSION = LOG_FORMAT_VERSION = 1
START, SELECT, A, B, X = (1 << bit for bit in (2, 3, 8, 9, 10))
PASSIVE, STANDING, RUNNING, DAMPING = "passive", "standing", "running", "damping"
MOST_TILT_DEGREES, DEAD_BAND = 60, 0.1
FOLDING_S, RISING_S, LAST_DAMPING_S, FIRST_STATE_S, ENDING_S = 1.5, 2.5, 2.0, 5.0, 2.0
DAMPING_KD, STILL = 2.0, (0.0, 0.0, 0.0)
SIMULATOR_PERIOD_S = 0.0025  # Unitree's simulator works out its torques only when a command comes

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw")
_G1_MOTORS = (
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _LEG),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _ARM),
)
_G1_23_LACKS = ("waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw")


@dataclass(frozen=True)
class Machine:
    messages: str
    motors: tuple[str | None, ...]
    """The joint that each motor of a message drives."""
    other_types: tuple[int, ...] = ()
    """Values of mode_machine that belong to a version with other joints."""
    folded: tuple[float, ...] | None = None
    """A leg's angles with its foot under its hip, which a robot on the floor takes before it rises."""
    standing_gains: tuple[float, float] | None = None


MACHINES = {
    "go2": Machine(
        "unitree_go",
        tuple(f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")),
        folded=(0.0, 1.35, -2.6),
        standing_gains=(55.0, 1.3),
    ),
    "g1": Machine("unitree_hg", _G1_MOTORS, other_types=(1, 4, 10, 6, 12, 14, 16)),
    "g1-23dof": Machine(
        "unitree_hg",
        tuple(None if any(part in name for part in _G1_23_LACKS) else name for name in _G1_MOTORS),
        other_types=(2, 5, 6, 11, 12, 13, 14, 15, 16, 18),
    ),
}


class Refusal(Exception):
    """Nothing has been sent to the motors."""


class Fault(Exception):
    """The run cannot go on."""


@dataclass(frozen=True)
class Reading:
    """Joints are in the policy's order. Plain floats, since numpy takes longer to start than so few take to work."""

    quat_wxyz: Sequence[float]
    ang_vel: Sequence[float]
    joint_pos: Sequence[float]
    joint_vel: Sequence[float]
    torque: Sequence[float]
    buttons: int
    sticks: Sequence[float]
    """Forward, left and turn to the left, each from -1 to 1."""

    @property
    def gravity(self) -> Sequence[float]:
        w, x, y, z = self.quat_wxyz
        scale = 2 / (w * w + x * x + y * y + z * z)
        return scale * (w * y - x * z), -scale * (w * x + y * z), scale * (x * x + y * y) - 1

    @property
    def is_sound(self) -> bool:
        total = sum(map(sum, (self.ang_vel, self.joint_pos, self.joint_vel, self.sticks)))
        return math.isfinite(total) and abs(math.hypot(*self.quat_wxyz) - 1) < 0.1


def doubts_about(facts: dict[str, Any]) -> list[str]:
    """What a policy's metadata says against putting it on a robot."""
    doubts, exam = [], facts.get("exam") or {}
    if facts.get("robust") is not True:
        how = "was trained without" if "robust" in facts else "does not show that it was trained with"
        doubts.append(f"The policy {how} --robust, which brings real motors, delay and pushes.")
    if exam.get("passed") is not True:
        failed = ", ".join(name for name, met in exam.get("criteria", {}).items() if not met)
        doubts.append(f"The policy failed its exam ({failed})." if failed else "The policy has passed no exam.")
    return doubts


def gets_up(facts: dict[str, Any]) -> bool:
    """Having been trained to is not enough."""
    return (facts.get("exam") or {}).get("criteria", {}).get("get_up") is True


class Policy:
    def __init__(self, path: Path, robot: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
            self.facts = facts = json.loads(self._session.get_modelmeta().custom_metadata_map["legged_amp"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise Refusal(f"{path}: not a policy that can be run ({error}). Export it again.") from error
        is_velocity = "command_ranges" in facts
        if facts["format_version"] > POLICY_FORMAT_VERSION or not (is_velocity or facts.get("task") == "track"):
            raise Refusal(f"{path}: is of another release or task than this script. Export the folder again.")
        if facts["robot"] != robot or set(facts["joint_names"]) != set(filter(None, MACHINES[robot].motors)):
            raise Refusal(f"{path}: is a policy for '{facts['robot']}', not for '{robot}'. Train one for this robot.")
        self.joint_names, self.dt, self.styles = facts["joint_names"], facts["control_dt"], facts.get("styles", [])
        self._ranges = facts.get("command_ranges", [[0.0, 0.0]] * 3)
        self._state_size = next(port.shape[1] for port in self._session.get_inputs() if port.name == "state")
        self.reset()

    def reset(self) -> None:
        self._state = np.zeros((1, self._state_size), np.float32)

    def command(self, sticks: Sequence[float]) -> Sequence[float]:
        """Within the trained ranges, or exactly zero, which stands still."""
        asked = [
            max(0.0, abs(stick) - DEAD_BAND) / (1 - DEAD_BAND) * (max(high, 0) if stick > 0 else min(low, 0))
            for stick, (low, high) in zip(sticks, self._ranges)
        ]
        return [min(max(value, low), high) for value, (low, high) in zip(asked, self._ranges)] if any(asked) else STILL

    def step(self, reading: Reading, command: Sequence[float], style: int) -> Sequence[float]:
        given = {
            "base_ang_vel": reading.ang_vel,
            "projected_gravity": reading.gravity,
            "command": command,
            "joint_pos": reading.joint_pos,
            "joint_vel": reading.joint_vel,
            **({"style": [index == style for index in range(len(self.styles))]} if self.styles else {}),
        }
        feed = {name: np.array([values], np.float32) for name, values in given.items()}
        targets, self._state = self._session.run(["joint_targets", "next_state"], {**feed, "state": self._state})
        return targets[0].tolist()


class Link:
    """The SDK's low-level topics."""

    def __init__(self, machine: Machine, joint_names: Sequence[str], interface: str, domain: int) -> None:
        self._machine, self._motors = machine, [machine.motors.index(name) for name in joint_names]
        try:
            channel, kinds, blank, checksum = (
                import_module(f"unitree_sdk2py.{name}")
                for name in ("core.channel", f"idl.{machine.messages}.msg.dds_", "idl.default", "utils.crc")
            )
        except ImportError as error:
            raise Refusal(f"Unitree's SDK is not installed ({error}). README.md says how.") from error
        channel.ChannelFactoryInitialize(domain, interface)
        self._states = channel.ChannelSubscriber("rt/lowstate", kinds.LowState_)
        self._commands = channel.ChannelPublisher("rt/lowcmd", kinds.LowCmd_)
        self._states.Init()  # polled, since a handler would decode ten times as many states as are used
        self._commands.Init()
        self._message, self._checksum = getattr(blank, f"{machine.messages}_msg_dds__LowCmd_")(), checksum.CRC()
        if machine.messages == "unitree_go":
            self._message.head, self._message.level_flag = [0xFE, 0xEF], 0xFF

    def wait_for_robot(self) -> Reading:
        deadline = time.monotonic() + FIRST_STATE_S
        while time.monotonic() < deadline:
            reading = self.read(0.1)
            if reading and reading.is_sound:
                kind = getattr(self._message, "mode_machine", None)
                if kind in self._machine.other_types:
                    raise Refusal(f"The robot's machine type is {kind}, which has other joints than the policy's.")
                return reading
        raise Refusal("No state comes from a robot of this kind. Check --interface, --domain, --robot and the cable.")

    def release_built_in_controller(self) -> None:
        switcher = _client("comm.motion_switcher.motion_switcher_client", "MotionSwitcherClient")
        for _ in range(5):
            _, mode = switcher.CheckMode()
            if mode is None:
                raise Refusal("The built-in controller does not answer. For a simulator, add --simulator.")
            if not mode["name"]:
                return
            if self._machine.folded:  # or it would drop
                _client("go2.sport.sport_client", "SportClient").StandDown()
                time.sleep(2)
            switcher.ReleaseMode()
            time.sleep(1)
        raise Refusal("The built-in controller does not let go. Turn it off in Unitree's app.")

    def read(self, seconds: float) -> Reading | None:
        with contextlib.redirect_stdout(io.StringIO()):  # the SDK prints each time-out
            state = self._states.Read(seconds)
        if not hasattr(state, "imu_state"):
            return None
        if hasattr(state, "mode_machine"):
            self._message.mode_machine = state.mode_machine
        motors = map(state.motor_state.__getitem__, self._motors)
        joint_pos, joint_vel, torque = zip(*((motor.q, motor.dq, motor.tau_est) for motor in motors))
        buttons, left_x, right_x, left_y = struct.unpack_from("<2xH2f8xf", bytes(state.wireless_remote))
        imu, sticks = state.imu_state, (left_y, -left_x, -right_x)
        return Reading(imu.quaternion, imu.gyroscope, joint_pos, joint_vel, torque, buttons, sticks)

    def send(self, targets: Sequence[float], kp: Sequence[float], kd: Sequence[float]) -> None:
        for index, *values in zip(self._motors, targets, kp, kd):
            motor = self._message.motor_cmd[index]
            motor.mode, (motor.q, motor.kp, motor.kd) = 1, values
        self._message.crc = self._checksum.Crc(self._message)
        self.send_again()

    def send_again(self) -> None:
        if self._commands.Write(self._message) is False:
            raise Fault("a command could not be sent")


def _client(module: str, name: str) -> Any:
    client = getattr(import_module(f"unitree_sdk2py.{module}"), name)()
    client.SetTimeout(5.0)
    client.Init()
    return client


class Supervisor:
    """From readings and buttons to a mode, and the joint targets of that mode."""

    def __init__(self, policy: Policy, machine: Machine) -> None:
        self._policy, facts = policy, policy.facts
        self._default, kp, kd, none = facts["default_joint_pos"], facts["kp"], facts["kd"], [0.0] * len(facts["kp"])
        self.gains = {
            PASSIVE: [none, none],
            STANDING: [[gain] * len(kp) for gain in machine.standing_gains or ()] or [kp, kd],
            RUNNING: [kp, kd],
            DAMPING: [none, [max(own, DAMPING_KD) for own in kd]],
        }
        leg = machine.folded or ()
        self._folded = [leg[machine.motors.index(name) % len(leg)] for name in policy.joint_names if leg]
        self.command: Sequence[float] = STILL
        self.mode, self.style, self.news = PASSIVE, 0, ""
        self._seconds, self._buttons, self._way_up = 0.0, ~0, [(0.0, self._default)]  # a held button is not a press

    def step(self, reading: Reading) -> Sequence[float]:
        self.news, self._seconds = "", self._seconds + self._policy.dt
        self._follow_buttons(reading)
        is_tilted = reading.gravity[2] > -math.cos(math.radians(MOST_TILT_DEGREES))
        if is_tilted and (self.mode == STANDING or (self.mode == RUNNING and not self._policy.facts.get("gets_up"))):
            self._enter(DAMPING, f"Damping: the robot tilts past {MOST_TILT_DEGREES} degrees.")
        self.command = self._policy.command(reading.sticks) if self.mode == RUNNING else STILL
        if self.mode == RUNNING:
            return self._policy.step(reading, self.command, self.style)
        if self.mode == STANDING:
            times, poses = zip(*self._way_up)
            return [float(np.interp(self._seconds, times, angles)) for angles in zip(*poses)]
        return reading.joint_pos

    def _follow_buttons(self, reading: Reading) -> None:
        pressed, self._buttons, facts = reading.buttons & ~self._buttons, reading.buttons, self._policy.facts
        is_limp = self.mode in (PASSIVE, DAMPING)
        has_risen = self.mode == STANDING and self._seconds >= self._way_up[-1][0]
        whole = facts.get("lead_in_seconds", math.inf) + facts.get("clip_seconds", 0) + ENDING_S
        if reading.buttons & (B | SELECT):
            if self.mode != DAMPING:
                self._enter(DAMPING, "Damping: the stop button. Start stands it up again.")
        elif pressed & START and is_limp:
            self._way_up = [(0.0, reading.joint_pos)]
            if self._folded:
                self._way_up.append((FOLDING_S, self._folded))
            self._way_up.append((self._way_up[-1][0] + RISING_S, self._default))
            self._enter(STANDING, f"Standing up, for {self._way_up[-1][0]:g} s. Then A runs the policy.")
        elif pressed & A and (
            has_risen or (is_limp and facts.get("gets_up")) or (self.mode == RUNNING and self._seconds > whole)
        ):
            self._policy.reset()
            self._enter(RUNNING, "Running the policy. B or Select stops it.")
        elif pressed & X and self._policy.styles:
            self.style = (self.style + 1) % len(self._policy.styles)
            self.news = f"Style: {self._policy.styles[self.style]!r}."

    def _enter(self, mode: str, news: str) -> None:
        self.mode, self.news, self._seconds = mode, news, 0.0


class Log:
    """JSON lines, and messages for the terminal. A thread writes both, so that neither can hold the loop up."""

    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("x", encoding="utf-8")
        except OSError as error:
            raise Refusal(f"{path}: the log cannot be made ({error.strerror}). Choose another --log.") from error
        self._entries: queue.SimpleQueue[dict[str, Any] | str | None] = queue.SimpleQueue()
        self.add = self._entries.put
        self.add({"format_version": LOG_FORMAT_VERSION, **header})
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def close(self) -> None:
        self.add(None)
        self._writer.join(5)

    def _write(self) -> None:
        with self._file:
            for entry in iter(self._entries.get, None):
                if isinstance(entry, str):
                    with contextlib.suppress(OSError):  # the terminal may be gone
                        print(entry, flush=True)
                else:
                    print(
                        json.dumps({key: _rounded(value) for key, value in entry.items()}), file=self._file, flush=True
                    )


def _rounded(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [round(item, 5) if isinstance(item, float) else item for item in value]
    return value


def control(link: Link, supervisor: Supervisor, log: Log, dt: float, patience: float, resends: bool) -> int:
    """Until a signal, whose number it returns, or a fault. The joints are damped however it ends."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # the SDK would swallow a KeyboardInterrupt
        signal.signal(number, lambda number, frame: caught.append(number))

    def wait_until(due: float) -> None:
        while resends and due - time.monotonic() > 1.5 * SIMULATOR_PERIOD_S:
            time.sleep(SIMULATOR_PERIOD_S)
            link.send_again()
        time.sleep(max(0.0, due - time.monotonic()))

    reading = link.wait_for_robot()
    gc.freeze()  # so that no collection has much to look through
    first = due = heard = time.monotonic()
    try:
        while not caught:
            began, working = time.monotonic(), time.perf_counter()
            fresh = link.read(dt / 4)
            if time.monotonic() - due > patience:
                raise Fault(f"the loop was {1000 * (time.monotonic() - due):.0f} ms late")
            if fresh:
                reading, heard = fresh, began
            if began - heard > patience:
                raise Fault(f"no state has come for {1000 * (began - heard):.0f} ms")
            if not reading.is_sound:
                raise Fault("a reading is not finite, or the IMU gives no orientation")
            targets = supervisor.step(reading)
            if not math.isfinite(sum(targets)):
                raise Fault("a joint target is not finite")
            link.send(targets, *supervisor.gains[supervisor.mode])
            sent = {
                "mode": supervisor.mode,
                "command": supervisor.command,
                "style": supervisor.style,
                "targets": targets,
            }
            timing = {"seconds": round(began - first, 4), "step_ms": round(1000 * (time.perf_counter() - working), 3)}
            log.add({**timing, **sent, **vars(reading)})
            if supervisor.news:
                log.add(supervisor.news)
            due = max(due, began - dt / 2) + dt  # steps that were missed are not made up in a rush
            wait_until(due)
        return caught[0]
    finally:
        for _ in range(round(LAST_DAMPING_S / dt)):
            with contextlib.suppress(Exception):
                link.send([0.0] * len(reading.joint_pos), *supervisor.gains[DAMPING])
                wait_until(time.monotonic() + dt)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("--robot", required=True, choices=MACHINES, help="the one that is connected")
    add("--interface", required=True, help="the network interface that it is on, such as eth0; lo for a simulator")
    add("--simulator", action="store_true", help="it is unitree_mujoco, which has no built-in controller to release")
    add("--domain", type=int, choices=range(233), metavar="ID", help="of DDS: by default 0, or 1 with --simulator")
    add("--policy", type=Path, default=here / "policy.onnx", help="by default the one beside this script")
    add("--log", type=Path, default=here / "logs" / time.strftime("%Y%m%d-%H%M%S.jsonl"), help="by default in logs/")
    add(
        "--patience-ms",
        type=int,
        choices=range(10, 1001),
        default=60,
        metavar="10-1000",
        help="with a late loop or stale state; 60 by default",
    )
    return parser.parse_args(words)


def run(arguments: argparse.Namespace) -> int:
    machine, policy = MACHINES[arguments.robot], Policy(arguments.policy, arguments.robot)
    interfaces = [name for _, name in socket.if_nameindex()]
    if arguments.interface not in interfaces:
        raise Refusal(
            f"There is no network interface {arguments.interface!r}. This computer has: {', '.join(interfaces)}."
        )
    if arguments.simulator and arguments.interface != "lo":
        raise Refusal("--simulator leaves a built-in controller running, so it is only for --interface lo.")
    domain = int(arguments.simulator) if arguments.domain is None else arguments.domain
    link, supervisor = Link(machine, policy.joint_names, arguments.interface, domain), Supervisor(policy, machine)
    policy.step(link.wait_for_robot(), STILL, 0)  # the first step is slow
    header = {key: policy.facts[key] for key in ("robot", "joint_names", "control_dt")}
    with contextlib.closing(Log(arguments.log, {**header, "gains": supervisor.gains})) as log:
        if not arguments.simulator:
            log.add("Releasing the built-in controller. The robot will go limp.")
            link.release_built_in_controller()
        log.add(f"Passive. Start stands it up. The log is {arguments.log}")
        number = control(link, supervisor, log, policy.dt, arguments.patience_ms / 1000, arguments.simulator)
        log.add("Stopped, with the joints damped.")
    return 128 + number


def main(words: Sequence[str] | None = None) -> int:
    try:
        return run(parse(words))
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        return 2
    except Fault as fault:
        print(f"Stopped, with the joints damped: {fault}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
