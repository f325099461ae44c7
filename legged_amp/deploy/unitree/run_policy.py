"""Run policy.onnx on a Unitree robot. Read README.md first, and keep the remote in your hand.

  Start        stand up slowly
  A            run the policy; for a clip, perform it (again)
  B or Select  stop: the joints are only damped, and the robot sinks
  sticks       left: forward and sideways; right: turn
  X            the next style
  arrows       in a show: a skill, also with R1 or L1 held. Y breaks it off, and A gets up from the floor

It stands alone, on Python 3.8 with numpy, onnxruntime and unitree_sdk2py.
"""

from __future__ import annotations

import signal

# Signals are noted, and heeded where it is safe: an import or the SDK would swallow a KeyboardInterrupt, and Ctrl-Z
# would leave the motors holding their last command. So this comes before the other imports.
SIGNALS: list[int] = []
if __name__ == "__main__":
    for _number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(_number, lambda number, frame: SIGNALS.append(number))

# ruff: noqa: E402
import argparse
import contextlib
import copy
import gc
import json
import math
import os
import queue
import select
import socket
import struct
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Callable, Protocol, Sequence

import numpy as np
import onnxruntime

POLICY_FORMAT_VERSION = LOG_FORMAT_VERSION = 1
R1, L1, START, SELECT, A, B, X, Y = (1 << bit for bit in (0, 1, 2, 3, 8, 9, 10, 11))
SKILL_BUTTONS = {
    prefix + arrow: (held, 1 << bit)
    for prefix, held in (("", 0), ("R1+", R1), ("L1+", L1))
    for bit, arrow in enumerate(("Up", "Right", "Down", "Left"), 12)
}
PASSIVE, STANDING, RUNNING, DAMPING = "passive", "standing", "running", "damping"
MOST_TILT_DEGREES, DEAD_BAND, STILL = 60, 0.1, (0.0, 0.0, 0.0)
FOLDING_S, RISING_S, ENDING_S, WAITING_S = 1.5, 2.5, 2.0, 5.0
AT_REST_RAD_S, AT_REST_FOR_S, STOPS_WITHIN_S, HAND_OVER_RAD_S = 0.25, 0.4, 6.0, 3.0
MOMENT_S, PAST_THE_SKILLS_TILT_DEGREES, LIES_FLAT_ABOVE, STANDS_WITHIN_RAD = 0.2, 35, 0.7, 0.3
# These are Unitree's own, as are the machines' standing gains.
DAMPING_KD, HOTTEST_CASING_C, HOTTEST_WINDING_C, LEAST_CHARGE, REMOTE_LOST_S = 3.0, 85, 120, 20, 3.0
WARNING_MARGIN = 10  # degrees, or per cent of charge
LAST_DAMPING_S, LINK_LOST_S, PROOF_S, MOST_HOLDING_NM = 2.0, 0.5, 0.5, 0.5
LYING_CALF_RAD, RESTING_RAD_S, MOST_GO2_VOLTS = -2.45, 0.3, 40
STALE_MAP_S, STALE_POSE_S, STEADY_MAP_S, BLIND_M_PER_S = 0.5, 0.25, 1.0, 0.3
EMPTY_CELL_M, LEAST_KNOWN_SHARE, GROUND_BELOW_M = 1e6, 0.3, (0.05, 0.7)  # Unitree's empty cells hold 1e9
SIMULATOR_PERIOD_S = 0.0025  # Unitree's simulator works out its torques only when a command comes
NO_WAIT_S = 1e-6  # to the SDK, a time-out of 0 is for ever


@dataclass(frozen=True)
class Machine:
    messages: str
    motors: tuple[str | None, ...]
    """The joint that each motor of a message drives."""
    standing_gains: dict[str, tuple[float, float]]
    """kp and kd, by a word of the joint's name."""
    types: tuple[int, ...] = ()
    """The values of mode_machine that have these joints. Only the first has the motors and gears of the model."""
    folded: tuple[float, ...] = ()
    """A leg's angles with its foot under its hip, which a robot on the floor takes before it rises."""
    has_map: bool = False


def _g1(types: tuple[int, ...], lacks: tuple[str, ...] = ()) -> Machine:
    leg = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
    arm = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw")
    names = (
        *(f"{side}_{part}_joint" for side in ("left", "right") for part in leg),
        *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
        *(f"{side}_{part}_joint" for side in ("left", "right") for part in arm),
    )
    gains = {"hip": (100.0, 2.0), "knee": (150.0, 4.0), "ankle": (40.0, 2.0), "waist": (200.0, 5.0)}
    gains.update(dict.fromkeys(("shoulder", "elbow", "wrist"), (40.0, 1.0)))
    return Machine("unitree_hg", tuple(None if any(p in name for p in lacks) else name for name in names), gains, types)


