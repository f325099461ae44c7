"""A biped's gait at any velocity: the clips' nearest strides are averaged, and then steered and stretched to it.

A stride is taken apart into what does not depend on where it goes: when each foot covers its step, and how the feet,
the root and the joints move about that. Steps are then laid along the new path, and the legs are solved to reach them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from torch import Tensor

from legged_amp import rotations
from legged_amp.configs.experiment import GaitSettings
from legged_amp.motion_data.analysis.segments import TURN_TO_SPEED
from legged_amp.motion_data.analysis.strides import SAMPLES, Stride, sphere_places, swing_rates
from legged_amp.motion_data.stepping import excess_height, overreach, reach, travel
from legged_amp.motion_data.synthetic.biped import RUNS_ABOVE
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.roles import find_roles, knees
from legged_amp.robots.state import RobotState

# Lengths are in standing heights, speeds in sqrt(g times that), and cadences in sqrt(g over it).
_NEAR_SPEED, _OTHER_GAIT_SPEED, _TRAVELS_ABOVE = 0.12, 0.4, 0.05
_LEAST_CADENCE, _MOST_SIDE_STEP, _LEAST_GAP = 0.24, 0.42, 0.55  # the last is of the gap in standing
_USUAL_STRIDE, _GROWS_AS, _OF_IT_BACKWARD = 2.15, 0.6, 0.8  # a person's, after Alexander's law of speed and stride
_ALIKE_RAD, _CANDIDATES = 0.15, 64
_PLANTED_BELOW, _IN_THE_AIR_ABOVE = 0.1, 0.25  # of a foot's greatest rate
_QUICKENING, _SLOWING, _MOST_SLOWED, _MOST_AMPLIFIED, _MOST_LENGTHENED = 0.5, 0.25, 0.85, 1.2, 1.08
_MOST_LEAN_RAD, _MOST_STRAIGHTENED, _PASSES = 0.125, 0.4, 8  # ankles roll little further than that lean
_ARMS_BY_RAD, _MOST_RAISINGS, _CLEAR_BY_M = 0.04, 5, 0.003


class _Parts(NamedTuple):
    """Of many strides, (strides, SAMPLES, ...), as seen from their steady paths. Means of them are strides too."""

    twist: Tensor
    cadence: Tensor
    lead: Tensor
    """(..., feet): how far each foot is ahead of the path, in strides. It falls evenly while the foot is planted."""
    swing: Tensor
    """(..., feet): 0 on the floor, and 1 where the foot is fastest."""
    feet: Tensor
    """(..., feet, 2): about the place on the path that the lead gives."""
    spheres: Tensor
    """(..., feet, spheres, 3): about each foot's middle."""
    lift: Tensor
    root: Tensor
    tilt: Tensor
    joint_pos: Tensor


class Cycles(NamedTuple):
    states: RobotState
    """(velocities, SAMPLES), from the middle of the first foot's swing, each as seen from its place on the path."""
    cadence_hz: Tensor


def steer(strides: Sequence[Stride], twists: Tensor, kinematics: Kinematics, settings: GaitSettings) -> Cycles:
    parts = _Parts(*map(torch.stack, zip(*(_taken_apart(stride, kinematics) for stride in strides), strict=True)))
    weights = torch.stack([_weights(strides, parts, twist, kinematics.standing_height) for twist in twists])
    own = _Parts(*(torch.tensordot(weights, part, 1) for part in parts))
    cadence, amplitude = _pace(own, twists, kinematics.standing_height)
    spheres, widening = _feet(own, twists, cadence, amplitude, settings.lift * kinematics.standing_height, kinematics)
    root, quat = _root(own, cadence, amplitude, widening, kinematics.standing_height)
    walks = twists[:, :2].norm(dim=1) < RUNS_ABOVE * math.sqrt(GRAVITY * kinematics.standing_height)
    straighter = _straightened(own.joint_pos, settings.straighten, kinematics.robot).where(
        walks[:, None, None], own.joint_pos
    )
    root[..., 2] -= _sinking(root, quat, spheres.mean(-2), straighter, walks, kinematics)

    places = rotations.rotate_inverse(quat[:, :, None, None], spheres - root[:, :, None, None])
    legs = [joint for foot in kinematics.robot.feet for joint in kinematics.robot.leg_chain(foot.body)]
    others, guess = sorted({*range(own.joint_pos.shape[-1])} - {*legs}), _scaled(own.joint_pos, amplitude)
    guess[..., legs] = guess.lerp(kinematics.default_joint_pos, 0.5)[..., legs]  # a straight knee could bend either way
    joint_pos = reach(kinematics, places.flatten(0, 1), guess.flatten(0, 1), _PASSES, others)[0].view_as(guess)
    return Cycles(_with_rates(root, quat, _with_arms_clear(joint_pos, kinematics.robot), twists, cadence), cadence)


