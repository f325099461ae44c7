"""The robot as the retargeting sees it."""

import numpy as np

from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import NO_TURN, Link, Robot
from legged_amp.robots.roles import ARM_PARTS, SIDES, feet_by_leg, find_roles


class Anatomy:
    """The robot's points that play roles, and where they are when it stands."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.feet, self.roles = robot, feet_by_leg(robot), find_roles(robot)
        self.is_biped = len(self.feet) == 2
        self.end = "ankle" if self.is_biped else "foot"
        if not self.is_biped:
            for leg, index in self.feet.items():
                self.roles[f"{leg}_foot"] = Link(body=robot.feet[index].body, pos=robot.feet[index].pos, quat=NO_TURN)
        self.pose = Frames.at_default(robot)
        self.standing = {role: self.pose.link_origin(link)[0] for role, link in self.roles.items()}
        below_root = np.mean([self.standing[f"{leg}_{self.end}"][2] for leg in self.feet])
        self.end_height = Kinematics(robot).standing_height + float(below_root)
        self.has_arms = all(f"{side}_{part}" in self.roles for side in SIDES for part in ARM_PARTS)
        lengths = [self.bone(leg, "hip", "knee") + self.bone(leg, "knee", self.end) for leg in self.feet]
        self.leg_length = float(np.mean(lengths))

    def bone(self, limb: str, start: str, end: str) -> float:
        return float(np.linalg.norm(self.standing[f"{limb}_{end}"] - self.standing[f"{limb}_{start}"]))

    def reach(self) -> float:
        """From hip to end, with the knee as straight as its limits let it be."""
        leg, robot = next(iter(self.feet)), self.robot
        knee = robot.joint_index_of_body(self.roles[f"{leg}_knee"].body)
        angles = np.tile(robot.per_joint("default"), (200, 1))
        angles[:, knee] = np.linspace(max(robot.joints[knee].lower, -np.pi), min(robot.joints[knee].upper, np.pi), 200)
        frames = Frames.of(robot, angles)
        hip, end = (frames.link_origin(self.roles[f"{leg}_{part}"]) for part in ("hip", self.end))
        return float(np.linalg.norm(end - hip, axis=1).max())