MACHINES = {
    "go2": Machine(
        "unitree_go",
        tuple(f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")),
        {"hip": (60.0, 5.0), "thigh": (80.0, 4.0), "calf": (80.0, 4.0)},
        folded=(0.0, 1.35, -2.6),
        has_map=True,
    ),
    "g1": _g1((5, 2, 11, 13, 15)),
    "g1-locked-waist": _g1((6, 3, 12, 14, 16), ("waist_roll", "waist_pitch")),
    "g1-23dof": _g1((4, 1, 10), ("waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw")),
}


class Refusal(Exception):
    """Nothing has been sent to the motors."""


class Fault(Exception):
    """The run cannot go on."""


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        os.write(1, f"{text}\n".encode(errors="backslashreplace"))  # sys.stdout is the SDK's, and goes nowhere


def heed_signals() -> None:
    """For as long as there is nothing to damp."""
    if SIGNALS:
        say("Stopped. Nothing was sent to the motors.")
        sys.exit(128 + SIGNALS[0])


@dataclass(frozen=True)
class Reading:
    """Joints are in the policy's order. Plain floats, since numpy takes longer to start than so few take to work."""

    quat_wxyz: Sequence[float]
    ang_vel: Sequence[float]
    joint_pos: Sequence[float]
    joint_vel: Sequence[float]
    torque: Sequence[float]
    motor_faults: Sequence[int]
    casing_celsius: Sequence[int]
    winding_celsius: Sequence[int]
    """Empty on a Go2, whose motors report one temperature."""
    charge: int | None
    """Per cent, once the battery has reported."""
    remote_is_on: bool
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

    def troubles(self, joint_names: Sequence[str], margin: int = 0) -> dict[str, str]:
        """What has reached its limit, or is within ``margin`` of it: the worst of each kind."""
        found = {}
        for kind, values, limit, words in (
            ("fault", self.motor_faults, 1, "reports the fault {:#x}"),
            ("casing", self.casing_celsius, HOTTEST_CASING_C - margin, "has its casing at {} C"),
            ("winding", self.winding_celsius, HOTTEST_WINDING_C - margin, "has its winding at {} C"),
        ):
            worst = max(values, default=0)
            if worst >= limit:
                found[kind] = f"the motor of {joint_names[values.index(worst)]} {words.format(worst)}"
        if self.charge is not None and self.charge <= LEAST_CHARGE + margin:
            found["charge"] = f"the battery is down to {self.charge}%"
        return found


def doubts_about(facts: dict[str, Any]) -> list[str]:
    """What a policy's metadata says against putting it on a robot."""
    doubts, exam = [], facts.get("exam") or {}
    if facts.get("robust") is not True:
        how = "was trained without" if "robust" in facts else "does not show that it was trained with"
        doubts.append(f"The policy {how} --robust, which brings real motors, delay and pushes.")
    if exam.get("passed") is not True:
        failed = ", ".join(name for name, met in exam.get("criteria", {}).items() if not met)
        doubts.append(f"The policy failed its exam ({failed})." if failed else "The policy has passed no exam.")
    doubts += [
        f"Skill '{skill['name']}': {' '.join(skill['doubts'])}" for skill in facts.get("skills", ()) if skill["doubts"]
    ]
    return doubts


def gets_up(facts: dict[str, Any]) -> bool:
    """Having been trained to is not enough."""
    return (facts.get("exam") or {}).get("criteria", {}).get("get_up") is True


class Sensed(Protocol):
    @property
    def ang_vel(self) -> Sequence[float]: ...
    @property
    def gravity(self) -> Sequence[float]: ...
    @property
    def joint_pos(self) -> Sequence[float]: ...
    @property
    def joint_vel(self) -> Sequence[float]: ...


class Policy:
    def __init__(self, path: Path, robot: str | None = None) -> None:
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
        if robot and (
            facts["robot"] != robot or set(facts["joint_names"]) != set(filter(None, MACHINES[robot].motors))
        ):
            raise Refusal(f"{path}: is a policy for '{facts['robot']}', not for '{robot}'. Train one for this robot.")
        self.height_points = facts.get("height_points")
        if robot and self.height_points and not MACHINES[robot].has_map:
            raise Refusal(f"{path}: sees the ground, and a '{robot}' sends no height map. Train one that is blind.")
        self.joint_names, self.dt, self.styles = facts["joint_names"], facts["control_dt"], facts.get("styles", [])
        self._ranges = facts.get("command_ranges", [[0.0, 0.0]] * 3)
        self._state_size = next(port.shape[1] for port in self._session.get_inputs() if port.name == "state")
        self.seconds = facts.get("lead_in_seconds", math.inf) + facts.get("clip_seconds", 0) + ENDING_S
        """Until a performance is over, and the robot stands."""
        self.skills = [Skill(Policy(path.with_name(entry["file"]), robot), entry) for entry in facts.get("skills", ())]
        self.reset()

    def within_ranges(self, command: Sequence[float]) -> Sequence[float]:
        return [min(max(value, low), high) for value, (low, high) in zip(command, self._ranges)]

    def reset(self) -> None:
        self._state = np.zeros((1, self._state_size), np.float32)

    def command(self, sticks: Sequence[float]) -> Sequence[float]:
        """Within the trained ranges, or exactly zero, which stands still. No axis moves unless its stick asks.

        So a policy that has only ever turned while going forward stands until it is sent forward.
        """
        command = []
        for stick, (low, high) in zip(sticks, self._ranges):
            asked = max(0.0, abs(stick) - DEAD_BAND) / (1 - DEAD_BAND) * (max(high, 0) if stick > 0 else min(low, 0))
            command.append(min(max(asked, low), high))
            if command[-1] and not asked:
                return STILL
        return command

    def step(self, reading: Sensed, command: Sequence[float], style: int, heights: Any = None) -> Sequence[float]:
        given = {
            "base_ang_vel": reading.ang_vel,
            "projected_gravity": reading.gravity,
            "command": [*command, *(sum(ends) / 2 for ends in self.facts.get("own_commands", {}).values())],
            "joint_pos": reading.joint_pos,
            "joint_vel": reading.joint_vel,
            **({"style": [index == style for index in range(len(self.styles))]} if self.styles else {}),
        }
        if self.height_points:
            given["heights"] = [math.nan] * len(self.height_points) if heights is None else heights
        feed = {name: np.array([values], np.float32) for name, values in given.items()}
        targets, self._state = self._session.run(["joint_targets", "next_state"], {**feed, "state": self._state})
        return targets[0].tolist()


@dataclass(frozen=True, eq=False)
class Skill:
    policy: Policy
    entry: dict[str, Any]
    """Its name and button, and for each moment of its rehearsal the tilt, and whether it can be broken off."""

    @property
    def seconds(self) -> float:
        return self.policy.seconds


class Show:
    """A walker and its skills, of which one is in control at a time."""

    def __init__(self, walker: Policy, skills: Sequence[Skill]) -> None:
        self._walker, self._skills = walker, skills
        self.news: list[str] = []
        self.hand_over(None, None)

    def hand_over(self, skill: Skill | None, targets: Sequence[float] | None) -> None:
        """To a skill or the walker. Its targets begin at those that are given, and the difference then fades."""
        self.skill, self._policy = skill, copy.copy(skill.policy if skill else self._walker)
        self._policy.reset()
        self._wanted: Skill | None = None
        self._offset: np.ndarray | None = None
        self._targets, self._seconds, self._resting_s, self._breaks_off = targets, 0.0, 0.0, False

    def ask_for(self, skill: Skill) -> None:
        if not self.skill:
            self._wanted, self._seconds, self._resting_s = skill, 0.0, 0.0

    def break_off(self) -> None:
        self._wanted, self._breaks_off = None, self.skill is not None

    def rise(self, sensed: Sensed) -> bool:
        """Whether it has a skill that rises from how the robot lies, which then begins."""
        ahead = sensed.gravity[0]
        side = "front" if ahead > LIES_FLAT_ABOVE else "back" if ahead < -LIES_FLAT_ABOVE else "side"
        for skill in self._skills:
            if skill.policy.facts.get("starts_lying") == side:
                self.hand_over(skill, sensed.joint_pos)
                return True
        return False

    def has_fallen(self, sensed: Sensed) -> bool:
        """A skill may tilt as its rehearsal did about then, and must end standing. The rehearsal is not judged."""
        if self.skill and "tilts" not in self.skill.entry:
            return False
        if self.skill and self._seconds >= self.skill.seconds:
            off = np.subtract(sensed.joint_pos, self._walker.facts["default_joint_pos"])
            if np.sqrt(np.square(off).mean()) > STANDS_WITHIN_RAD:  # it may sit upright, where a walker would kick
                return True
        most = max([MOST_TILT_DEGREES, *(tilt + PAST_THE_SKILLS_TILT_DEGREES for tilt in self._about_now("tilts", 3))])
        return sensed.gravity[2] > -math.cos(math.radians(min(most, 180)))

    def step(self, sensed: Sensed, command: Sequence[float], style: int, heights: Any = None) -> Sequence[float]:
        dt = self._walker.dt
        if self._wanted:
            rates = max(math.hypot(*sensed.ang_vel), math.hypot(*sensed.joint_vel) / math.sqrt(len(sensed.joint_vel)))
            self._resting_s = self._resting_s + dt if rates < AT_REST_RAD_S else 0.0
            if self._resting_s >= AT_REST_FOR_S:
                self.news.append(f"Performing {self._wanted.entry['name']!r}. Y breaks it off.")
                self.hand_over(self._wanted, self._targets)
            elif self._seconds > STOPS_WITHIN_S:
                self.news.append("The robot does not come to rest, so the skill is not performed.")
                self._wanted = None
        elif self.skill and (
            self._seconds >= self.skill.seconds or (self._breaks_off and any(self._about_now("can_break_off", 0)))
        ):
            self.news.append("Walking again.")
            self.hand_over(None, self._targets)
        self._seconds += dt
        targets = np.array(self._policy.step(sensed, STILL if self.skill or self._wanted else command, style, heights))
        if self._offset is None:
            self._offset = 0 * targets if self._targets is None else self._targets - targets
        self._targets = sent = (targets + self._offset).tolist()
        self._offset -= self._offset.clip(-HAND_OVER_RAD_S * dt, HAND_OVER_RAD_S * dt)
        return sent

    def _about_now(self, key: str, moments: int) -> list[Any]:
        values, now = self.skill.entry.get(key, []) if self.skill else [], round(self._seconds / MOMENT_S)
        return values[max(0, now - moments) : now + moments + 1]


class HeightMap:
    """The Go2's own map and its pose in it, as the policy's input ``heights``."""

    def __init__(self, points: Sequence[Sequence[float]]) -> None:
        self._points = np.array(points)
        self._cells = np.zeros((0, 0))
        self._origin, self._resolution, self._place, self._heading = np.zeros(2), 1.0, np.zeros(3), 0.0
        self._stamps: dict[str, Any] = {}
        self._heard = {"map": -math.inf, "pose": -math.inf}

    def note(self, grid: Any, pose: Any, now: float) -> None:
        """Either may be None. One that repeats its stamp is no news."""
        if hasattr(grid, "resolution") and self._is_new("map", grid.stamp, now):
            is_sound = len(grid.data) == grid.width * grid.height and grid.resolution > 0
            self._cells = np.reshape(grid.data, (grid.height, grid.width)) if is_sound else np.zeros((0, 0))
            self._origin, self._resolution = np.array(grid.origin), grid.resolution if is_sound else 1.0
        if hasattr(pose, "pose") and self._is_new("pose", (pose.header.stamp.sec, pose.header.stamp.nanosec), now):
            place, q = pose.pose.position, pose.pose.orientation
            self._place = np.array([place.x, place.y, place.z])
            self._heading = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))

    def heights(self, now: float) -> np.ndarray | str:
        """Or why there are none."""
        if now - self._heard["map"] > STALE_MAP_S:
            return "the height map is stale"
        if now - self._heard["pose"] > STALE_POSE_S:
            return "the robot's pose in the height map is stale"
        cos, sin = math.cos(self._heading), math.sin(self._heading)
        places = self._place[:2] + self._points @ [[cos, sin], [-sin, cos]]
        cells = ((places - self._origin) / self._resolution).round()
        is_inside = ((cells >= 0) & (cells < self._cells.shape[::-1])).all(1)
        (x, y), heights = cells[is_inside].astype(int).T, np.full(len(cells), np.nan)
        heights[is_inside] = self._cells[y, x] - self._place[2]
        is_known = np.abs(heights) < EMPTY_CELL_M
        if is_known.mean() < LEAST_KNOWN_SHARE:
            return "the height map is mostly empty"
        if not GROUND_BELOW_M[0] < -np.median(heights[is_known]) < GROUND_BELOW_M[1]:
            return "the height map's ground is not under the feet"
        return np.where(is_known, heights, np.nan)

    def _is_new(self, what: str, stamp: Any, now: float) -> bool:
        is_new, self._stamps[what] = stamp != self._stamps.get(what), stamp
        self._heard[what] = now if is_new else self._heard[what]
        return is_new


