"""Find a way for the G1 to rise from the floor, with no captured motion, and write it as a synthetic clip.

python scripts/search_rise.py back|front OUT.npz [SEED]

CMA-ES moves a few left-right symmetric poses, which are played as joint targets in MuJoCo, until the robot comes to a
slow squat over its feet. The clip is what the robot then did, and so obeys physics. Straightening up is added to it.
"""

import sys
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import torch
from mujoco.rollout import rollout
from scipy.interpolate import PchipInterpolator

import legged_amp as la
from legged_amp import rotations
from legged_amp.motion_data.editing import smooth
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.stepping import reach, smooth_step
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions

MOVED = (
    "hip_pitch",
    "hip_roll",
    "hip_yaw",
    "knee",
    "ankle_pitch",
    "waist_pitch",
    "shoulder_pitch",
    "shoulder_roll",
    "elbow",
)
FIRST_GUESS = {
    "front": [
        (-0.1, 0.1, 0.0, 0.3, -0.6, 0.0, 0.0, 0.5, -0.9),
        (-1.2, 0.2, 0.0, 1.6, -0.8, 0.0, -1.3, 0.3, 0.9),
        (-2.4, 0.3, 0.1, 2.4, -0.8, 0.4, -1.6, 0.2, 1.4),
        (-2.5, 0.3, 0.1, 2.1, -0.8, 0.5, -1.2, 0.2, 1.4),
        (-2.3, 0.3, 0.1, 2.2, -0.8, 0.3, -0.8, 0.2, 1.2),
    ],
    "back": [
        (-0.8, 0.1, 0.0, 0.3, 0.0, 0.4, 1.2, 0.4, 0.0),
        (-1.8, 0.3, 0.0, 1.2, 0.0, 0.5, 1.2, 0.3, 1.2),
        (-2.2, 0.5, 0.2, 2.8, -0.6, 0.4, 0.9, 0.3, 1.0),
        (-1.4, 0.5, 0.2, 2.8, -0.8, 0.4, 1.0, 0.2, 1.5),
        (-2.3, 0.4, 0.2, 2.6, -0.8, 0.5, -0.6, 0.3, 1.2),
    ],
}
DT, BETWEEN_POSES_S, STRAIGHTENING_S, FPS = 0.01, 0.8, 1.6, 50
GENERATIONS, POPULATION, FIRST_STD_RAD = 130, 32, 0.25

robot = la.load_robot("g1")
kinematics, mirror = Kinematics(robot, dtype=torch.float64), Mirror(robot)
default = np.array(robot.per_joint("default"))
model = build_model(robot, SimOptions(1, DT, DT, realistic_actuators=True))
model.geom_friction[:, 0], data = 0.7, mujoco.MjData(model)
LEFT = [robot.joint_names.index(f"{'left_' * (not name.startswith('waist'))}{name}_joint") for name in MOVED]
LIMITS = np.array([robot.per_joint("lower"), robot.per_joint("upper")])


def lying(side: str) -> np.ndarray:
    """MuJoCo's whole state, after it has settled in the standing pose."""
    data.qpos[:] = 0, 0, 0.15, 0.707, 0, 0.707 if side == "front" else -0.707, 0, *default
    data.ctrl[: len(default)] = default
    mujoco.mj_step(model, data, round(2 / DT))
    return np.concatenate([[0], data.qpos, 0 * data.qvel])


