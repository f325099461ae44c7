"""A clip: one robot's poses at a fixed rate. The formats are made of it, so it loads torch only on demand."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.model import Robot

if TYPE_CHECKING:
    from legged_amp.robots.kinematics import Kinematics
    from legged_amp.robots.posture import Posture
    from legged_amp.robots.state import RobotState

MAX_FRAMES = 500_000
TRACKS = ("root_pos", "root_quat_wxyz", "joint_pos")
_FPS_RANGE = (5.0, 2000.0)
_QUAT_NORM_TOLERANCE = 0.05
_CONJUGATE = np.array([[1], [-1], [-1], [-1]])
_UNITS = [Rotation.from_quat(unit, scalar_first=True) for unit in np.eye(4)]
_PRODUCT = np.array([(a * b).as_quat(scalar_first=True) for a in _UNITS for b in _UNITS]).T


@dataclass(frozen=True, eq=False)
class Clip:
    """One robot's poses at a fixed rate. It is checked as it is made, so it is finite and of consistent shape.

    ``dataclasses.replace`` gives a changed copy. Of its other members, only ``duration``, in seconds, is public.

    Attributes:
        origin: The file that it was read from, or what made it. Errors name it.
        robot: The robot's name.
        fps: Frames a second.
        joint_names: One for each column of ``joint_pos``.
        root_pos: (T, 3), m, with Z up and the floor at 0.
        root_quat_wxyz: (T, 4).
        joint_pos: (T, J), rad.
        weight: How often training draws it, against other clips.
        notes: Optional entries that travel with it, such as contacts, source and licence.
        label: The style or skill that it shows, such as "trot".
    """

    origin: str
    robot: str
    fps: float
    joint_names: tuple[str, ...]
    root_pos: np.ndarray
    root_quat_wxyz: np.ndarray
    joint_pos: np.ndarray
    weight: float = 1.0
    notes: dict[str, np.ndarray] = field(default_factory=dict)
    label: str | None = None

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

    @property
    def summary(self) -> str:
        return f"{len(self.root_pos)} frames at {self.fps:.5g} a second, {self.duration:.2f} s"

    @property
    def loops(self) -> bool:
        """Whether its file says that the last frame leads back to the first."""
        return bool(np.array_equal(self.notes.get("loops", False), True))

    @property
    def root_turn(self) -> Rotation:
        return Rotation.from_quat(self.root_quat_wxyz, scalar_first=True)

    def model_quat(self, robot: Robot) -> np.ndarray:
        """The root's wxyz as the makers' model has its axes, for other tools."""
        return (self.root_turn * Rotation.from_quat(robot.model_frame, scalar_first=True)).as_quat(scalar_first=True)

    def posture(self, kinematics: "Kinematics") -> "Posture":
        from legged_amp.robots.posture import Posture

        # From the first frame's place, since single precision would blur a clip far from the origin.
        return Posture(self._states(self.root_pos[0] * (1, 1, 0), np.float32), kinematics)

    def states(self) -> "RobotState":
        """Every frame, in double precision, with velocities by central differences."""
        return self._states(np.zeros(3), np.float64)

    def _states(self, origin: np.ndarray, dtype: type) -> "RobotState":
        import torch

        from legged_amp.robots.state import RobotState

        # In numpy, since loading asks this of thousands of short clips, and each of torch's operations starts slowly.
        pos, quat, joints = (np.asarray(t, float) for t in (self.root_pos, self.root_quat_wxyz, self.joint_pos))
        quat = quat / np.sqrt(np.einsum("ij,ij->i", quat, quat))[:, None]
        quat[1:] *= np.where(np.einsum("ij,ij->i", quat[1:], quat[:-1]) < 0, -1, 1).cumprod()[:, None]
        lin_vel, joint_vel = (np.gradient(track, 1 / self.fps, axis=0) for track in (pos, joints))
        parts = [pos - origin, quat, lin_vel, _angular_velocity(quat, self.fps), joints, joint_vel]
        return RobotState(torch.from_numpy(np.concatenate(parts, 1, dtype=dtype)))

    def _error(self, problem: str) -> LeggedAmpError:
        return LeggedAmpError(f"{self.origin}: {problem}")


def cut(clip: Clip, span: tuple[int, int]) -> Clip:
    rows = np.arange(span[0], span[1] + 1)
    notes = {key: value for key, value in notes_at(clip, rows).items() if key != "loops"}
    return replace(clip, notes=notes, **{key: getattr(clip, key)[rows] for key in TRACKS})


def notes_at(clip: Clip, rows: np.ndarray) -> dict[str, np.ndarray]:
    per_frame = (len(clip.root_pos),)
    return {key: value[rows] if value.shape[:1] == per_frame else value for key, value in clip.notes.items()}


def _angular_velocity(quat_wxyz: np.ndarray, fps: float) -> np.ndarray:
    """In each frame's own axes, from the frame before it to the frame after."""
    padded = np.concatenate([quat_wxyz[:1], quat_wxyz, quat_wxyz[-1:]]).T.copy()
    before, now, after = padded[:, :-2], padded[:, 1:-1], padded[:, 2:]
    turn = _product(_product(now * _CONJUGATE, after), _product(before * _CONJUGATE, now))
    half_angle = np.arctan2(np.linalg.norm(turn[1:], axis=0), np.abs(turn[0]))
    velocity = turn[1:] * np.copysign(fps / np.sinc(half_angle / np.pi), turn[0])
    velocity[:, [0, -1]] *= 2  # over one step, not two
    return velocity.T


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of (4, frames) quaternions."""
    return _PRODUCT @ (a[:, None] * b).reshape(16, -1)