class Link:
    """The SDK's low-level topics. They are polled, since a handler would decode ten times as much as is used."""

    def __init__(self, machine: Machine, policy: Policy, interface: str, domain: int, simulated: bool):
        self.joint_names, self._motors = policy.joint_names, [machine.motors.index(n) for n in policy.joint_names]
        self._is_go2, self._is_simulated = machine.messages == "unitree_go", simulated
        try:
            channel, kinds, blank, checksum = (
                import_module(f"unitree_sdk2py.{name}")
                for name in ("core.channel", f"idl.{machine.messages}.msg.dds_", "idl.default", "utils.crc")
            )
        except ImportError as error:
            raise Refusal(f"Unitree's SDK is not installed ({error}). README.md says how.") from error

        def opened(end: Any) -> Any:
            end.Init()
            return end

        channel.ChannelFactoryInitialize(domain, interface)
        self._states = opened(channel.ChannelSubscriber("rt/lowstate", kinds.LowState_))
        self._battery = None if self._is_go2 else opened(channel.ChannelSubscriber("rt/lf/bmsstate", kinds.BmsState_))
        self._overheard = opened(channel.ChannelSubscriber("rt/lowcmd", kinds.LowCmd_))
        self._commands = opened(channel.ChannelPublisher("rt/lowcmd", kinds.LowCmd_))
        self._map = HeightMap(policy.height_points) if policy.height_points else None
        if self._map:
            pose = import_module("unitree_sdk2py.idl.geometry_msgs.msg.dds_").PoseStamped_
            self._grids = opened(channel.ChannelSubscriber("rt/utlidar/height_map_array", kinds.HeightMap_))
            self._poses = opened(channel.ChannelSubscriber("rt/utlidar/robot_pose", pose))
        self._message, self._checksum = getattr(blank, f"{machine.messages}_msg_dds__LowCmd_")(), checksum.CRC()
        self._own_checksums: deque[int] = deque(maxlen=10)
        self._charge: int | None = None
        self.state: Any = None
        if self._is_go2:
            self._message.head, self._message.level_flag = [0xFE, 0xEF], 0xFF

    def read(self, seconds: float) -> Reading | None:
        state = self._states.Read(seconds)
        if not hasattr(state, "imu_state"):
            return None
        motors = [state.motor_state[index] for index in self._motors]
        if self._battery is None:
            faults, casing, winding = [m.reserve[0] for m in motors], [m.temperature for m in motors], []
            self._charge = None if self._is_simulated else state.bms_state.soc  # the simulator's is always 0
        elif state.crc and state.crc != self._checksum.Crc(state):  # the simulator's is always 0
            return None
        else:
            faults = [motor.motorstate for motor in motors]
            casing, winding = ([motor.temperature[part] for motor in motors] for part in (0, 1))
            self._charge = getattr(self._battery.Read(NO_WAIT_S), "soc", self._charge)
            self._message.mode_machine = state.mode_machine
        self.state, imu, remote = state, state.imu_state, bytes(state.wireless_remote)
        joint_pos, joint_vel, torque = zip(*((motor.q, motor.dq, motor.tau_est) for motor in motors))
        buttons, left_x, right_x, left_y = struct.unpack_from("<2xH2f8xf", remote)
        return Reading(
            *(imu.quaternion, imu.gyroscope, joint_pos, joint_vel, torque),
            *(faults, casing, winding, self._charge),
            *(self._is_simulated or any(remote), buttons, (left_y, -left_x, -right_x)),
        )

    def read_heights(self) -> np.ndarray | str | None:
        """Or why there are none. None for a policy that is blind."""
        if self._map is None:
            return None
        self._map.note(self._grids.Read(NO_WAIT_S), self._poses.Read(NO_WAIT_S), time.monotonic())
        return self._map.heights(time.monotonic())

    def wait_for(self, is_wanted: Callable[[Reading], bool], seconds: float = WAITING_S) -> Reading | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            reading = self.read(0.1)
            heed_signals()
            if reading and reading.is_sound and is_wanted(reading):
                return reading
            time.sleep(0.01)
        return None

    def wait_for_robot(self) -> Reading:
        reading = self.wait_for(lambda reading: True)
        if reading is None:
            raise Refusal(
                "No state comes from a robot of this kind, or none that is sound. "
                "Check --interface, --domain, --robot and the cable."
            )
        return reading

    def other_publishers(self, seconds: float = 0.0) -> int:
        """How many are heard to send commands. Only the latest command is kept, so ask before sending."""
        heard, deadline = set(), time.monotonic() + seconds
        while True:
            command = self._overheard.Read(NO_WAIT_S)
            if hasattr(command, "motor_cmd") and command.crc not in self._own_checksums:
                heard.add(getattr(getattr(command, "sample_info", None), "publication_handle", None))
            if time.monotonic() >= deadline:
                return len(heard)
            time.sleep(0.001)

    def send(self, targets: Sequence[float], kp: Sequence[float], kd: Sequence[float]) -> None:
        for index, *values in zip(self._motors, targets, kp, kd):
            motor = self._message.motor_cmd[index]
            motor.mode, (motor.q, motor.kp, motor.kd) = 1, values
        self._message.crc = self._checksum.Crc(self._message)
        self._own_checksums.append(self._message.crc)
        if self._commands.Write(self._message) is False:
            raise Fault("a command could not be sent")

    def wait_until(self, due: float) -> None:
        while self._is_simulated and due - time.monotonic() > 1.5 * SIMULATOR_PERIOD_S:
            time.sleep(SIMULATOR_PERIOD_S)
            with contextlib.suppress(Exception):  # the next send will tell
                self._commands.Write(self._message)
        time.sleep(max(0.0, due - time.monotonic()))


