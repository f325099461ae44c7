"""The robot as the retargeting sees it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from legged_amp.motion_data.skeletons.skeleton import unit
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.convex import Solids
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics, kinematics_of
from legged_amp.robots.model import NO_TURN, Link, Robot
from legged_amp.robots.roles import ARM_PARTS, SIDES, feet_by_leg, find_roles

_SIGNS = np.array(list(product((-1, 1), repeat=3)))
_RIM = np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.arange(8) * np.pi / 4])
_FOOT_SLACK_M = 0.009  # a foot rolls over its sole's spheres, and its shell reaches a little further


class Balls(NamedTuple):
    """Spheres on the robot that must stay above the floor."""

    bodies: np.ndarray
    centres: np.ndarray
    """(balls, 4): x, y, z and 1, in the body's frame."""
    radii: np.ndarray


@dataclass(frozen=True)
class Arm:
    """Its joints, and its directions when the robot stands."""

    shoulder: list[int]
    elbow: int
    wrist: list[int]
    axes: dict[int, np.ndarray]
    upper: np.ndarray
    fore: np.ndarray
    hinge: np.ndarray
    """The elbow's axis, in the sense that bends it."""
    bodies: list[int]
    """From the elbow on, with any fingers."""
    outward: np.ndarray
    """How much each of the shoulder's joints turns to lift it sideways by a radian."""

    @property
    def crook(self) -> np.ndarray:
        """Where the hand goes as the elbow bends."""
        return unit(np.cross(self.hinge, self.fore))

    @property
    def bend(self) -> float:
        return float(np.arctan2(np.cross(self.upper, self.fore) @ self.hinge, self.upper @ self.fore))


