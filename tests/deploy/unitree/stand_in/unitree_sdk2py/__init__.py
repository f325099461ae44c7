"""A stand-in for the SDK, with a simulated robot behind it and a clock that runs only while the script sleeps."""

import atexit
import contextlib
import math
import os
import signal
import sys
import time
import zlib
from types import ModuleType, SimpleNamespace

import mujoco
import numpy as np
from scenario import Scenario

SLOTS = {"unitree_go": 20, "unitree_hg": 35}
TOPICS = {"rt/lowstate": "LowState_", "rt/lowcmd": "LowCmd_", "rt/lf/bmsstate": "BmsState_"}
TOPICS.update({"rt/utlidar/height_map_array": "HeightMap_", "rt/utlidar/robot_pose": "PoseStamped_"})
MAP_HZ, CELLS, CELL_M, ODOMETRY_OFF_M = 16, 128, 0.06, (3.0, -2.0, 0.4)
LYING_DOWN_S, STANDING_LEG = 3.0, (0.0, 0.7, -1.4)


class Robot:
    """Physics starts with the first command. Until then, a Go2 whose built-in controller runs only says it stands."""

    def __init__(self):
        self.scenario = scenario = Scenario()
        self.family, self.machine = scenario.settings["family"], scenario.settings.get("machine", 5)
        self.model = mujoco.MjModel.from_xml_path(str(scenario.folder / "robot.xml"))
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:] = scenario.settings["qpos"]
        mujoco.mj_forward(self.model, self.data)
        self.motors = motors = scenario.settings["motors"]
        self.slots = [slot for slot, name in enumerate(motors) if name]
        joints = [self.model.joint(motors[slot]) for slot in self.slots]
        self.angles, self.rates = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints]).T
        self.limits = self.model.jnt_actfrcrange[[joint.id for joint in joints], 1]
        self.clock, self.began, self.command, self.calls, self.rejected = 0.0, None, None, [], 0
        self.built_in, self.latest, self.overheard = scenario.settings.get("built_in", "normal"), None, 0
        self.map = None
        self.lies_from = math.inf if self.built_in and self.family == "unitree_go" else 0.0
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
            scenario.lay_down(data, new)
            scenario.hold_in_harness(self.model, data)
            q, kp, kd = self.gains
            torque = kp * (q - data.qpos[self.angles]) - kd * data.qvel[self.rates]
            data.qfrc_applied[self.rates] = torque.clip(-self.limits, self.limits)
            mujoco.mj_step(self.model, data)
            if round(data.time / self.model.opt.timestep) % 10 == 0:
                scenario.note(data.time, data, self.command)
        if self.clock > 90:
            sys.exit("The script has not ended after 90 s.")

    def called(self, name):
        """As in the real one, a KeyboardInterrupt inside a call is lost."""
        self.calls.append(name)
        if self.scenario.settings.get("ctrl_c_in") == name:
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)

    def LowState_(self):
        now, data, is_go2 = self.scenario.now, self.data, self.family == "unitree_go"
        if now.get("error"):
            raise RuntimeError("a fault in the SDK")
        angles = STANDING_LEG * 4 if self.clock < self.lies_from else data.qpos[self.angles].tolist()
        rates = data.qvel[self.rates] + float(now.get("rate_error", 0))
        motors = [self._motor(0.0, 0.0, 0.0, casing=now.get("spare_motors", 0), winding=0)] * SLOTS[self.family]
        for slot, *values in zip(self.slots, angles, rates.tolist(), data.qfrc_applied[self.rates].tolist()):
            motors[slot] = self._motor(*values, **now.get("motors", {}).get(self.motors[slot], {}))
        imu = SimpleNamespace(quaternion=data.qpos[3:7].tolist(), gyroscope=data.qvel[3:6].tolist())
        battery = {"bms_state": self.BmsState_(), "power_v": now.get("volts", 30.0)}
        own = battery if is_go2 else {"mode_machine": self.machine}
        state = SimpleNamespace(motor_state=motors, imu_state=imu, wireless_remote=self.scenario.remote(), **own)
        state.crc = checksum(state) + now.get("garbled", 0)
        return state

    def _motor(self, q, dq, tau_est, casing=35, winding=45, fault=0):
        if self.family == "unitree_go":
            return SimpleNamespace(q=q, dq=dq, tau_est=tau_est, temperature=casing, reserve=[fault, 600])
        return SimpleNamespace(q=q, dq=dq, tau_est=tau_est, temperature=[casing, winding], motorstate=fault)

    def BmsState_(self):
        charge = self.scenario.now.get("charge", 80)
        return None if charge is None else SimpleNamespace(soc=charge)

    def HeightMap_(self):
        """Of the world's boxes, in a frame that is not the world's. A lidar that hangs repeats its last map."""
        stamp = math.floor(self.clock * MAP_HZ) / MAP_HZ
        if self.scenario.now.get("map_hangs") or stamp == getattr(self.map, "stamp", None):
            return self.map if self.scenario.now.get("map_hangs") else None
        origin = CELL_M * ((self.data.qpos[:2] / CELL_M).round() - CELLS // 2) + 0.013
        x, y = np.meshgrid(*(start + CELL_M * np.arange(CELLS) for start in origin))
        heights = np.zeros((CELLS, CELLS))
        for geom in np.flatnonzero((self.model.geom_bodyid == 0) & (self.model.geom_size[:, 0] > 0)):
            pos, size = self.model.geom_pos[geom], self.model.geom_size[geom]
            is_over = (abs(x - pos[0]) <= size[0]) & (abs(y - pos[1]) <= size[1])
            heights = np.maximum(heights, is_over * (pos[2] + size[2]))
        heights = np.where(np.random.default_rng(0).random(heights.shape) < 0.1, 1e9, heights + ODOMETRY_OFF_M[2])
        grid = {"resolution": CELL_M, "width": CELLS, "height": CELLS, "data": heights.ravel().tolist()}
        self.map = SimpleNamespace(stamp=stamp, frame_id="odom", origin=(origin + ODOMETRY_OFF_M[:2]).tolist(), **grid)
        return self.map

    def PoseStamped_(self):
        position = SimpleNamespace(**dict(zip("xyz", self.data.qpos[:3] + ODOMETRY_OFF_M)))
        pose = SimpleNamespace(position=position, orientation=SimpleNamespace(**dict(zip("wxyz", self.data.qpos[3:7]))))
        stamp = SimpleNamespace(sec=int(self.clock), nanosec=int(self.clock % 1 * 1e9))
        return SimpleNamespace(header=SimpleNamespace(stamp=stamp), pose=pose)

    def LowCmd_(self):
        """The latest, of whoever sent one. The built-in controller is a publisher too."""
        others = ["built in"] * bool(self.built_in) + ["rival"] * bool(self.scenario.now.get("rival"))
        own, self.latest, self.overheard = self.latest, None, self.overheard + 1
        if not others:
            return own
        info = SimpleNamespace(publication_handle=others[self.overheard % len(others)])
        return SimpleNamespace(motor_cmd=[], crc=self.overheard, sample_info=info)

    def receive(self, command):
        """As the real one, it ignores a command with anything wrong, and holds the last that it took."""
        motors = [SimpleNamespace(kp=motor.kp, kd=motor.kd) for motor in command.motor_cmd]
        self.latest = SimpleNamespace(motor_cmd=motors, crc=command.crc)
        if self.scenario.now.get("unplugged") or self.scenario.now.get("deaf"):
            return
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
        self.command, self.gains = self.latest, gains
        self.began = self.clock if self.began is None else self.began


def checksum(message):
    if hasattr(message, "motor_state"):
        return zlib.crc32(np.array([motor.q for motor in message.motor_state]))
    return zlib.crc32(np.array([[*vars(motor).values()] for motor in message.motor_cmd], float))


def blank_command(family):
    motors = [SimpleNamespace(mode=0, q=0.0, dq=0.0, tau=0.0, kp=0.0, kd=0.0) for _ in range(SLOTS[family])]
    own = {"head": [0, 0], "level_flag": 0} if family == "unitree_go" else {"mode_pr": 0, "mode_machine": 0}
    return SimpleNamespace(motor_cmd=motors, crc=0, **own)


def initialize(domain=0, interface=None):
    global robot
    robot = Robot()
    robot.called(f"domain {domain} on {interface}")


class Channel:
    def __init__(self, topic, kind):
        self._kind, self._matches = TOPICS[topic], kind in ((robot.family, TOPICS[topic]), ("any", TOPICS[topic]))

    def Init(self):
        self._is_open = True

    def Read(self, timeout):
        assert timeout > 0, "the real one would wait for ever"
        is_cut_off = robot.scenario.now.get("unplugged") and self._kind != "LowCmd_"
        message = getattr(robot, self._kind)() if self._is_open and self._matches and not is_cut_off else None
        if message is None:
            print("a time-out, of which the SDK prints each")
            robot.sleep(timeout)
        return message

    def Write(self, command):
        if self._is_open and self._matches and not robot.scenario.now.get("unwritable"):
            robot.receive(command)
            return True
        return False


class Client:
    def SetTimeout(self, seconds):
        pass

    def Init(self):
        pass

    def CheckMode(self):
        robot.called("check")
        return (3104, None) if robot.built_in is None else (0, {"name": robot.built_in})

    def ReleaseMode(self):
        robot.called("release" if robot.clock >= robot.lies_from else "drop")
        robot.built_in = ""

    def StandDown(self):
        robot.called("stand down")
        if not robot.scenario.settings.get("stays_up"):
            robot.lies_from = robot.clock + LYING_DOWN_S


for name, members in {
    "core.channel": {"ChannelFactoryInitialize": initialize, "ChannelSubscriber": Channel, "ChannelPublisher": Channel},
    "idl.default": {f"{family}_msg_dds__LowCmd_": lambda family=family: blank_command(family) for family in SLOTS},
    **{f"idl.{family}.msg.dds_": {kind: (family, kind) for kind in TOPICS.values()} for family in SLOTS},
    "idl.geometry_msgs.msg.dds_": {"PoseStamped_": ("any", "PoseStamped_")},
    "utils.crc": {"CRC": lambda: SimpleNamespace(Crc=checksum)},
    "comm.motion_switcher.motion_switcher_client": {"MotionSwitcherClient": Client},
    "go2.sport.sport_client": {"SportClient": Client},
}.items():
    path = [__name__, *name.split(".")]
    for depth in range(2, len(path) + 1):
        module = sys.modules.setdefault(".".join(path[:depth]), ModuleType(".".join(path[:depth])))
    vars(module).update(members)