def check_robot(link: Link, arguments: argparse.Namespace) -> None:
    """That it is the policy's robot, is fit to move, and can be stopped."""
    reading, state = link.wait_for_robot(), link.state
    if MACHINES[arguments.robot].types:
        check_machine_type(state.mode_machine, arguments)
    elif state.power_v > MOST_GO2_VOLTS or any(motor.temperature for motor in state.motor_state[12:]):
        raise Refusal("The robot has more motors or a higher voltage than a Go2. Check which one is connected.")
    if not arguments.simulator:
        reading = link.wait_for(lambda reading: reading.charge is not None) or reading
        if reading.charge is None:
            say("Warning: the battery does not report its charge. Watch it yourself.")
    troubles = reading.troubles(link.joint_names)
    if troubles:
        raise Refusal(f"The robot is not fit to move: {'; '.join(troubles.values())}. See to that first.")
    if not link.wait_for(lambda reading: reading.remote_is_on):
        raise Refusal("The remote, which has the stop button, is not heard. Turn it on, and move a stick.")


def check_machine_type(kind: int, arguments: argparse.Namespace) -> None:
    types = MACHINES[arguments.robot].types
    if arguments.simulator and not kind:  # Unitree's gives none
        return
    if kind not in types:
        other = next((f"a '{name}'" for name, machine in MACHINES.items() if kind in machine.types), "not known")
        raise Refusal(f"The robot's machine type is {kind}, which is {other}. The policy is for '{arguments.robot}'.")
    wanted = arguments.machine_type or types[0]
    if kind != wanted:
        raise Refusal(
            f"The robot's machine type is {kind}, which has other motors or gears than type {wanted}. "
            f"Train on a model of this type, and add --machine-type {kind}."
        )


