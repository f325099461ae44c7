"""What every reader needs: the file, the robot, the user's flags, and the steps that formats share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.plausibility import MisfitError, OtherBodyError
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import NO_TURN, Robot
from legged_amp.robots.roles import feet_by_leg

UNITREE_LEGS = ("FR", "FL", "RR", "RL")
_CORNERS = {"FL": "front_left", "FR": "front_right", "RL": "hind_left", "RR": "hind_right"}
CLOSE_M = 0.02
WRONG_M = 0.06


class Evidence(str):
    """A remark that gives what was measured in a file. Unlike an assumption, it may go unsaid among many."""


class Reading:
    def __init__(self, file: MotionFile, robot: Robot, flags: ReadSettings) -> None:
        self.file, self.robot, self.flags = file, robot, flags
        self.remarks: list[str] = []
        """What was assumed or decided, for the user to see."""

    def clip(
        self,
        fps: float,
        root_pos: np.ndarray,
        root_quat: np.ndarray,
        quat_order: str | None,
        joint_pos: np.ndarray,
        **others: Any,
    ) -> Clip:
        """``joint_pos`` is in the robot's order. ``quat_order`` is the format's, or None if the file has settled it."""
        if quat_order and (self.flags.quat_order or quat_order) == "xyzw":
            root_quat = np.roll(root_quat, 1, axis=1)
        robot = self.robot
        pos, quat, joints = map(np.array, (root_pos, root_quat, joint_pos))  # views would keep the file alive
        clip = Clip(str(self.file.path), robot.name, fps, robot.joint_names, pos, quat, joints, **others)
        if robot.model_frame != NO_TURN:
            self.remarks.append(f"the model of '{robot.name}' has Y up; the clip's root is turned to X forward, Z up")
            ours = clip.root_turn * Rotation.from_quat(robot.model_frame, scalar_first=True).inv()
            clip.root_quat_wxyz[:] = ours.as_quat(scalar_first=True)
        return clip

    def unstated_fps(self, usual: float) -> float:
        if self.flags.fps is None:
            self.remarks.append(f"assumed {usual:g} frames a second, which the file does not state (--fps sets it)")
        return self.flags.fps or usual

    def stated_fps(self, fps: float) -> float:
        if self.flags.fps and not np.isclose(self.flags.fps, fps, rtol=1e-3):
            self.remarks.append(
                f"the file states {fps:g} frames a second, so --fps is not used (--resample changes it)"
            )
        return fps

    def joints_by_name(self, names: Sequence[str], values: np.ndarray) -> np.ndarray:
        """A variant of the robot with more or fewer joints is read, as long as the legs are all there."""
        given, wanted = [plain_name(name) for name in names], [plain_name(name) for name in self.robot.joint_names]
        if repeated := [
            name for name, plain in zip(names, given, strict=True) if plain in wanted and given.count(plain) > 1
        ]:
            raise self.error(f"the joint '{repeated[0]}' is listed twice. Give each joint one column.")
        in_legs = {joint for foot in self.robot.feet for joint in self.robot.chain(foot.body)}
        missing = {index: self.robot.joint_names[index] for index, name in enumerate(wanted) if name not in given}
        if in_legs & missing.keys():
            raise self.misfit(f"it lacks joints of '{self.robot.name}' ({_some(list(missing.values()))}).")
        if missing:
            self.remarks.append(f"joints that the file lacks are held at 0: {_some(list(missing.values()))}")
        if extra := [name for name, plain in zip(names, given, strict=True) if plain not in wanted]:
            self.remarks.append(f"joints that '{self.robot.name}' lacks are left out: {_some(extra)}")
        zeros = np.zeros(len(values))
        return np.stack([values[:, given.index(name)] if name in given else zeros for name in wanted], 1)

    def joints_in_order(self, order: Sequence[int], values: np.ndarray) -> np.ndarray:
        """``order`` gives, for each column, the robot's joint."""
        if values.shape[1] != len(order):
            raise self.other_body(f"it has {values.shape[1]} joints, and '{self.robot.name}' has {len(order)}.")
        return values[:, np.argsort(order)]

    def unnamed_joints(self, values: np.ndarray) -> np.ndarray:
        """In the order of the makers' model, unless a flag says otherwise."""
        if self.flags.leg_order and len(self.robot.feet) == 4:
            return self.joints_in_order(self.leg_joints(self.flags.leg_order), values)
        if self.flags.joint_order is None:
            flag = "--leg-order" if len(self.robot.feet) == 4 else "--joint-order"
            first = self.robot.joint_names[self.robot.joints_in_model_order[0]]
            self.remarks.append(f"assumed the URDF's joint order, from {first} on ({flag} sets another)")
        return self.joints_in_order(joint_order(self.robot, self.flags.joint_order or "urdf"), values)

    def leg_joints(self, legs: Sequence[str]) -> list[int]:
        if (joints := leg_joints(self.robot, legs)) is None:
            raise self.other_body(f"a clip of four legs of three joints, which '{self.robot.name}' does not have.")
        return joints

    def check_links(self, errors: Mapping[str, float]) -> None:
        """Compare the file's own body positions with our kinematics."""
        if not errors:
            return
        link = max(errors, key=errors.__getitem__)
        finding = f"'{link}' is {errors[link] * 1000:.0f} mm from where the file puts it"
        if np.median(list(errors.values())) > CLOSE_M or errors[link] > 2 * WRONG_M:
            raise self.misfit(f"by the kinematics of '{self.robot.name}', {finding}. Check the order of its joints.")
        if errors[link] > CLOSE_M:
            self.remarks.append(f"{finding}, so it was made with another version of the robot's model")
        else:
            self.remarks.append(
                Evidence(f"our kinematics puts its {len(errors)} bodies within {errors[link] * 1000:.1f} mm")
            )

    def error(self, problem: str) -> LeggedAmpError:
        return LeggedAmpError(f"{self.file.path}: {problem}")

    def misfit(self, problem: str) -> MisfitError:
        return MisfitError(f"{self.file.path}: {problem}")

    def other_body(self, problem: str) -> OtherBodyError:
        return OtherBodyError(f"{self.file.path}: {problem}")


