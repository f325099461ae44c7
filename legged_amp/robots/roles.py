"""Which points of a robot play a hip, a knee or a hand. A spec may say; otherwise the geometry does."""

import math

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import NO_TURN, Link, Robot, Vector

SIDES = ("left", "right")
CORNERS = ("front_left", "front_right", "hind_left", "hind_right")
ARM_PARTS = ("shoulder", "elbow", "hand")
ROLES = (
    *(f"{corner}_{part}" for corner in CORNERS for part in ("hip", "knee")),
    *(f"{side}_{part}" for side in SIDES for part in ("hip", "knee", "ankle", *ARM_PARTS)),
)
UNDER_AN_ANKLE = 0.2  # leg lengths from the last joint. A point foot that is further ends the leg itself
_TWISTS = 0.7  # the cosine between a joint's axis and the bone
_LEAST_UPPER_ARM = 0.2  # of the arm
_FOREARM = (0.4, 1.8)  # upper arms


def feet_by_leg(robot: Robot) -> dict[str, int]:
    """Each foot's index, under its corner or, for a biped, its side."""
    pose = Frames.at_default(robot)
    places = np.concatenate([pose.point(foot.body, foot.pos) for foot in robot.feet])
    behind, right = (places - places.mean(0))[:, :2].T < 0
    slots, names = (right, SIDES) if len(places) == 2 else (2 * behind + right, CORNERS)
    if sorted(slots.tolist()) != list(range(len(names))):
        raise LeggedAmpError(
            f"Robot '{robot.name}' has neither a foot on each side nor one at each corner. "
            "Only bipeds and quadrupeds can do this; check the feet in its spec."
        )
    return {name: slots.tolist().index(slot) for slot, name in enumerate(names)}


def find_roles(robot: Robot) -> dict[str, Link]:
    pose, legs = Frames.at_default(robot), feet_by_leg(robot)
    roles: dict[str, Link] = {}
    for leg, index in legs.items():
        foot = robot.feet[index]
        bodies = [robot.joints[joint].body for joint in robot.leg_chain(foot.body)[::-1]]
        length = math.dist(pose.origins[0, bodies[0]], pose.point(foot.body, foot.pos)[0])
        parts = ("hip", "knee", "ankle") if len(legs) == 2 else ("hip", "knee")
        has_ankle = len(legs) == 2 and (foot.corners or math.hypot(*foot.pos) < UNDER_AN_ANKLE * length)
        roles |= _limb(robot, bodies, None if has_ankle else foot.pos, [f"{leg}_{part}" for part in parts])
    if len(legs) == 2:
        in_legs = {body for foot in robot.feet for body in _path_to(robot, foot.body)}
        others = [body for body in range(1, len(robot.bodies)) if body not in in_legs]
        for side, bodies in zip(SIDES, _arms(robot, pose, others), strict=False):
            roles |= _arm(robot, pose, bodies, side)
    return roles | {role: robot.links[link] for role, link in robot.roles.items()}


def _path_to(robot: Robot, body: int) -> list[int]:
    return [robot.joints[joint].body for joint in robot.chain(body)[::-1]]


def _limb(robot: Robot, bodies: list[int], tip: Vector | None, names: list[str]) -> dict[str, Link]:
    """Its second joint, the joint nearest to half way from there to the end, and the end."""
    steps = [np.linalg.norm(robot.bodies[body].pos) for body in bodies] + [np.linalg.norm(tip or 0)]
    along = np.cumsum(steps)
    top = 1 if len(bodies) > 2 else 0
    middle = int(np.abs(along[:-1] - (along[top] + along[-1]) / 2).argmin())
    points = [(bodies[top], (0, 0, 0)), (bodies[middle], (0, 0, 0)), (bodies[-1], tip or (0, 0, 0))]
    return {name: Link(body=body, pos=pos, quat=NO_TURN) for name, (body, pos) in zip(names, points, strict=False)}


def _arm(robot: Robot, pose: Frames, bodies: list[int], side: str) -> dict[str, Link]:
    """The elbow is the first joint well below the shoulder that bends the arm, and the hand is at the next such joint.

    Joints that twist the arm are passed over, and so are fingers. An arm with no wrist ends at its tip.
    """
    parents = [body.parent for body in robot.bodies]
    palm = next((index for index, body in enumerate(bodies) if parents.count(body) > 1), len(bodies) - 1)
    bodies, names = bodies[: palm + 1], [f"{side}_{part}" for part in ARM_PARTS]
    tip, origins = _tip(robot, bodies[-1]), pose.origins[0]
    roles = _limb(robot, bodies, tip, names)

    def first_bend(start: int, least: float, most: float) -> int | None:
        for body in bodies[bodies.index(start) + 1 :]:
            bone = origins[body] - origins[start]
            axis = pose.turns[0, body] @ robot.joints[robot.joint_index_of_body(body)].axis
            if least < np.linalg.norm(bone) < most and abs(axis @ bone) < _TWISTS * np.linalg.norm(bone):
                return body
        return None

    shoulder = roles[names[0]].body
    length = sum(math.hypot(*robot.bodies[body].pos) for body in bodies[bodies.index(shoulder) + 1 :]) + math.hypot(
        *tip
    )
    if elbow := first_bend(shoulder, _LEAST_UPPER_ARM * length, np.inf):
        roles[names[1]] = _origin_of(elbow)
        upper_arm = float(np.linalg.norm(origins[elbow] - origins[shoulder]))
        if wrist := first_bend(elbow, *np.multiply(_FOREARM, upper_arm)):
            roles[names[2]] = _origin_of(wrist)
    return roles


def _origin_of(body: int) -> Link:
    return Link(body=body, pos=(0, 0, 0), quat=NO_TURN)


def _arms(robot: Robot, pose: Frames, bodies: list[int]) -> list[list[int]]:
    """The branches that end furthest left and right, from where they part."""
    parents = {body.parent for body in robot.bodies}
    ends = sorted((body for body in bodies if body not in parents), key=lambda body: -pose.origins[0, body, 1])
    if len(ends) < 2:
        return []
    left, right = _path_to(robot, ends[0]), _path_to(robot, ends[-1])
    return [[body for body in own if body not in other] for own, other in ((left, right), (right, left))]


def _tip(robot: Robot, body: int) -> Vector:
    """The furthest named frame on a body, or the far end of its mass."""
    frames = [link.pos for link in robot.links.values() if link.body == body and any(link.pos)]
    x, y, z = robot.bodies[body].centre_of_mass
    return max(frames or [(2 * x, 2 * y, 2 * z)], key=lambda pos: float(np.linalg.norm(pos)))


def knees(robot: Robot) -> tuple[list[int], list[float]]:
    """For each of a biped's feet: the knee's joint, and the sign of a bend, which is where its range goes furthest."""
    roles, sides = find_roles(robot), feet_by_leg(robot)
    joints = [robot.joint_index_of_body(roles[f"{side}_knee"].body) for side in sorted(sides, key=sides.__getitem__)]
    return joints, [math.copysign(1, robot.joints[joint].lower + robot.joints[joint].upper) for joint in joints]


def legs_and_waist(robot: Robot) -> list[int]:
    """The joints that carry a foot, or both arms."""
    arms = [set(robot.chain(link.body)) for role, link in find_roles(robot).items() if role.endswith("shoulder")]
    waist = set.intersection(*arms) if len(arms) == 2 else set()
    return sorted(waist.union(*(robot.chain(foot.body) for foot in robot.feet)))