def check_nothing_else_commands(link: Link, allowed: int = 0) -> None:
    link.other_publishers()  # what is left from before
    if link.other_publishers(0.3) > allowed:
        raise Refusal("Something else publishes commands on rt/lowcmd. Stop that program first.")


def confirm(question: str) -> None:
    import termios  # which not every system that exports has

    answer = b""
    with contextlib.suppress(termios.error):
        termios.tcflush(0, termios.TCIFLUSH)  # an Enter from before the question is no answer
    say(f"{question}\nPress Enter to go on, or Ctrl-C to leave it as it is.")
    with contextlib.suppress(OSError):
        while not (SIGNALS or select.select([0], [], [], 0.1)[0]):
            pass
        heed_signals()
        answer = os.read(0, 256)
    if not answer or answer.splitlines()[0].strip().lower() not in (b"", b"y", b"yes"):
        raise Refusal("Enter was not pressed, so the robot is left as it is. Run this in a terminal, and answer.")


def take_over(link: Link, machine: Machine) -> None:
    """From the built-in controller, which publishes commands as any other program does."""
    switcher = _client("comm.motion_switcher.motion_switcher_client", "MotionSwitcherClient")

    def is_in_control() -> bool:
        _, mode = switcher.CheckMode()
        heed_signals()
        if mode is None:
            raise Refusal("The built-in controller does not answer. For a simulator, add --simulator.")
        return bool(mode["name"])

    def is_lying(reading: Reading) -> bool:
        calves = [angle for name, angle in zip(link.joint_names, reading.joint_pos) if "calf" in name]
        return max(calves) < LYING_CALF_RAD and max(map(abs, reading.joint_vel)) < RESTING_RAD_S

    was_in_control = is_in_control()
    check_nothing_else_commands(link, allowed=was_in_control)
    if machine.folded and was_in_control:
        confirm("The robot will lie down and GO LIMP. It must be on a clear floor.")
    else:
        confirm("The robot will GO LIMP, and falls if it stands. It must hang from a taut rope, or lie on the floor.")
    for _ in range(5):
        if not is_in_control():
            return check_nothing_else_commands(link)
        if machine.folded and not link.wait_for(is_lying, 0.1):
            _client("go2.sport.sport_client", "SportClient").StandDown()
            if not link.wait_for(is_lying):
                raise Refusal("The robot did not lie down, so its controller is left on. Lay it down with the remote.")
        switcher.ReleaseMode()
        time.sleep(1)
    raise Refusal("The built-in controller does not let go. Turn it off in Unitree's app.")


