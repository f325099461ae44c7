"""A clip: one robot's poses at a fixed rate."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

log = logging.getLogger(__name__)

MAX_FRAMES = 500_000
_FPS_RANGE = (5.0, 2000.0)
_QUAT_NORM_TOLERANCE = 0.05
_JOINT_LIMIT_SLACK_RAD = 0.35


@dataclass(frozen=True, eq=False)
class Clip:
    """Checked as it is made, so that a clip that exists is finite and of consistent shape."""

    origin: str
    """The file that it was read from, or what made it. Errors name it."""
    robot: str
    fps: float
    joint_names: tuple[str, ...]
    root_pos: np.ndarray
    root_quat_wxyz: np.ndarray
    joint_pos: np.ndarray
    weight: float = 1.0
    notes: dict[str, np.ndarray] = field(default_factory=dict)
    """Optional entries that travel with it, such as contacts, source and licence."""

    def __post_init__(self) -> None:
        if not _FPS_RANGE[0] <= self.fps <= _FPS_RANGE[1]:
            raise self._error(f"{self.fps:g} frames a second is outside 5 to 2000. Check the frame rate and its unit.")
        if not 0 <= self.weight < np.inf:
            raise self._error(f"the weight is {self.weight}. Give a number of 0 or more.")
        frames = len(self.root_pos) if self.root_pos.ndim else 0
        for name, width in (("root_pos", 3), ("root_quat_wxyz", 4), ("joint_pos", len(self.joint_names))):
            values = getattr(self, name)
            if values.shape != (frames, width):
                raise self._error(f"{name} has shape {values.shape}, not {(frames, width)}. Save one row a frame.")
            bad = np.flatnonzero(~(np.abs(values) < 1e6).all(1))
            if bad.size:
                raise self._error(
                    f"{name} is NaN, infinite or huge in frame {bad[0]} (counting from 0; {bad.size} in all). "
                    "Repair or cut those frames."
                )
        if not 2 <= frames <= MAX_FRAMES:
            raise self._error(f"it has {frames:,} frame(s). Use a clip of 2 to {MAX_FRAMES:,}.")
        norms = np.linalg.norm(self.root_quat_wxyz, axis=1)
        bad = np.flatnonzero(np.abs(norms - 1) > _QUAT_NORM_TOLERANCE)
        if bad.size:
            raise self._error(
                f"the root quaternion of frame {bad[0]} has length {norms[bad[0]]:.3g}, not 1. Check the columns."
            )

    @property
    def duration(self) -> float:
        return (len(self.root_pos) - 1) / self.fps

    def states(self) -> RobotState:
        """Every frame, in double precision, with velocities by central differences."""
        pos, quat, joints = (
            torch.tensor(values, dtype=torch.float64) for values in (self.root_pos, self.root_quat_wxyz, self.joint_pos)
        )
        quat = rotations.without_sign_flips(quat / quat.norm(dim=-1, keepdim=True))
        index = torch.arange(len(pos))
        before, after = (index - 1).clamp(min=0), (index + 1).clamp(max=len(pos) - 1)
        seconds = (after - before).double()[:, None] / self.fps
        turn_w = rotations.to_rotation_vector(rotations.multiply(quat[after], rotations.conjugate(quat[before])))
        return RobotState.of(
            pos,
            quat,
            (pos[after] - pos[before]) / seconds,
            rotations.rotate_inverse(quat, turn_w / seconds),
            joints,
            (joints[after] - joints[before]) / seconds,
        )

    def for_robot(self, kinematics: Kinematics) -> "Clip":
        """The clip with its joints in the robot's order, or an error if that robot cannot have made it."""
        robot = kinematics.robot
        if self.robot != robot.name:
            raise self._error(
                f"it is a clip of the robot '{self.robot}', not of '{robot.name}'. Use clips made for '{robot.name}'."
            )
        if sorted(self.joint_names) != sorted(robot.joint_names):
            odd = sorted(set(self.joint_names) ^ set(robot.joint_names)) or ["a name is repeated"]
            raise self._error(
                f"its joints are not those of '{robot.name}' ({', '.join(odd[:6])}). Name them as the URDF does."
            )
        order = [self.joint_names.index(name) for name in robot.joint_names]
        clip = replace(self, joint_names=robot.joint_names, joint_pos=self.joint_pos[:, order])
        clip._check_plausible(kinematics)
        return clip

    def _check_plausible(self, kinematics: Kinematics) -> None:
        """Catch wrong units, axes and orders. Medians let a real clip's glitches and stunts through."""
        for joint, angle in zip(kinematics.robot.joints, np.median(self.joint_pos, axis=0), strict=True):
            if not joint.lower - _JOINT_LIMIT_SLACK_RAD <= angle <= joint.upper + _JOINT_LIMIT_SLACK_RAD:
                raise self._error(
                    f"'{joint.name}' stays near {angle:.2f}, and its range is {joint.lower:.2f} to {joint.upper:.2f}. "
                    "Check that the angles are radians, in the stated order, and for this robot."
                )
        posture = Posture(RobotState(self.states().packed.float()), kinematics)
        if posture.gravity_b[:, 2].median() > 0:
            raise self._error("the robot is mostly upside down. Check the quaternion order, and that Z is up.")
        floor = float(posture.sole_heights.amin(-1).median())
        if not -0.5 <= floor / kinematics.standing_height <= 3:
            raise self._error(
                f"the lowest foot stays near z = {floor:.2f} m. Check that positions are metres with Z up and the "
                "floor at 0, the quaternion order, and that the clip is for this robot."
            )
        if abs(floor) > kinematics.standing_height / 6:
            log.warning("%s: the lowest foot stays near z = %.2f m. Move the clip onto the floor.", self.origin, floor)
        # An upright robot's xyzw, read as wxyz, is a half turn. The planted feet then run ahead of the body.
        travel = posture.state.lin_vel_w[1:, :2]
        feet_velocity = kinematics.feet_w(posture.state)[..., :2].diff(dim=0) * self.fps
        planted = feet_velocity[torch.arange(len(travel)), posture.sole_heights[1:].argmin(-1)]
        overtakes = (planted * travel).sum(-1) > 1.5 * travel.square().sum(-1)
        moves = travel.norm(dim=-1) > kinematics.standing_height / 2
        if (overtakes & moves).sum() > 0.7 * max(moves.sum().item(), len(moves) / 5):
            raise self._error(
                "the planted feet slide forward faster than the body moves. Check the quaternion order (wxyz), "
                "that X is forward, and the joints' signs."
            )

    def _error(self, problem: str) -> LeggedAmpError:
        return LeggedAmpError(f"{self.origin}: {problem}")