def play(start: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """(guesses, steps, qpos and qvel)"""
    poses = np.tile(default, (len(guesses), 1 + guesses.shape[1], 1))
    poses[:, 1:, mirror.joints.order[LEFT]] = guesses * mirror.joints.sign[LEFT].numpy()
    poses[:, 1:, LEFT] = guesses
    times = BETWEEN_POSES_S * np.arange(poses.shape[1])
    targets = PchipInterpolator(times, poses.clip(*LIMITS), axis=1)(
        np.arange(0, times[-1] + 0.2, DT).clip(max=times[-1])
    )
    return rollout(model, data, start, np.pad(targets, ((0, 0), (0, 0), (0, model.nu - len(default)))))[0][..., 1:]


def balance(state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre of mass, and its velocity."""
    data.qpos[:], data.qvel[:] = state[: model.nq], state[model.nq :]
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    return data.subtree_com[1].copy(), data.subtree_linvel[1].copy()


def as_states(path: np.ndarray) -> RobotState:
    qpos, qvel = torch.tensor(path).split([model.nq, model.nv], -1)
    return RobotState.of(qpos[..., :3], qpos[..., 3:7], qvel[..., :3], qvel[..., 3:6], qpos[..., 7:], qvel[..., 6:])


def cost(path: np.ndarray) -> float:
    """Of not ending on flat feet alone, balanced and slow; and of haste and knocks on the way."""
    total, states = 0.0, as_states(path)
    for row in (-1, -round(0.25 / DT)):
        (centre, velocity), posture = balance(path[row]), Posture(states[row], kinematics)
        off = abs(centre[0] + 0.15 * velocity[0] - float(kinematics.feet_w(states[row])[:, 0].mean()))
        others = [contact.geom2 for contact in data.contact if contact.geom1 == 0]
        leaning = np.isin(model.geom_bodyid[others], [foot.body + 1 for foot in robot.feet], invert=True).any()
        total += (
            6 * off + 6 * float(posture.sphere_heights.abs().mean()) + 4 * max(0, 0.36 - centre[2]) + 0.15 * leaning
        )
        total += max(0, float(posture.gravity_b[2]) + 0.55) + 0.3 * np.linalg.norm(velocity)
    knocks = states.lin_vel_w.diff(dim=0).norm(dim=1).max()
    return total + float(0.03 * states.ang_vel_b.norm(dim=1).max() + 0.01 * states.joint_vel.abs().max() + 0.2 * knocks)


def search(start: np.ndarray, guess: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """CMA-ES with the rank-mu update alone, and a step size that falls by a schedule."""
    mean, covariance = guess.ravel(), np.eye(guess.size)
    weights = np.log(POPULATION / 4 + 0.5) - np.log(np.arange(1, POPULATION // 4 + 1))
    weights /= weights.sum()
    for generation, std in enumerate(np.geomspace(FIRST_STD_RAD, FIRST_STD_RAD / 4, GENERATIONS)):
        steps = random.standard_normal((POPULATION, guess.size)) @ np.linalg.cholesky(covariance).T
        tried = (mean + std * steps).reshape(-1, *guess.shape)
        costs = np.nan_to_num([cost(path) for path in play(start, tried)], nan=np.inf)
        best = np.argsort(costs)[: len(weights)]
        mean = (mean + std * weights @ steps[best]).reshape(guess.shape).clip(*LIMITS[:, LEFT]).ravel()
        covariance += 0.03 * ((weights * steps[best].T) @ steps[best] - covariance)
        print(f"{generation}: best {costs.min():.2f}, median {np.median(costs):.2f}", flush=True)
    return tried[best[0]]


def straightened(squat: RobotState) -> list[np.ndarray]:
    """Root places, root turns and joints up to standing, with the weight over feet that stay where they are."""
    share = smooth_step(torch.linspace(0, 1, round(STRAIGHTENING_S * FPS), dtype=torch.float64))[1:, None]
    spheres = squat.root_pos_w + rotations.rotate(squat.root_quat_w, kinematics.spheres_b(squat.joint_pos))
    spheres = spheres.expand(len(share), -1, -1, -1).clone()
    spheres[..., 2] = spheres[..., 2].lerp(kinematics.foot_radius[:, None], (4 * share[..., None]).clamp(max=1))
    middle = spheres[0].mean((0, 1))
    quat = rotations.from_rotation_vector((1 - share**2) * rotations.to_rotation_vector(squat.root_quat_w))
    pos = squat.root_pos_w.lerp(torch.tensor([*middle[:2], 0.95 * kinematics.standing_height]), share)
    joints = squat.joint_pos.lerp(kinematics.default_joint_pos, share)
    first = balance(np.pad(torch.cat([squat.packed[:7], squat.joint_pos]), (0, model.nv)))[0][0]
    for _ in range(6):
        places = rotations.rotate_inverse(quat[:, None, None], spheres - pos[:, None, None])
        joints = reach(kinematics, places, joints, 10)[0]
        centres = [balance(np.pad(row, (0, model.nv)))[0][0] for row in torch.cat([pos, quat, joints], 1).numpy()]
        pos[:, 0] += first + share[:, 0] * (middle[0] - first) - torch.tensor(centres)
    return [track.numpy() for track in (pos, quat, joints)]


if __name__ == "__main__":
    side, out, random = sys.argv[1], Path(sys.argv[2]), np.random.default_rng(int([*sys.argv, 0][3]))
    torch.set_num_threads(1)
    start = lying(side)
    path = play(start, search(start, np.array(FIRST_GUESS[side]), random)[None])[0, :: round(1 / FPS / DT)]
    risen = np.split(path[:, : model.nq], [3, 7], axis=1)
    root_pos, quat, joints = map(np.concatenate, zip(risen, straightened(as_states(path)[-1]), strict=True))
    clip = la.Clip(f"synthetic rise from the {side}", "g1", FPS, tuple(robot.joint_names), root_pos, quat, joints)
    clip = smooth(clip, 0.03)
    native.write(replace(clip, joint_pos=clip.joint_pos.clip(*LIMITS)), out)  # MuJoCo's limits are soft