def _client(module: str, name: str) -> Any:
    client = getattr(import_module(f"unitree_sdk2py.{module}"), name)()
    client.SetTimeout(WAITING_S)
    client.Init()
    heed_signals()
    return client


class Supervisor:
    """From readings and buttons to a mode, and the joint targets of that mode."""

    def __init__(self, policy: Policy, machine: Machine) -> None:
        self._policy, facts, names = policy, policy.facts, policy.joint_names
        standing = [next(gains for word, gains in machine.standing_gains.items() if word in name) for name in names]
        limp = [[0.0] * len(names), [DAMPING_KD] * len(names)]
        stiff, own = [list(gains) for gains in zip(*standing)], [facts["kp"], facts["kd"]]
        self.gains: dict[str, list[list[float]]] = {PASSIVE: limp, STANDING: stiff, RUNNING: own, DAMPING: limp}
        self._default, self._gets_up, leg = facts["default_joint_pos"], gets_up(facts), machine.folded
        self._folded = [leg[machine.motors.index(name) % len(leg)] for name in names if leg]
        self.command: Sequence[float] = STILL
        self.show = Show(policy, policy.skills)
        self.news: list[str] = []
        self._warned_of: set[str] = set()
        self.is_blind, self._seen_s = False, 0.0
        self.mode, self.style, self._seconds, self._remote_silent_s = PASSIVE, 0, 0.0, 0.0
        self._buttons, self._way_up = ~0, [(0.0, self._default)]  # a held button is not a press

    def step(self, reading: Reading, heights: np.ndarray | str | None = None) -> Sequence[float]:
        self.news, self._seconds = [], self._seconds + self._policy.dt
        self._remote_silent_s = 0.0 if reading.remote_is_on else self._remote_silent_s + self._policy.dt
        self._follow_buttons(reading)
        reasons = self._reasons_to_stop(reading)
        if reasons and self.mode != DAMPING:
            self.news = []
            self._enter(DAMPING, f"Damping: {'; '.join(reasons)}.")
        for kind, trouble in reading.troubles(self._policy.joint_names, WARNING_MARGIN).items():
            if kind not in self._warned_of and not reasons:
                self._warned_of.add(kind)
                self.news.append(f"\aWarning: {trouble}. Stop soon, before it goes limp by itself.")
        self.command = self._policy.command(reading.sticks) if self.mode == RUNNING else STILL
        if self.mode == RUNNING:
            self._watch_the_map(heights)
            speed = math.hypot(*self.command[:2])
            if self.is_blind and speed > BLIND_M_PER_S:
                self.command = [*(part * BLIND_M_PER_S / speed for part in self.command[:2]), self.command[2]]
            self.show.news = self.news
            return self.show.step(reading, self.command, self.style, None if isinstance(heights, str) else heights)
        if self.mode == STANDING:
            times, poses = zip(*self._way_up)
            return [float(np.interp(self._seconds, times, angles)) for angles in zip(*poses)]
        return reading.joint_pos

    def _watch_the_map(self, heights: np.ndarray | str | None) -> None:
        """A map that comes and goes is used while it is there, but the speed stays low until it has been steady."""
        self._seen_s = 0.0 if isinstance(heights, str) else self._seen_s + self._policy.dt
        if isinstance(heights, str) and not self.is_blind:
            self.is_blind = True
            self.news.append(f"\aBlind: {heights}. It goes on at {BLIND_M_PER_S:g} m/s at most. Keep to flat ground.")
        elif self.is_blind and self._seen_s >= STEADY_MAP_S:
            self.is_blind = False
            self.news.append("It sees the ground again.")

    def _reasons_to_stop(self, reading: Reading) -> list[str]:
        reasons = [*reading.troubles(self._policy.joint_names).values()]
        if reading.buttons & (B | SELECT):
            reasons.append("the stop button. Start stands it up again")
        if self._remote_silent_s >= REMOTE_LOST_S:
            reasons.append(f"the remote has not been heard for {REMOTE_LOST_S:g} s")
        is_tilted = reading.gravity[2] > -math.cos(math.radians(MOST_TILT_DEGREES))
        has_fallen = self.mode == RUNNING and not self._gets_up and self.show.has_fallen(reading)
        if has_fallen or (is_tilted and self.mode == STANDING):
            in_skill = has_fallen and self.show.skill
            reasons.append("the skill has failed" if in_skill else f"the robot tilts past {MOST_TILT_DEGREES} degrees")
        return reasons

    def _follow_buttons(self, reading: Reading) -> None:
        pressed, self._buttons = reading.buttons & ~self._buttons, reading.buttons
        is_limp = self.mode in (PASSIVE, DAMPING)
        has_risen = self.mode == STANDING and self._seconds >= self._way_up[-1][0]
        if pressed & START and is_limp:
            self._way_up = [(0.0, reading.joint_pos)]
            if self._folded:
                self._way_up.append((FOLDING_S, self._folded))
            self._way_up.append((self._way_up[-1][0] + RISING_S, self._default))
            self._enter(STANDING, f"Standing up, for {self._way_up[-1][0]:g} s. Then A runs the policy.")
        elif pressed & A and (
            has_risen or (is_limp and self._gets_up) or (self.mode == RUNNING and self._seconds > self._policy.seconds)
        ):
            self.show.hand_over(None, None)
            self._enter(RUNNING, "Running the policy. B or Select stops it.")
        elif pressed & A and is_limp and self.show.rise(reading):
            self._enter(RUNNING, "Getting up. B or Select stops it.")
        elif pressed & A and is_limp and any(not skill.entry["button"] for skill in self._policy.skills):
            self.news.append("To get up it must lie flat on its back or its front. Start stands it up in a harness.")
        elif pressed & X and self._policy.styles:
            self.style = (self.style + 1) % len(self._policy.styles)
            self.news.append(f"Style: {self._policy.styles[self.style]!r}.")
        elif pressed & Y:
            self.show.break_off()
        elif self.mode == RUNNING:
            for skill in self._policy.skills:
                held, arrow = SKILL_BUTTONS.get(skill.entry["button"], (0, 0))
                if pressed & arrow and reading.buttons & (R1 | L1) == held:
                    self.show.ask_for(skill)

    def _enter(self, mode: str, news: str) -> None:
        self.mode, self._seconds = mode, 0.0
        self.news.append(news)


