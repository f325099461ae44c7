"""A stand-in for the SDK, with a simulated robot behind it and a clock that runs only while the script sleeps."""

import atexit
import os
import sys
import time
import zlib
from copy import deepcopy
from types import ModuleType, SimpleNamespace

import mujoco
import numpy as np
from scenario import Scenario

SLOTS = {"unitree_go": 20, "unitree_hg": 35}


class Robot:
    def __init__(self):
        self.scenario = scenario = Scenario()
        self.family, self.machine = scenario.settings["family"], scenario.settings.get("machine", 5)
        self.model = mujoco.MjModel.from_xml_path(str(scenario.folder / "robot.xml"))
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:] = scenario.settings["qpos"]
        mujoco.mj_forward(self.model, self.data)
        motors = scenario.settings["motors"]
        self.slots = [slot for slot, name in enumerate(motors) if name]
        joints = [self.model.joint(motors[slot]) for slot in self.slots]
        self.angles, self.rates = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints]).T
        self.limits = self.model.jnt_actfrcrange[[joint.id for joint in joints], 1]
        self.clock, self.began, self.command, self.calls, self.rejected = 0.0, None, None, [], 0
        self.built_in = scenario.settings.get("built_in", "normal")
        time.monotonic, time.sleep = lambda: self.clock, self.sleep
        atexit.register(lambda: scenario.save(calls=self.calls, rejected=self.rejected))

    def sleep(self, seconds):
        self.clock += seconds
        data, scenario = self.data, self.scenario
        while self.command and data.time < self.clock - self.began - 1e-9:
            new = scenario.advance(data.time, os.getpid())
            self.clock += new.get("stall", 0)
            if "roll" in new:
                data.qpos[2:7] = 0.5, np.cos(new["roll"] / 2), np.sin(new["roll"] / 2), 0, 0
            scenario.hold_in_harness(data)
            q, kp, kd = self.gains
            torque = kp * (q - data.qpos[self.angles]) - kd * data.qvel[self.rates]
            data.qfrc_applied[self.rates] = torque.clip(-self.limits, self.limits)
            mujoco.mj_step(self.model, data)
            if round(data.time / self.model.opt.timestep) % 10 == 0:
                scenario.note(data.time, data, self.command)

    def state(self):
        now, data = self.scenario.now, self.data
        if now.get("error"):
            raise RuntimeError("a fault in the SDK")
        motors = [SimpleNamespace(q=0.0, dq=0.0, tau_est=0.0) for _ in range(SLOTS[self.family])]
        for slot, angle, rate in zip(self.slots, self.angles, self.rates):
            motors[slot].q, motors[slot].dq = data.qpos[angle], data.qvel[rate] + float(now.get("rate_error", 0))
        imu = SimpleNamespace(quaternion=list(data.qpos[3:7]), gyroscope=list(data.qvel[3:6]))
        extra = {"mode_machine": self.machine} if self.family == "unitree_hg" else {}
        return SimpleNamespace(motor_state=motors, imu_state=imu, wireless_remote=self.scenario.remote(), **extra)

    def receive(self, command):
        """As the real one, it ignores a command with anything wrong."""
        if self.family == "unitree_go":
            is_addressed = (list(command.head), command.level_flag) == ([0xFE, 0xEF], 0xFF)
        else:
            is_addressed = (command.mode_machine, command.mode_pr) == (self.machine, 0)
        is_enabled = [slot for slot, motor in enumerate(command.motor_cmd) if motor.mode == 1] == self.slots
        gains = np.array([(motor.q, motor.kp, motor.kd) for motor in command.motor_cmd])[self.slots].T
        if (
            self.built_in
            or not (is_addressed and is_enabled and command.crc == checksum(command))
            or not np.isfinite(gains).all()
        ):
            self.rejected += 1
            return
        self.command, self.gains = deepcopy(command), gains
        self.began = self.clock if self.began is None else self.began


def checksum(command):
    return zlib.crc32(repr(dict(vars(command), crc=0)).encode())


def blank_command(family):
    motors = [SimpleNamespace(mode=0, q=0.0, dq=0.0, tau=0.0, kp=0.0, kd=0.0) for _ in range(SLOTS[family])]
    own = {"head": [0, 0], "level_flag": 0} if family == "unitree_go" else {"mode_pr": 0, "mode_machine": 0}
    return SimpleNamespace(motor_cmd=motors, crc=0, **own)


def initialize(domain=0, interface=None):
    global robot
    robot = Robot()
    robot.calls.append(f"domain {domain} on {interface}")


class Channel:
    def __init__(self, topic, kind):
        self._matches = kind == (robot.family, {"rt/lowstate": "LowState_", "rt/lowcmd": "LowCmd_"}[topic])

    def Init(self):
        self._is_open = True

    def Read(self, timeout):
        if self._is_open and self._matches and not robot.scenario.now.get("silence"):
            return robot.state()
        robot.sleep(timeout)
        return None

    def Write(self, command):
        if self._is_open and self._matches:
            robot.receive(command)
        return True


class Client:
    def SetTimeout(self, seconds):
        pass

    def Init(self):
        pass

    def CheckMode(self):
        return (3104, None) if robot.built_in is None else (0, {"name": robot.built_in})

    def ReleaseMode(self):
        robot.calls.append("release")
        robot.built_in = ""

    def StandDown(self):
        robot.calls.append("stand down")


for name, members in {
    "core.channel": {"ChannelFactoryInitialize": initialize, "ChannelSubscriber": Channel, "ChannelPublisher": Channel},
    "idl.default": {f"{family}_msg_dds__LowCmd_": lambda family=family: blank_command(family) for family in SLOTS},
    **{f"idl.{family}.msg.dds_": {kind: (family, kind) for kind in ("LowState_", "LowCmd_")} for family in SLOTS},
    "utils.crc": {"CRC": lambda: SimpleNamespace(Crc=checksum)},
    "comm.motion_switcher.motion_switcher_client": {"MotionSwitcherClient": Client},
    "go2.sport.sport_client": {"SportClient": Client},
}.items():
    path = [__name__, *name.split(".")]
    for depth in range(2, len(path) + 1):
        module = sys.modules.setdefault(".".join(path[:depth]), ModuleType(".".join(path[:depth])))
    vars(module).update(members)
