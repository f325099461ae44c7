"""The clips' gait, carried over the terrain. Flat clips would teach a policy that sees a step to walk into it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from legged_amp import rotations
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.motion_data.stepping import reach, smooth_step
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.terrain.ground import Ground
from legged_amp.sim.terrain.kinds import Landscape

_CONTEXT_S, _KEPT_S, _SMOOTHING_S = 0.5, 1.0, 0.4
_PLANTED_BELOW, _FROM_AN_EDGE, _FURTHEST_SHIFT = 0.04, 0.16, 0.65  # in standing heights
_SHIFTS, _POINTS_OF_A_SWING, _LEAST_EDGE_M = 15, 7, 0.012
_SHARE_OF_PITCH, _HEAD_ON_RAD, _ANY_HEADING_SHARE, _PASSES = 0.8, 0.4, 0.2, 4


@dataclass(frozen=True)
class Walks:
    """(walks, control steps), each at one command."""

    posture: Posture
    command: Tensor
    phase: Tensor


def walks_over(landscape: Landscape, motion: ExpertMotion, commands: Tensor, lead_in: int) -> Walks:
    """On the CPU, where ``motion`` is too. Each lasts a second after its first ``lead_in`` steps."""
    terrain, dt, context = landscape.for_training, motion.control_dt, round(_CONTEXT_S / motion.control_dt)
    assert terrain is not None
    ground, seconds = Ground(terrain, CPU), dt * torch.arange(2 * context + lead_in + round(_KEPT_S / dt))
    moments = motion.library.sample_near(commands, steady=True)
    flat = _placed(motion.library.looped(moments, seconds), dt, ground, torch.tensor([*landscape.shares.values()]))
    kept = slice(context, -context)
    states = adapted(Posture(flat, motion.kinematics), ground, Kinematics(motion.robot, dtype=torch.float64), dt, kept)
    phase = (moments.phase[:, None] + moments.cadence[:, None] * seconds[kept]) % 1
    return Walks(Posture(states, motion.kinematics, ground), commands, phase)


def _placed(strides: RobotState, dt: float, ground: Ground, shares: Tensor) -> RobotState:
    """Strung together by their velocities, with the middle of each walk among the obstacles of some tile."""
    count, middle, rows = len(strides.packed), strides.packed.shape[1] // 2, ground.terrain.rows
    level = strides.turned(-rotations.heading(strides.root_quat_w))
    tiles = [
        rows[kind][1 + index % (len(rows[kind]) - 1)] for index, kind in enumerate(shares.multinomial(count, True))
    ]
    kind, way, turn, ahead, left = torch.rand(5, count)
    heading = torch.pi * (way < 0.5) + (2 * turn - 1) * torch.where(kind < _ANY_HEADING_SHARE, torch.pi, _HEAD_ON_RAD)
    yaw = dt * rotations.rotate(level.root_quat_w, level.ang_vel_b)[..., 2].cumsum(1)
    walks = level.turned(yaw - yaw[:, middle, None] + heading[:, None])
    path = dt * (walks.lin_vel_w[..., :2].cumsum(1) - walks.lin_vel_w[..., :2] / 2)
    centres, ends = torch.tensor([tile.centre for tile in tiles]), torch.tensor([[tile.end] for tile in tiles])
    place = centres + ends * (2 * torch.stack([ahead, left], 1) - 1)
    walks.root_pos_w[..., :2] = path - path[:, middle, None] + place[:, None]
    return walks


def adapted(flat: Posture, ground: Ground, kinematics: Kinematics, dt: float, kept: slice) -> RobotState:
    """(walks, kept steps). Feet land clear of the edges and swing over them, and the body rises and pitches too."""
    state, size, feet = flat.state, kinematics.standing_height, flat.feet_w
    heading = rotations.heading(state.root_quat_w)
    ahead = torch.stack([heading.cos(), heading.sin()], -1)[:, :, None]
    soles, steps = flat.sole_heights, torch.arange(feet.shape[1])[:, None]
    is_planted = soles - soles.amin(1, keepdim=True) < _PLANTED_BELOW * size
    # The step at which each foot last came down, last left the ground, and next comes down.
    landed = (steps * (is_planted & ~is_planted.roll(1, 1))).cummax(1).values
    lifted = (steps * is_planted).cummax(1).values
    lands = torch.where(is_planted, steps, steps[-1]).flip(1).cummin(1).values.flip(1)
    swing = ((steps - lifted) / (lands - lifted).clamp(min=1))[..., None]

    def at(values: Tensor, when: Tensor) -> Tensor:
        return values.gather(1, when[..., None].expand_as(values))

    shift = _to_a_foothold(feet[..., :2], ahead, ground, size)
    footholds = torch.cat([shift, ground(feet[..., :2] + shift)[..., None]], -1)
    left = torch.where(is_planted[..., None], at(footholds, landed), at(at(footholds, landed), lifted))
    next_one = torch.where(is_planted[..., None], left, at(footholds, lands))
    start, end = (at(feet, when)[..., :2] + own[..., :2] for when, own in ((lifted, left), (lands, next_one)))
    along = torch.linspace(0, 1, _POINTS_OF_A_SWING)[:, None]
    highest = ground(start[..., None, :].lerp(end[..., None, :], along)).amax(-1, keepdim=True)
    support, nearer = left.lerp(next_one, smooth_step(swing)), torch.where(swing < 0.5, left, next_one)[..., 2:]
    feet = feet + torch.cat([support[..., :2], nearer.lerp(highest.maximum(nearer), (torch.pi * swing).sin())], -1)

    reach_of_smoothing = round(_SMOOTHING_S / dt / 2)
    smooth = avg_pool1d(support.flatten(2).mT, 2 * reach_of_smoothing + 1, 1, reach_of_smoothing, False, False)
    support = smooth.mT.unflatten(2, (-1, 3))
    along_the_body = kinematics.feet_b(kinematics.default_joint_pos)[:, 0].float()
    along_the_body = along_the_body - along_the_body.mean()
    slope = support[..., 2] @ along_the_body / (along_the_body.square().sum() + (0.1 * size) ** 2)
    pitch = rotations.rotate(
        rotations.from_yaw(heading), slope.atan()[..., None] * torch.tensor([0, -_SHARE_OF_PITCH, 0])
    )
    root = (state.root_pos_w + support.mean(2))[:, kept]
    quat = rotations.multiply(rotations.from_rotation_vector(pitch), state.root_quat_w)[:, kept]
    feet_b = rotations.rotate_inverse(quat[:, :, None], feet[:, kept] - root[:, :, None])
    joint_pos = reach(
        kinematics, feet_b.flatten(0, 1).double(), state.joint_pos[:, kept].flatten(0, 1).double(), _PASSES
    )
    return _with_velocities(root, quat, joint_pos[0].float().unflatten(0, root.shape[:2]), dt)


def _to_a_foothold(places: Tensor, ahead: Tensor, ground: Ground, size: float) -> Tensor:
    """The least shift, ahead or back, that puts each place on ground with no edge near it."""
    shifts = _FURTHEST_SHIFT * size * torch.linspace(-1, 1, _SHIFTS)
    offsets = shifts[:, None] + _FROM_AN_EDGE * size * torch.tensor([-1.0, 0, 1])
    points = places[..., None, None, :] + offsets[..., None] * ahead[..., None, None, :]
    before, here, after = ground.seen(points).unbind(-1)
    is_unfit = ((before + after - 2 * here).abs() > _LEAST_EDGE_M) | (here < ground(points[..., 1, :]))
    return shifts[(shifts.abs() + size * is_unfit).argmin(-1), None] * ahead


def _with_velocities(root: Tensor, quat: Tensor, joint_pos: Tensor, dt: float) -> RobotState:
    turns = rotations.to_rotation_vector(rotations.multiply(rotations.conjugate(quat[:, :-1]), quat[:, 1:])) / dt
    lin_vel, joint_vel = (torch.gradient(values, spacing=dt, dim=1)[0] for values in (root, joint_pos))
    return RobotState.of(root, quat, lin_vel, torch.cat([turns[:, :1], turns], 1), joint_pos, joint_vel)
