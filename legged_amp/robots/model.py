"""The one model of a robot that every engine is built from. Run folders store it as ``robot.json``."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from legged_amp.configs.documents import Settings

GRAVITY = 9.81
ROBOT_FORMAT_VERSION = 1

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

FULL_TORQUE_SHARE = 0.45
MOST_CORNERS = 8
NO_TURN: Quaternion = (1, 0, 0, 0)


class Collider(Settings):
    shape: Literal["sphere", "capsule", "cylinder", "box"]
    size: Vector
    """Half extents of a box; otherwise the radius, then half the length along Z."""
    pos: Vector
    quat: Quaternion

    def rounded(self) -> "Collider":
        """A cylinder as the capsule of its length, or as a sphere if it is too short. Other shapes as they are."""
        size = (self.size[0], max(0.0, self.size[1] - self.size[0]), 0.0)
        changes = {"shape": "capsule" if size[1] else "sphere", "size": size}
        return self.model_copy(update=changes) if self.shape == "cylinder" else self


class Body(Settings):
    """A rigid body, with the links fixed to it merged in. Poses are relative to the parent."""

    name: str
    parent: int
    pos: Vector
    quat: Quaternion
    mass: float
    centre_of_mass: Vector
    inertia: Vector
    inertia_quat: Quaternion
    colliders: tuple[Collider, ...]


class Joint(Settings):
    """A hinge at the origin of the body that it moves."""

    name: str
    body: int
    axis: Vector
    lower: float
    upper: float
    effort_limit: float
    default: float
    kp: float
    kd: float
    armature: float
    velocity_limit: float | None = None
    mirror: str | None = None
    friction: float = 0.0
    full_torque_share: float = FULL_TORQUE_SHARE
    deployed_kp: float | None = None
    deployed_kd: float | None = None

    @property
    def torque_slope(self) -> float:
        """N m that the motor loses with each rad/s, on its way to none at the speed limit. 0 with no such limit."""
        return self.effort_limit / ((1 - self.full_torque_share) * self.velocity_limit) if self.velocity_limit else 0.0

    @property
    def stall_torque(self) -> float:
        """Where that slope would meet a speed of 0. The effort limit caps it."""
        return self.effort_limit / (1 - self.full_torque_share)


class Foot(Settings):
    """A sphere on a body, or a flat sole with a sphere at each corner."""

    name: str
    body: int
    pos: Vector
    """The middle of its spheres."""
    radius: float
    corners: tuple[Vector, ...] = ()

    @property
    def spheres(self) -> tuple[Vector, ...]:
        return self.corners or (self.pos,)


class Link(Settings):
    """A named frame of the makers' model, and where it sits on a body."""

    body: int
    pos: Vector
    quat: Quaternion


class Robot(Settings):
    """A robot's model, from ``load_robot``. Only ``name``, ``joint_names`` and ``mass``, in kg, are public."""

    format_version: int = ROBOT_FORMAT_VERSION
    name: str
    bodies: tuple[Body, ...]
    """The root first, and each parent before its children."""
    joints: tuple[Joint, ...]
    """In the spec's order, which is the order of every joint array."""
    feet: tuple[Foot, ...]
    links: dict[str, Link] = Field(default_factory=dict)
    roles: dict[str, str] = Field(default_factory=dict)
    """For retargeting: the link that plays each role. Those left out are found from the geometry."""
    model_file: str | None = None
    """Where its meshes are described. Only pictures need it."""
    model_frame: Quaternion = NO_TURN
    """The root frame of a makers' model that is not X forward and Z up, as seen from ours, which always is."""
    spec_file: str | None = Field(default=None, exclude=True)
    """As the user gave it, unless it is built in."""

    @property
    def as_argument(self) -> str:
        """What to put after --robot, in advice that can be pasted."""
        return shlex.quote(self.spec_file or self.name)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @property
    def joints_in_model_order(self) -> list[int]:
        """Depth first through the makers' model, as MuJoCo numbers them, whatever the spec's order."""
        return sorted(range(len(self.joints)), key=lambda index: self.joints[index].body)

    @property
    def mass(self) -> float:
        return sum(body.mass for body in self.bodies)

    @property
    def all_colliders(self) -> list[tuple[int, Collider]]:
        """Each with its body: the bodies' own, and then the spheres of the feet."""
        return self.colliders + [
            (foot.body, Collider(shape="sphere", size=(foot.radius, 0, 0), pos=pos, quat=NO_TURN))
            for foot in self.feet
            for pos in foot.spheres
        ]

    def with_colliders(self, colliders: Sequence[tuple[int, Collider]]) -> "Robot":
        """These, each with its body, in place of the bodies' own."""
        bodies = (
            body.model_copy(update={"colliders": tuple(shape for owner, shape in colliders if owner == index)})
            for index, body in enumerate(self.bodies)
        )
        return self.model_copy(update={"bodies": tuple(bodies)})

    @property
    def colliders(self) -> list[tuple[int, Collider]]:
        return [(index, collider) for index, body in enumerate(self.bodies) for collider in body.colliders]

    def has_limbs_of(self, other: "Robot") -> bool:
        """Then one's networks fit the other."""
        return self.joint_names == other.joint_names and len(self.feet) == len(other.feet)

    def per_joint(self, field: str) -> list[float]:
        return [getattr(joint, field) for joint in self.joints]

    def joint_index_of_body(self, body: int) -> int:
        return next(index for index, joint in enumerate(self.joints) if joint.body == body)

    def chain(self, body: int) -> list[int]:
        """Indices of the joints between a body and the root, the body's own first."""
        return [self.joint_index_of_body(body), *self.chain(self.bodies[body].parent)] if body else []

    def leg_chain(self, body: int, foot_bodies: Iterable[int] = ()) -> list[int]:
        """A foot's ``chain`` without the waist or spine that it shares with other feet: these, or else the robot's."""
        others = {*(foot_bodies or (foot.body for foot in self.feet))} - {body}
        shared = {joint for other in others for joint in self.chain(other)}
        return [joint for joint in self.chain(body) if joint not in shared]