def link_errors(
    robot: Robot, clip: Clip, names: Sequence[str], positions: np.ndarray, in_root_frame: bool = False
) -> dict[str, float]:
    """The median distance of each link that the robot has from its (frames, names, 3) stated positions."""
    rows = slice(None, None, max(1, len(positions) // 200))
    root = () if in_root_frame else (clip.root_pos[rows], clip.root_turn[rows].as_matrix())
    frames = Frames.of(robot, clip.joint_pos[rows], *root)
    return {
        name: float(np.median(np.linalg.norm(frames.link_origin(robot.links[name]) - positions[rows, index], axis=1)))
        for index, name in enumerate(names)
        if name in robot.links
    }


def joint_order(robot: Robot, name: str) -> list[int]:
    """Isaac Sim numbers joints breadth first."""
    order = robot.joints_in_model_order
    return order if name == "urdf" else sorted(order, key=lambda joint: len(robot.chain(robot.joints[joint].body)))


def leg_joints(robot: Robot, legs: Sequence[str]) -> list[int] | None:
    """The joints of the given legs, each from the hip down. None unless the robot has four of three joints."""
    if [len(robot.chain(foot.body)) for foot in robot.feet] != [3] * 4 or len(robot.joints) != 12:
        return None
    return [joint for foot in leg_feet(robot, legs) for joint in robot.chain(robot.feet[foot].body)[::-1]]


def leg_feet(robot: Robot, legs: Sequence[str]) -> list[int]:
    feet = feet_by_leg(robot)
    return [feet[_CORNERS[leg]] for leg in legs]


def plain_name(name: str) -> str:
    return name.strip().lower().removesuffix("_joint")


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