def _taken_apart(stride: Stride, kinematics: Kinematics) -> _Parts:
    states, times = stride.states, torch.linspace(0, 1 / stride.cadence_hz, SAMPLES + 1, dtype=torch.float64)
    path, heading = travel(stride.twist, times)
    mean_yaw = np.unwrap(rotations.heading(states.root_quat_w).numpy()).mean() - stride.twist[2] * times.mean()
    start = rotations.from_yaw(mean_yaw)
    path, heading = rotations.rotate(start, path), rotations.multiply(start, heading)
    path[:, :2] += (states.root_pos_w - path)[:-1, :2].mean(0)

    spheres = sphere_places(states, kinematics)
    soles = spheres[..., 2].amin(-1) - kinematics.foot_radius
    rates = swing_rates(spheres, soles, SAMPLES * stride.cadence_hz, kinematics.standing_height)
    rates = rates / rates.amax(0)
    covered = torch.cumulative_trapezoid((rates - _PLANTED_BELOW).clamp(min=0), dim=0)
    lead = torch.cat([0 * covered[:1], covered / covered[-1]]) - (times * stride.cadence_hz)[:, None]
    lead = lead - lead[:-1].mean(0)
    ahead, turned = travel(stride.twist, lead / stride.cadence_hz)
    spheres = rotations.rotate_inverse(heading[:, None, None], spheres - path[:, None, None])
    spheres = rotations.rotate_inverse(turned[:, :, None], spheres - ahead[:, :, None])
    middles, floor = spheres.mean(-2), soles.quantile(0.15, dim=0)
    root = rotations.rotate_inverse(heading, states.root_pos_w - path)
    root[:, 2] -= floor.mean()
    tilt = rotations.to_rotation_vector(rotations.multiply(rotations.conjugate(heading), states.root_quat_w))
    swing = ((rates - _IN_THE_AIR_ABOVE) / (1 - _IN_THE_AIR_ABOVE)).clamp(min=0)
    lift = (soles - floor).clamp(min=0) * (rates / _PLANTED_BELOW - 0.5).clamp(0, 1)  # captured feet float
    tracks = (lead, swing, middles[..., :2], spheres - middles[..., None, :], lift, root, tilt, states.joint_pos)
    cycles = (_closed(track).roll(stride.foot * SAMPLES // 2, 0) for track in tracks)
    return _Parts(stride.twist, times.new_tensor(stride.cadence_hz), *cycles)


def _closed(track: Tensor) -> Tensor:
    """Without its drift over the stride, and so without its last sample, which is then the first."""
    share = torch.linspace(-0.5, 0.5, len(track), dtype=track.dtype).view(-1, *[1] * (track.dim() - 1))
    return (track - share * (track[-1] - track[0]))[:-1]


def _weights(strides: Sequence[Stride], parts: _Parts, twist: Tensor, size: float) -> Tensor:
    """Straight strides near that speed, of the one manner that prevails there: the mean of two gaits is neither."""
    unit = math.sqrt(GRAVITY * size)
    is_other = (parts.twist[:, :2].norm(dim=1) > RUNS_ABOVE * unit) != (twist[:2].norm() > RUNS_ABOVE * unit)
    distance = torch.hypot((parts.twist - twist)[:, :2].norm(dim=1), TURN_TO_SPEED * parts.twist[:, 2]) / unit
    given = twist.new_tensor([stride.weight for stride in strides])
    weights = (given.log() - ((distance + _OTHER_GAIT_SPEED * is_other) / _NEAR_SPEED).square()).softmax(0)
    poses = parts.joint_pos.flatten(1)

    def likeness(centres: Tensor) -> Tensor:
        return weights * (-torch.cdist(centres, poses).square() / poses.shape[1] / _ALIKE_RAD**2).exp()

    shares = likeness(poses[weights.topk(min(_CANDIDATES, len(weights))).indices])
    shares = shares[shares.sum(1).argmax()]
    for _ in range(3):
        shares = likeness((shares / shares.sum() @ poses)[None])[0]
    return shares / shares.sum()


def least_cadence(standing_height: float) -> float:
    """Strides a second. In slower ones the robot totters, and its feet land twice."""
    return _LEAST_CADENCE * math.sqrt(GRAVITY / standing_height)


def _pace(own: _Parts, twists: Tensor, size: float) -> tuple[Tensor, Tensor]:
    """The cadence, and how much is kept of all that comes with the length of a step, such as the arms' swing."""
    speed, least = own.twist[:, :2].norm(dim=1), _TRAVELS_ABOVE * math.sqrt(GRAVITY * size)
    gain = torch.where(speed > least, twists[:, :2].norm(dim=1) / speed, 1)
    cadence = own.cadence * torch.where(gain > 1, gain**_QUICKENING, (gain**_SLOWING).clamp(min=_MOST_SLOWED))
    cadence = cadence.clamp(min=least_cadence(size))
    cadence = cadence.maximum(twists[:, 1].abs() / (_MOST_SIDE_STEP * size))
    cadence = cadence.maximum(twists[:, 0].abs() / _longest_stride(own, twists[:, 0], size))
    along = torch.where(speed > least, (twists * own.twist)[:, :2].sum(1) / speed.square(), 1)
    return cadence, (along * own.cadence / cadence).clamp(0, _MOST_AMPLIFIED)


def _longest_stride(own: _Parts, forward: Tensor, size: float) -> Tensor:
    """About the clips' own, or a person's at that speed. A longer one pulls the pelvis down into a crouch."""
    speed = (forward.abs() / math.sqrt(GRAVITY * size)).clamp(min=_TRAVELS_ABOVE)
    usual, shown = _USUAL_STRIDE * size * speed**_GROWS_AS, own.twist[:, 0] / own.cadence
    return torch.where(forward < 0, (_OF_IT_BACKWARD * usual).maximum(-shown), usual.maximum(_MOST_LENGTHENED * shown))


def _feet(
    own: _Parts, twists: Tensor, cadence: Tensor, amplitude: Tensor, least_lift: float, kinematics: Kinematics
) -> tuple[Tensor, Tensor]:
    """The places of the soles' spheres, and how much further out than in the clips each foot steps."""
    standing, kept = kinematics.spheres_b(kinematics.default_joint_pos), amplitude.clamp(max=1)
    stance = standing.mean(-2)
    level, sides = standing - stance[:, None], stance[:, 1].sign()
    # A captured sole is seldom quite level, and half a stride after the middle of its swing it has to be.
    planted = torch.stack([own.spheres[:, SAMPLES // 2, 0], own.spheres[:, 0, 1]], 1)[:, None]
    corners = level.lerp(own.spheres - (planted - level) * stance.new_tensor([0, 0, 1]), _per_row(kept, 5))
    middles = (
        stance[:, :2].lerp(own.feet, _per_row(kept, 4)) - kinematics.standing_height * _lean(twists)[:, None, None]
    )
    ahead, turned = travel(twists[:, None, None], own.lead / cadence[:, None, None])
    middles = ahead + rotations.rotate(turned, torch.nn.functional.pad(middles, (0, 1)))
    spheres = middles[..., None, :] + rotations.rotate(turned[..., None, :], corners)
    # Going sideways or turning, a foot must not land on the other.
    inner = (spheres[..., 1] * sides[:, None]).amin(-1).sum(-1).amin(1)
    lack = (_LEAST_GAP * (standing[..., 1] * sides[:, None]).amin(-1).sum() - inner).clamp(min=0)
    spheres[..., 1] += _per_row(lack / 2, 4) * sides[:, None]
    # A person's toe clears the floor by a centimetre or two, which would trip a robot.
    lift = own.lift * _per_row(kept.lerp(torch.ones_like(kept), 0.5), 3)
    lift = lift.maximum(least_lift * own.swing / own.swing.amax(1, keepdim=True))
    spheres[..., 2] += (lift + kinematics.foot_radius - spheres[..., 2].amin(-1))[..., None]
    widening = ((spheres[..., 1].mean(-1) - own.feet[..., 1]) * sides).mean((1, 2))
    return spheres, widening[:, None] * sides


def _root(own: _Parts, cadence: Tensor, amplitude: Tensor, widening: Tensor, size: float) -> tuple[Tensor, Tensor]:
    root = _scaled(own.root, amplitude)
    # The sway that an inverted pendulum needs on feet that are further apart.
    sway = widening[:, 1] * 4 / math.pi / (1 + (math.tau * cadence) ** 2 * size / GRAVITY)
    root[..., 1] = own.root[..., 1] + sway[:, None] * (math.tau * torch.arange(SAMPLES) / SAMPLES).cos()
    return root, rotations.from_rotation_vector(_scaled(own.tilt, amplitude))


def _straightened(joint_pos: Tensor, most: float, robot: Robot) -> Tensor:
    (joints, signs), straighter = knees(robot), joint_pos.clone()
    bend = joint_pos[..., joints] * torch.tensor(signs)
    straighter[..., joints] -= (_MOST_STRAIGHTENED * bend).clamp(0, most) * torch.tensor(signs)
    return straighter


def _sinking(
    root: Tensor, quat: Tensor, feet: Tensor, joint_pos: Tensor, walks: Tensor, kinematics: Kinematics
) -> Tensor:
    """At mid-stance a leg is as straight as in ``joint_pos``. Elsewhere the root sinks if a leg is too short.

    In a walk it rises if both legs are more bent than there: a few millimetres are a tenth of a radian at the knee.
    """
    excess = excess_height(kinematics, root, quat, feet, joint_pos)
    steady = (excess[:, SAMPLES // 2, 0] + excess[:, 0, 1])[:, None] / 2
    least = excess.amax(-1).minimum(steady).where(walks[:, None], steady)
    sinking = overreach(kinematics, root, quat, feet, joint_pos).maximum(least).numpy()
    return torch.from_numpy(gaussian_filter1d(maximum_filter1d(sinking, 3, mode="wrap"), 1.5, mode="wrap"))


def _with_arms_clear(joint_pos: Tensor, robot: Robot) -> Tensor:
    """Legs that step wider than in the clips would brush the hands, so both arms are raised sideways."""
    hands = [link for role, link in find_roles(robot).items() if role.endswith("hand")]
    default, collisions = np.array(robot.per_joint("default")), Collisions(robot)
    nudged, raising = Frames.of(robot, default + _ARMS_BY_RAD * np.eye(len(default))), torch.zeros(len(default))
    for hand in hands:
        outwards = np.abs(nudged.link_origin(hand)[:, 1]) - abs(Frames.at_default(robot).link_origin(hand)[0, 1])
        if arm := robot.leg_chain(hand.body, [other.body for other in hands]):  # it may be fixed to the trunk
            joint = arm[int(np.abs(outwards[arm]).argmax())]
            raising[joint] = math.copysign(_ARMS_BY_RAD, outwards[joint])
    arms = [body for body in collisions.bodies if raising[robot.chain(body)].any()]
    touching = torch.arange(len(joint_pos) * bool(arms))
    for _ in range(_MOST_RAISINGS):
        if len(touching):
            poses = joint_pos[touching, ::4]
            found = collisions.contacts(Frames.of(robot, poses.flatten(0, 1).numpy()), _CLEAR_BY_M)
            touching = touching[np.unique(found.frame[np.isin(found.bodies, arms).any(1)] // poses.shape[1])]
            joint_pos[touching] += raising
    return joint_pos


def _lean(twists: Tensor) -> Tensor:
    """Of the legs into a turn, ahead and to the left. The pelvis stays level, or the inner knee would have to bend."""
    centripetal = torch.stack([-twists[:, 1], twists[:, 0]], 1) * twists[:, 2:]
    return (centripetal / GRAVITY).clamp(-_MOST_LEAN_RAD, _MOST_LEAN_RAD)


def _scaled(tracks: Tensor, amplitude: Tensor) -> Tensor:
    return tracks.mean(1, keepdim=True).lerp(tracks, _per_row(amplitude, tracks.dim()))


def _per_row(values: Tensor, dimensions: int) -> Tensor:
    return values.view(-1, *[1] * (dimensions - 1))


def _with_rates(root: Tensor, quat: Tensor, joint_pos: Tensor, twists: Tensor, cadence: Tensor) -> RobotState:
    per_second, spin = _per_row(SAMPLES * cadence / 2, 3), (twists * twists.new_tensor([0, 0, 1]))[:, None]
    lin_vel, joint_vel = ((track.roll(-1, 1) - track.roll(1, 1)) * per_second for track in (root, joint_pos))
    lin_vel += twists[:, None] - spin + torch.linalg.cross(spin.expand_as(root), root)
    turn = rotations.to_rotation_vector(rotations.multiply(quat.roll(-1, 1), rotations.conjugate(quat.roll(1, 1))))
    return RobotState.of(
        root, quat, lin_vel, rotations.rotate_inverse(quat, turn * per_second + spin), joint_pos, joint_vel
    )
