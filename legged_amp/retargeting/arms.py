"""Angles for a robot's arms that follow a source's. The solver starts from them, and the wrists keep them."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.editing import blur
from legged_amp.motion_data.skeletons.skeleton import unit
from legged_amp.retargeting.anatomy import Anatomy, Arm
from legged_amp.retargeting.performer import Performer
from legged_amp.robots.model import Joint

_PLANNING_FPS, _FIRST_JOINT_STEP_RAD = 15, 0.1
# What a plan costs, beside the squared error of the upper arm's direction: the hinge's, speed, and an unusual pose.
_HINGE, _PER_RAD_PER_S, _AWAY = 0.3, 0.03, 0.04
_JITTER_S = 0.04
_SPARE_RAD_PER_S = 6.0


def follow_arms(
    source: Performer, torso_turn: np.ndarray, anatomy: Anatomy, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """(frames, J) angles, which are the standing ones outside the arms, and the speeds that they need not pass."""
    joints = anatomy.robot.joints
    angles = np.tile(anatomy.robot.per_joint("default"), (len(torso_turn), 1))
    speeds = np.full(angles.shape, np.inf)
    for side, arm in anatomy.arms.items():
        shoulder, elbow, hand = (source.points[f"{side}_{part}"] for part in ("shoulder", "elbow", "hand"))
        upper, fore = _seen_from(torso_turn, elbow - shoulder), _seen_from(torso_turn, hand - elbow)
        hinge = blur(np.cross(upper, fore), 2 * _JITTER_S * fps)
        if side in source.hands:
            crook, fingers, thumb = (_seen_from(torso_turn, point - hand) for point in source.hands[side])
            hinge = np.cross(fore, crook) * np.maximum(np.linalg.norm(hinge, axis=1, keepdims=True), 0.5)
            wrist = _axes(fore, crook).mT @ _axes(fingers, thumb)
            angles[:, arm.wrist] += blur(_turn_wrist(arm, joints, wrist), _JITTER_S * fps)
        angles[:, arm.shoulder] += _plan_shoulder(arm, joints, upper, hinge, fps)
        bend = np.arccos(np.vecdot(upper, fore).clip(-1, 1)) - arm.bend
        angles[:, arm.elbow] += np.clip(bend * np.sign(arm.axes[arm.elbow] @ arm.hinge), *_range(joints[arm.elbow]))
        turning = np.linalg.norm(np.gradient([upper, fore], axis=1), axis=-1).max(0) * fps
        speeds[:, arm.shoulder] = _SPARE_RAD_PER_S + 1.25 * maximum_filter1d(turning, round(0.2 * fps) | 1)[:, None]
    return angles, speeds


def _seen_from(turn: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return unit((vectors[:, None] @ turn)[:, 0])


def _axes(along: np.ndarray, towards: np.ndarray) -> np.ndarray:
    across = unit(np.cross(along, towards))
    return np.stack([along, np.cross(across, along), across], -1)


def _range(joint: Joint) -> tuple[float, float]:
    """From the standing angle."""
    return max(joint.lower - joint.default, -1.5 * np.pi), min(joint.upper - joint.default, 1.5 * np.pi)


def _turned(vectors: np.ndarray, axis: np.ndarray, angles: np.ndarray) -> np.ndarray:
    along, angles = (vectors @ axis)[..., None] * axis, angles[..., None]
    return along + (vectors - along) * np.cos(angles) + np.cross(axis, vectors) * np.sin(angles)


def _plan_shoulder(arm: Arm, joints: tuple[Joint, ...], upper: np.ndarray, hinge: np.ndarray, fps: float) -> np.ndarray:
    """A shoulder has two ways to most directions, and only one leads overhead. So the whole take is planned at once.

    Each angle of the first joint is tried at each moment, with the others at their best for it.
    """
    count = len(upper)
    moments = np.linspace(0, count - 1, max(2, round(count * _PLANNING_FPS / fps))).round().astype(int)
    firsts = np.arange(*_range(joints[arm.shoulder[0]]), _FIRST_JOINT_STEP_RAD)
    poses = np.zeros((len(moments), len(firsts), len(arm.shoulder)))
    poses[..., 0], upper, hinge = firsts, upper[moments, None], hinge[moments, None]
    for place, index in enumerate(arm.shoulder):
        axis, (lower, higher) = arm.axes[index], _range(joints[index])
        if place:
            own, wanted = (arm.hinge, hinge) if abs(axis @ arm.upper) > 0.7 else (arm.upper, upper)
            # The small term keeps the standing angle where the source shows nothing, as a straight arm's hinge.
            best = np.arctan2(wanted @ np.cross(axis, own), wanted @ (own - own @ axis * axis) + 0.02)
            middle = (lower + higher) / 2
            poses[..., place] = (middle + (best - middle + np.pi) % (2 * np.pi) - np.pi).clip(lower, higher)
        upper, hinge = (_turned(vectors, axis, -poses[..., place]) for vectors in (upper, hinge))
    shown = np.linalg.norm(hinge, axis=-1)
    costs = 2 * (1 - upper @ arm.upper) + 2 * _HINGE * shown * (shown - hinge @ arm.hinge)
    costs += _AWAY**2 * np.vecdot(poses, poses)
    path = _cheapest_path(costs, poses * _PER_RAD_PER_S * _PLANNING_FPS)
    chosen = poses[np.arange(len(moments)), path]
    return blur(np.stack([np.interp(np.arange(count), moments, track) for track in chosen.T], 1), _JITTER_S * fps)


def _cheapest_path(costs: np.ndarray, places: np.ndarray) -> list[int]:
    """Viterbi's, through (moments, choices). A step costs the squared distance between the choices' places."""
    total, origins, squares = costs[0], [], np.vecdot(places, places)
    for now in range(1, len(costs)):
        through = total + squares[now - 1] - 2 * places[now] @ places[now - 1].T
        origins.append(through.argmin(1))
        total = through.min(1) + squares[now] + costs[now]
    path = [int(total.argmin())]
    for origin in origins[::-1]:
        path.append(int(origin[path[-1]]))
    return path[::-1]


def _turn_wrist(arm: Arm, joints: tuple[Joint, ...], wrist: np.ndarray) -> np.ndarray:
    """``wrist`` is the hand's rotation in the forearm's axes: along it, to the elbow's crook, and the hinge."""
    own, angles = _axes(arm.fore, arm.crook), np.zeros((len(wrist), len(arm.wrist)))
    if not arm.wrist:
        return angles
    wanted, (lower, upper) = own @ wrist @ own.T, np.transpose([_range(joints[index]) for index in arm.wrist])
    for _ in range(8):
        turn, axes = np.broadcast_to(np.eye(3), wanted.shape), []
        for index, angle in zip(arm.wrist, angles.T, strict=True):
            axes.append(turn @ arm.axes[index])
            turn = turn @ _turned(np.eye(3), arm.axes[index], angle[:, None]).mT
        jacobian, error = np.stack(axes, 1), Rotation.from_matrix(wanted @ turn.mT).as_rotvec()
        # The pull towards straight keeps two axes that line up from turning against each other.
        gradient = jacobian @ error[..., None] - 0.03 * angles[..., None]
        step = np.linalg.solve(jacobian @ jacobian.mT + 0.2 * np.eye(len(arm.wrist)), gradient)[..., 0]
        angles = (angles + step).clip(lower, upper)
    return angles
