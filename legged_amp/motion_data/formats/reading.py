"""What every reader needs: the file, the robot, the user's flags, and the steps that formats share."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.configs.catalogue import RATES_BY_SHA256
from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.column_names import find_joint_columns, is_in_degrees, only_numbers_columns
from legged_amp.motion_data.formats.joint_orders import joint_order, leg_joints, likelier_legs, with_legs
from legged_amp.motion_data.frame_rates import assumed_remark, given_over_stated
from legged_amp.motion_data.remarks import Doubt, Evidence
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import NO_TURN, Robot

CLOSE_M = 0.02
WRONG_M = 0.06
_JOINT_NAMES_KEY = r"(joint|dof|motor|actuator)s?_?(names?|list|order|labels)|joints"
_QUAT_ORDER_KEY = r"(root_?)?(quat|quaternion|rot)_?(order|format|convention)"


class MisfitError(LeggedAmpError):
    """The file is whole, but does not suit this robot."""


class OtherBodyError(MisfitError):
    """It has another number of joints or legs."""


class Reading:
    def __init__(self, file: MotionFile, robot: Robot, flags: ReadSettings) -> None:
        self.file, self.robot, self.flags = file, robot, flags
        self.remarks: list[str] = []
        """What was assumed or decided, for the user to see."""
        self.assumes_fps = False
        self._assumed_order: tuple[Sequence[int], str] | None = None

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
        if quat_order and self._quat_order(quat_order) == "xyzw":
            root_quat = np.roll(root_quat, 1, axis=1)
        robot = self.robot
        pos, quat, joints = map(np.array, (root_pos, root_quat, joint_pos))  # views would keep the file alive
        clip = Clip(str(self.file.path), robot.name, fps, robot.joint_names, pos, quat, joints, **others)
        if robot.model_frame != NO_TURN:
            self.remarks.append(f"the model of '{robot.name}' has Y up; the clip's root is turned to X forward, Z up")
            ours = clip.root_turn * Rotation.from_quat(robot.model_frame, scalar_first=True).inv()
            clip.root_quat_wxyz[:] = ours.as_quat(scalar_first=True)
        if self._assumed_order:
            order, remark = self._assumed_order
            # A file's own body positions are checked against the assumed order, and are the better evidence.
            if not self.file.fields.key_like("local_body_pos|body_pos_w") and (
                legs := likelier_legs(clip, robot, order)
            ):
                clip = with_legs(clip, robot, order, legs)
                remark = f"its legs are {' '.join(legs)}, since its feet skate in the usual order (--leg-order sets it)"
            self.remarks.append(remark)
        return clip

    def _quat_order(self, usual: str) -> str:
        key = self.file.fields.key_like(_QUAT_ORDER_KEY)
        if self.flags.quat_order or not key:
            if not self.flags.quat_order:
                self.remarks.append(f"assumed quaternions in the order {usual} (--quat-order sets another)")
            return self.flags.quat_order or usual
        stated = re.sub(r"[\W_]", "", self.file.fields.text(key).lower())
        if stated not in ("xyzw", "wxyz"):
            raise self.error(f"{key} is {stated!r:.40}. Give --quat-order xyzw or wxyz.")
        return stated

    def fps_of(self, fields: Fields) -> float:
        """From a key of the rate, of the step or of the frames' times."""
        if key := fields.key_like("fps") or fields.key_like(r"frame_?rate|frequency"):
            return self.stated_fps(fields.number(key))
        if fields.has("dt"):
            return self.fps_of_times(np.array([0, fields.number("dt")]))
        if key := fields.key_like(r"t|times?|timestamps?"):
            return self.fps_of_times(fields.numbers(key, None, finite=False))
        if self.flags.fps is None:
            raise self.error("fps is missing. Save the file with it, or give --fps.")
        return self.flags.fps

    def fps_of_times(self, seconds: np.ndarray) -> float:
        if len(seconds) > 1 and np.isfinite(seconds).all() and seconds[-1] > seconds[0]:
            step = float(seconds[-1] - seconds[0]) / (len(seconds) - 1)
            uneven = np.flatnonzero(~(np.abs(np.diff(seconds) - step) < step / 2))
            if not uneven.size:
                return self.stated_fps(1 / step)
            problem = f"its time is uneven at frame {uneven[0] + 1}"
        else:
            problem = "its time does not advance"
        if self.flags.fps is None:
            raise self.error(f"{problem}. Resample it to one rate, or give --fps if only its clock is wrong.")
        self.remarks.append(Doubt(f"{problem}, and it is read at the {self.flags.fps:g} frames a second of --fps"))
        return self.flags.fps

    def stated_fps(self, stated: float) -> float:
        fps, remarks = given_over_stated(self.flags.fps, stated)
        self.remarks += remarks
        return fps

    def unstated_fps(self, usual: float) -> float:
        if known := RATES_BY_SHA256.get(hashlib.sha256(self.file.data).hexdigest()):
            self.remarks.append(f"a file of the catalogue, which has it at {known:g} frames a second")
            return self.stated_fps(known)
        if self.flags.fps is None:
            self.assumes_fps = True
            self.remarks.append(assumed_remark(usual))
        return self.flags.fps or usual

    def stated_joint_names(self, fields: Fields | None = None) -> list[str]:
        fields = fields or self.file.fields
        key = fields.key_like(_JOINT_NAMES_KEY, is_text=True)
        return fields.names(key) if key else []

    def joints(self, values: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """By the file's names. If it has none, or a flag overrules ones that match nothing, by order."""
        robot, found = self.robot, find_joint_columns(tuple(names), self.robot.joint_names)
        if len(names) > len(found) == values.shape[1]:  # a list of names may hold more, such as the floating base
            return self.joints(values, [names[min(columns)] for columns in sorted(found.values())])
        is_ordered = self.flags.joint_order or (self.flags.leg_order and len(robot.feet) == 4)
        is_whole = len(found) == len(robot.joints)
        if not found and only_numbers_columns(names):
            return self._unnamed_joints(_in_radians(values, names)[:, _by_number(names, values.shape[1])])
        if not is_whole and values.shape[1] == len(robot.joints):
            if is_ordered:
                self.remarks.append(f"its names are not all those of '{robot.name}', so the flag's order is used")
                return self._unnamed_joints(_in_radians(values, names))
            unknown = [name for column, name in enumerate(names) if [column] not in found.values()]
            lacking = [name for joint, name in enumerate(robot.joint_names) if joint not in found]
            flag = "--leg-order, such as FR FL RR RL" if len(robot.feet) == 4 else "--joint-order urdf or isaac"
            raise self.misfit(
                f"it names joints that cannot be matched ({_some(unknown) or 'too few'}) to those of '{robot.name}' "
                f"({_some(lacking)}). Name them as the URDF does, or give their order with {flag}."
            )
        return self.joints_by_name(names, values)

    def joints_by_name(self, names: Sequence[str], values: np.ndarray) -> np.ndarray:
        """A variant of the robot with more or fewer joints is read, as long as the legs are all there."""
        robot, found = self.robot, find_joint_columns(tuple(names), self.robot.joint_names)
        if len(names) != values.shape[1]:
            raise self.error(f"it names {len(names)} joints, and has {values.shape[1]} columns of them. Give each one.")
        for joint, columns in found.items():
            if len(columns) > 1:
                given = _some([names[column] for column in columns])
                raise self.error(f"the joint '{robot.joint_names[joint]}' is listed twice ({given}). Keep one column.")
        in_legs = {joint for foot in robot.feet for joint in robot.chain(foot.body)}
        missing = {joint: name for joint, name in enumerate(robot.joint_names) if joint not in found}
        if in_legs & missing.keys():
            problem = f"it lacks joints of '{robot.name}' ({_some(list(missing.values()))})."
            raise self.misfit(problem) if found else self.other_body(problem)
        if missing:
            self.remarks.append(f"joints that the file lacks are held at 0: {_some(list(missing.values()))}")
        if extra := [name for column, name in enumerate(names) if [column] not in found.values()]:
            self.remarks.append(f"joints that '{robot.name}' lacks are left out: {_some(extra)}")
        joint_pos = np.zeros((len(values), len(robot.joints)))
        joint_pos[:, list(found)] = _in_radians(values, names)[:, [column for (column,) in found.values()]]
        return joint_pos

    def joints_in_order(self, order: Sequence[int], values: np.ndarray) -> np.ndarray:
        """``order`` gives, for each column, the robot's joint."""
        if values.shape[1] != len(order):
            raise self.other_body(f"it has {values.shape[1]} joints, and '{self.robot.name}' has {len(order)}.")
        return values[:, np.argsort(order)]

    def _unnamed_joints(self, values: np.ndarray) -> np.ndarray:
        """In the order of the makers' model, unless a flag says otherwise."""
        if self.flags.leg_order and len(self.robot.feet) == 4:
            return self.joints_in_order(self.leg_joints(self.flags.leg_order), values)
        order = joint_order(self.robot, self.flags.joint_order or "urdf")
        if self.flags.joint_order is None:
            flag = "--leg-order" if len(self.robot.feet) == 4 else "--joint-order"
            first = self.robot.joint_names[order[0]]
            self.assume_order(order, f"assumed the URDF's joint order, from {first} on ({flag} sets another)")
        return self.joints_in_order(order, values)

    def assume_order(self, order: Sequence[int], remark: str) -> None:
        """``clip`` then takes a quadruped's legs in another order, if the motion speaks for one."""
        self._assumed_order = order, remark

    def leg_joints(self, legs: Sequence[str]) -> list[int]:
        if (joints := leg_joints(self.robot, legs)) is None:
            raise self.other_body(f"a clip of four legs of three joints, which '{self.robot.name}' does not have.")
        return joints

    def shifted_to_floor(self, clip: Clip) -> Clip:
        """By one height for all frames. Even a runner has a foot down for a quarter of the time."""
        from legged_amp.robots.kinematics import kinematics_of

        floor = float(np.quantile(clip.posture(kinematics_of(self.robot)).sole_heights.amin(-1).numpy(), 0.25))
        if abs(floor) < CLOSE_M:
            return clip
        self.remarks.append(f"its heights do not count from the floor, and are shifted by {-floor:+.2f} m to meet it")
        return replace(clip, root_pos=clip.root_pos - (0, 0, floor))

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


def _in_radians(values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    in_degrees = list(map(is_in_degrees, names))
    return (
        np.where(in_degrees, np.radians(values), values)
        if any(in_degrees) and len(names) == values.shape[1]
        else values
    )


def _by_number(names: Sequence[str], count: int) -> list[int]:
    """A program that sorts its columns puts j10 before j2."""
    numbers = [[int(digits) for digits in re.findall(r"\d{1,9}", name)] for name in names]
    return sorted(range(count), key=numbers.__getitem__) if len(numbers) == count else list(range(count))


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