class Anatomy:
    """The robot's points that play roles, and where they are when it stands."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.feet, self.roles = robot, feet_by_leg(robot), find_roles(robot)
        self.is_biped = len(self.feet) == 2
        self.end = "ankle" if self.is_biped else "foot"
        if not self.is_biped:
            for leg, index in self.feet.items():
                self.roles[f"{leg}_foot"] = Link(body=robot.feet[index].body, pos=robot.feet[index].pos, quat=NO_TURN)
        self.kinematics = kinematics_of(robot)
        self.pose = Frames.at_default(robot)
        self.standing = {role: self.pose.link_origin(link)[0] for role, link in self.roles.items()}
        below_root = np.mean([self.standing[f"{leg}_{self.end}"][2] for leg in self.feet])
        self.end_height = self.kinematics.standing_height + float(below_root)
        self.has_arms = all(f"{side}_{part}" in self.roles for side in SIDES for part in ARM_PARTS)
        lengths = [self.bone(leg, "hip", "knee") + self.bone(leg, "knee", self.end) for leg in self.feet]
        self.leg_length = float(np.mean(lengths))

    def bone(self, limb: str, start: str, end: str) -> float:
        return float(np.linalg.norm(self.standing[f"{limb}_{end}"] - self.standing[f"{limb}_{start}"]))

    @cached_property
    def collisions(self) -> Collisions:
        return Collisions(self.robot)

    @cached_property
    def balls(self) -> Balls:
        """The ends or corners of each collider, and points on a cylinder's rims. The soles are not among them."""
        feet, rows = {foot.body for foot in self.robot.feet}, []
        for index, body in enumerate(self.robot.bodies):
            for collider in body.colliders:
                solid = Solids.of([collider])
                corners = (_SIGNS * solid.half)[:, None] + solid.disc * _RIM
                radius = solid.ball[0] - _FOOT_SLACK_M * (index in feet)
                for centre in np.unique(corners.reshape(-1, 3) + 0.0, axis=0) @ solid.turn[0].T + solid.centre:
                    rows.append((index, *centre, 1, radius))
        table = np.reshape(rows, (-1, 6))
        return Balls(table[:, 0].astype(int), table[:, 1:5], table[:, 5])

    @cached_property
    def round_hands(self) -> list[tuple[int, np.ndarray, float]]:
        """The body, centre and radius of a ball about each hand. Empty unless both have colliders."""
        bodies, centres, radii = self.balls
        hands = []
        for arm in self.arms.values():
            if arm.wrist and (own := bodies == self.robot.joints[arm.wrist[-1]].body).any():
                centre = centres[own, :3].mean(0)
                reach = np.linalg.norm(centres[own, :3] - centre, axis=1) + radii[own]
                hands.append((int(bodies[own][0]), centre, float(reach.max())))
        return hands if len(hands) == 2 else []

    @cached_property
    def torso(self) -> int:
        """The body where the arms part."""
        left, right = (self.robot.chain(self.roles[f"{side}_shoulder"].body) for side in SIDES)
        return next((self.robot.joints[joint].body for joint in left if joint in right), 0)

    @cached_property
    def arms(self) -> dict[str, Arm]:
        """Those with a joint above the elbow."""
        arms = {side: self._arm(side) for side in SIDES if self.has_arms and self.roles[f"{side}_elbow"].body}
        return {side: arm for side, arm in arms.items() if arm.shoulder}

    def _arm(self, side: str) -> Arm:
        robot, bodies = self.robot, [self.roles[f"{side}_elbow"].body]
        elbow, *above = robot.chain(bodies[0])
        shoulder = [joint for joint in above[::-1] if joint not in robot.chain(self.torso)]
        while len(bodies) <= 3:  # a wrist has up to three joints, and ends where fingers part
            children = [index for index, body in enumerate(robot.bodies) if body.parent == bodies[-1]]
            if len(children) != 1:
                break
            bodies += children
        wrist = [robot.joint_index_of_body(body) for body in bodies[1:]]
        axes = {j: self.pose.turns[0, robot.joints[j].body] @ robot.joints[j].axis for j in (*shoulder, elbow, *wrist)}
        upper, fore = unit(np.diff([self.standing[f"{side}_{part}"] for part in ARM_PARTS], axis=0))
        joint, bend = robot.joints[elbow], np.arctan2(np.cross(upper, fore) @ axes[elbow], upper @ fore)
        # It bends to the side on which its range is longer, or else to the one that it stands on, or else forward.
        sense = (
            bend + (joint.lower + joint.upper) / 2 - joint.default + 0.3 * bend + 0.1 * np.cross(axes[elbow], fore)[0]
        )
        below = [body for body in range(len(robot.bodies)) if elbow in robot.chain(body)]
        outward = np.array([axes[joint][0] for joint in shoulder]) * (1 if side == "left" else -1)
        return Arm(shoulder, elbow, wrist, axes, upper, fore, np.copysign(1, sense) * axes[elbow], below, outward)

    def ankle_range(self, leg: str, axis: int) -> np.ndarray:
        """The least and the most that a biped's foot can turn about X or Y, under an upright shin."""
        robot, foot = self.robot, self.robot.feet[self.feet[leg]].body
        x, y, z = self.standing[f"{leg}_knee"] - self.standing[f"{leg}_ankle"]
        for index in set(robot.chain(foot)) - set(robot.chain(self.roles[f"{leg}_knee"].body)):
            joint = robot.joints[index]
            if abs(along := (self.pose.turns[0, joint.body] @ joint.axis)[axis]) > 0.7:
                turns = np.sign(along) * (np.array([joint.lower, joint.upper]) - joint.default)
                return np.sort(turns) - np.arctan2((-y, x)[axis], z)
        return np.array([-np.inf, np.inf] if axis else [0, 0])

    def reach(self) -> float:
        """From hip to end, with the knee as straight as its limits let it be."""
        leg, robot = next(iter(self.feet)), self.robot
        knee = robot.joint_index_of_body(self.roles[f"{leg}_knee"].body)
        angles = np.tile(robot.per_joint("default"), (200, 1))
        angles[:, knee] = np.linspace(max(robot.joints[knee].lower, -np.pi), min(robot.joints[knee].upper, np.pi), 200)
        frames = Frames.of(robot, angles)
        hip, end = (frames.link_origin(self.roles[f"{leg}_{part}"]) for part in ("hip", self.end))
        return float(np.linalg.norm(end - hip, axis=1).max())


def anatomy_of(robot: Robot) -> Anatomy:
    """Kept while the robot stays the same, since building it takes as long as retargeting a short clip."""
    return _anatomy(kinematics_of(robot))


@lru_cache(1)
def _anatomy(kinematics: Kinematics) -> Anatomy:
    return Anatomy(kinematics.robot)