class Log:
    """JSON lines, and messages for the terminal. A thread writes both, so that neither can hold the loop up."""

    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("x", encoding="utf-8")
        except OSError as error:
            raise Refusal(f"{path}: the log cannot be made ({error.strerror}). Choose another --log.") from error
        self._entries: queue.SimpleQueue[dict[str, Any] | str | None] = queue.SimpleQueue()
        self.add, self._path, self._lines = self._entries.put, path, 0
        self.add({"format_version": LOG_FORMAT_VERSION, **header})
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def close(self) -> None:
        self.add(None)
        self._writer.join(5)
        if self._lines == 1:  # it never began, and must not be in the way of the next try
            self._path.unlink()

    def _write(self) -> None:
        for entry in iter(self._entries.get, None):
            if isinstance(entry, str):
                say(entry)
            elif not self._file.closed:
                line = json.dumps({key: _rounded(value) for key, value in entry.items()}, separators=(",", ":"))
                try:
                    print(line, file=self._file, flush=True)
                    self._lines += 1
                except OSError as error:  # messages must go on
                    say(f"Warning: the log ends here ({error.strerror}).")
                    with contextlib.suppress(OSError):
                        self._file.close()
        self._file.close()


def _rounded(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [round(item, 5) if isinstance(item, float) else item for item in value]
    return value


def control(link: Link, supervisor: Supervisor, log: Log, reading: Reading, dt: float, patience: float) -> None:
    """Until a signal or a fault."""
    first = due = heard = time.monotonic()
    while not SIGNALS:
        began, working = time.monotonic(), time.perf_counter()
        if link.other_publishers():
            raise Fault("something else publishes commands on rt/lowcmd")
        fresh = link.read(dt / 4)
        if time.monotonic() - due > patience:
            raise Fault(f"the loop was {1000 * (time.monotonic() - due):.0f} ms late")
        if fresh:
            reading, heard = fresh, began
        if began - heard > patience:
            raise Fault(f"no state has come for {1000 * (began - heard):.0f} ms")
        if not reading.is_sound:
            raise Fault("a reading is not finite, or the IMU gives no orientation")
        targets = supervisor.step(reading, link.read_heights())
        if not math.isfinite(sum(targets)):
            raise Fault("a joint target is not finite")
        link.send(targets, *supervisor.gains[supervisor.mode])
        sent = {"mode": supervisor.mode, "command": supervisor.command, "style": supervisor.style, "targets": targets}
        timing = {"seconds": round(began - first, 4), "step_ms": round(1000 * (time.perf_counter() - working), 3)}
        skill = supervisor.show.skill if supervisor.mode == RUNNING else None
        rare = {"skill": skill and skill.entry["name"], "blind": supervisor.is_blind}
        log.add({**timing, **sent, **vars(reading), **{key: value for key, value in rare.items() if value}})
        for news in supervisor.news:
            log.add(news)
        due = max(due, began - dt / 2) + dt  # steps that were missed are not made up in a rush
        link.wait_until(due)


def damp(link: Link, log: Log, dt: float) -> bool:
    """Send damping until the robot has been in touch for a while. True if its torques then show nothing but damping.

    Motors hold their last command, and a link that comes back must not find them so.
    """
    none, kd = [0.0] * len(link.joint_names), [DAMPING_KD] * len(link.joint_names)
    holding: deque[Sequence[float]] = deque(maxlen=round(PROOF_S / dt))
    steps_in_touch, heard, earlier_signals = 0, time.monotonic(), None
    while steps_in_touch < LAST_DAMPING_S / dt:
        began, is_alone, is_sent, reading = time.monotonic(), False, False, None
        with contextlib.suppress(Exception):
            is_alone = not link.other_publishers()
        try:
            link.send(none, none, kd)
            is_sent = True
            reading = link.read(dt / 4)
            is_in_touch = reading is not None
        except Exception:  # whatever stopped the run may still be wrong
            is_in_touch = is_sent
        if is_in_touch:
            steps_in_touch, heard = steps_in_touch + 1, began
            shown = zip(reading.torque, reading.joint_vel) if reading and is_alone else [(math.nan, 0.0)] * len(kd)
            holding.append([torque + DAMPING_KD * rate for torque, rate in shown])
        elif began - heard > LINK_LOST_S:
            steps_in_touch = 0
            if earlier_signals is None:
                earlier_signals = len(SIGNALS)
                log.add("\aThe link is lost: keep clear. Damping is sent until the robot answers. Ctrl-C gives up.")
            elif set(SIGNALS[earlier_signals:]) - {signal.SIGHUP}:  # a terminal is often lost with the link
                return False
        link.wait_until(began + dt)
    return bool(np.abs(np.mean(holding, 0)).max() < MOST_HOLDING_NM)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("--robot", required=True, choices=MACHINES, help="the one that is connected")
    add("--interface", required=True, help="the network interface that it is on, such as eth0; lo for a simulator")
    add("--simulator", action="store_true", help="it is unitree_mujoco, which has no built-in controller to release")
    add("--machine-type", type=int, metavar="N", help="of the G1 whose model you trained on, if not the built-in one")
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
    heed_signals()
    machine, policy = MACHINES[arguments.robot], Policy(arguments.policy, arguments.robot)
    for doubt in doubts_about(policy.facts):
        say(f"UNSAFE: {doubt}")
    interfaces = [name for _, name in socket.if_nameindex()]
    if arguments.interface not in interfaces:
        raise Refusal(
            f"There is no network interface {arguments.interface!r}. This computer has: {', '.join(interfaces)}."
        )
    if arguments.simulator and arguments.interface != "lo":
        raise Refusal("--simulator leaves a built-in controller running, so it is only for --interface lo.")
    domain = int(arguments.simulator) if arguments.domain is None else arguments.domain
    link = Link(machine, policy, arguments.interface, domain, arguments.simulator)
    check_robot(link, arguments)
    for each in (policy, *(skill.policy for skill in policy.skills)):
        each.step(link.wait_for_robot(), STILL, 0)  # the first step is slow
    supervisor = Supervisor(policy, machine)
    header = {key: policy.facts[key] for key in ("robot", "joint_names", "control_dt")}
    with contextlib.closing(Log(arguments.log, {**header, "gains": supervisor.gains})) as log:
        if arguments.simulator:
            check_nothing_else_commands(link)
        else:
            take_over(link, machine)
        gc.freeze()  # so that no collection has much to look through
        reading = link.wait_for_robot()
        log.add(f"Passive. Start stands it up. The log is {arguments.log}")
        try:
            control(link, supervisor, log, reading, policy.dt, arguments.patience_ms / 1000)
            code = 128 + SIGNALS[0]
        except Fault as fault:
            log.add(f"\aStopping: {fault}.")
            code = 1
        finally:
            is_damped = damp(link, log, policy.dt)
            unknown = "\aStopped, but the motors MAY STILL HOLD A COMMAND. Keep clear, and turn the robot off."
            log.add("Stopped, with the joints damped." if is_damped else unknown)
    return code if is_damped else 1


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    try:
        with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):  # the SDK prints each time-out
            return run(arguments)
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
