"""Which bodies touch the ground, by kinematics alone."""

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.feet import extremes
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import BodyPoints
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

CONTACT_HEIGHT_M = 0.005
_PART_OF_A_FOOT = 2.0  # radii from a foot's sphere


class GroundTouch:
    """Each collider is taken as spheres at its ends or corners. With ``most``, only so many that lie far apart."""

    def __init__(self, robot: Robot, device: torch.device, most: int | None = None) -> None:
        spheres = [
            (body, (x, y, z), radius)
            for body, collider in robot.colliders
            for x, y, z, radius in extremes(collider.rounded())
            if not _is_in_a_foot(robot, body, np.array([x, y, z]))
        ] or [(0, (0.0, 0.0, 0.0), -np.inf)]
        if most:
            pose = Frames.at_default(robot)
            places = np.array([pose.point(body, pos)[0] for body, pos, _ in spheres])
            spheres = [spheres[index] for index in _far_apart(places, most)]
        self._points = BodyPoints(robot, [(body, pos) for body, pos, _ in spheres], device, torch.float32)
        self._radii = torch.tensor([radius for *_, radius in spheres], dtype=torch.float32, device=device)
        self._owners = torch.eye(len(robot.bodies))[[body for body, *_ in spheres]].to(device)

    def __call__(self, posture: Posture) -> Tensor:
        """(robots, bodies), bool."""
        return (self.heights(posture) < 0).float() @ self._owners > 0

    def lowest(self, posture: Posture) -> Tensor:
        """(robots,): the height of the lowest collider or sole."""
        return torch.cat([self.heights(posture), posture.sole_heights], 1).amin(1)

    def heights(self, posture: Posture) -> Tensor:
        """(robots, spheres): of each one's lowest point."""
        state, points = posture.state, self._points(posture.state.joint_pos)
        heights = state.root_pos_w[:, 2:] - (points * posture.gravity_b[:, None]).sum(-1) - self._radii
        if posture.ground is None:
            return heights
        points = state.root_pos_w[:, None] + rotations.rotate(state.root_quat_w[:, None], points)
        return heights - posture.ground(points[..., :2])


def _far_apart(places: np.ndarray, count: int) -> list[int]:
    """Each is the furthest from those before it."""
    distances, chosen = np.linalg.norm(places[:, None] - places, axis=-1), [int(places[:, 2].argmax())]
    while len(chosen) < count:
        chosen.append(int(distances[chosen].min(0).argmax()))
    return chosen


def _is_in_a_foot(robot: Robot, body: int, pos: np.ndarray) -> bool:
    """A flat foot is all of its body."""
    return any(
        foot.body == body and (foot.corners or np.linalg.norm(pos - foot.pos) < _PART_OF_A_FOOT * foot.radius)
        for foot in robot.feet
    )
