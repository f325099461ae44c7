"""What a video or the viewer shows, frame by frame. The drawing process imports this, so it needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from legged_amp.robots.frames import Frames, as_matrix
from legged_amp.robots.model import Robot
from legged_amp.sim.terrain.tiles import Tile

FPS = 25
FIELD_OF_VIEW_DEGREES = 30
_CAMERA_SMOOTHING_S = 0.5
_CAMERA_BEARING, _CAMERA_ELEVATION = np.radians(-55), np.radians(14)  # ahead and to the right, a little above
_BEARING_UPHILL, _BEARING_DOWNHILL = np.radians(-112), np.radians(-68)  # facing the risers, which then hide no foot


@dataclass(frozen=True)
class Take:
    robot: Robot
    size: float
    """About the robot's greatest extent, m."""
    poses: np.ndarray
    """A row a frame: root position, wxyz, joint angles."""
    captions: list[tuple[str, ...]]
    ghost: np.ndarray | None = None
    """Poses too."""
    skeleton: np.ndarray | None = None
    """(frames, bones, 2, 3): the ends of a retargeted clip's source."""
    moments: Sequence[str] = ()
    """What each frame is called: its number in the file, or its time in a performance."""
    tile: Tile | None = None
    seen: np.ndarray | None = None
    """(frames, points, 3): where the policy sees the ground."""

    def cameras(self) -> tuple[np.ndarray, np.ndarray]:
        """For each frame, the point that the camera looks at, and the way from there to the camera."""
        has_company = self.ghost is not None or self.skeleton is not None
        heading = smooth_heading(self.poses)
        target = smoothed(self.poses[:, :3]) + has_company * beside(heading, self.size) / 2
        target[:, 2] -= 0.04 * self.size
        on_terrain = _BEARING_UPHILL if self.poses[-1, 2] > self.poses[0, 2] else _BEARING_DOWNHILL
        bearing = heading + (on_terrain if self.tile else _CAMERA_BEARING)
        away = np.stack([np.cos(bearing), np.sin(bearing), np.full_like(bearing, np.tan(_CAMERA_ELEVATION))], 1)
        return target, 2.9 * self.size * away


def frames_of(robot: Robot, poses: np.ndarray) -> Frames:
    return Frames.of(robot, poses[:, 7:], poses[:, :3], as_matrix(poses[:, 3:7]))


def smoothed(values: np.ndarray) -> np.ndarray:
    """Continued in a straight line past both ends, so that a walk is not left behind there."""
    sigma = _CAMERA_SMOOTHING_S * FPS
    margin = round(4 * sigma)
    padded = np.pad(values, [(margin, margin)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]


def averaged(twists: np.ndarray) -> np.ndarray:
    """Over about a stride, also at the ends, where ``smoothed`` would leave the sway in."""
    return gaussian_filter1d(twists, _CAMERA_SMOOTHING_S * FPS, axis=0)


def smooth_heading(poses: np.ndarray) -> np.ndarray:
    forward = as_matrix(poses[:, 3:7])[:, :, 0]
    return smoothed(np.unwrap(np.arctan2(forward[:, 1], forward[:, 0])))


def beside(heading: np.ndarray, size: float) -> np.ndarray:
    """To the robot's left and a little ahead, where the camera sees both whole."""
    ahead, left, cos, sin = 0.45 * size, 0.8 * size, np.cos(heading), np.sin(heading)
    return np.stack([ahead * cos - left * sin, ahead * sin + left * cos, 0 * cos], -1)


def size_of(robot: Robot) -> float:
    pose = Frames.at_default(robot)
    points = np.concatenate([pose.origins[0], *(pose.point(foot.body, foot.pos) for foot in robot.feet)])
    return float(np.ptp(points, axis=0).max() * (1.25 if len(robot.feet) == 2 else 1.7))
