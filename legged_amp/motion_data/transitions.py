"""From rest into any clip, and from its end back to rest. The feet step where they have to move."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.clip import TRACKS, Clip
from legged_amp.motion_data.editing import backwards, blur
from legged_amp.motion_data.stepping import overreach, reach, smooth_step
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_SPEED_OVER_S, _POSE_BLEND_S, _RUN_UP_S, _HAND_OVER_S, _STILL_S = 0.3, 0.8, 0.08, 0.2, 0.1
_PERIODS = {True: 2.7, False: 2.2}  # of a biped's stride and of another's, in units of sqrt(standing height / g)
_LIFTS, _FULL_STEP = {True: 0.08, False: 0.13}, 0.12  # in standing heights
_DUTY_FACTOR = 0.58
_PHASES_TRIED, _PASSES = 8, 8


def opening_velocity(clip: Clip) -> np.ndarray:
    """The root's over the floor, as the clip begins."""
    frames = min(max(1, round(_SPEED_OVER_S * clip.fps)), len(clip.root_pos) - 1)
    return (clip.root_pos[frames] - clip.root_pos[0]) * (1, 1, 0) * clip.fps / frames


def between_rests(clip: Clip, kinematics: Kinematics, frames_before: int, frames_after: int) -> Clip:
    """With that many frames more, so that it begins and ends in the standing pose. ``kinematics`` are in doubles."""
    before, after = _lead_in(clip, kinematics, frames_before), _lead_in(backwards(clip), kinematics, frames_after)
    parts = zip(TRACKS, before, after, strict=True)
    pos, quat, joints = (np.concatenate([lead_in, getattr(clip, key), ending[::-1]]) for key, lead_in, ending in parts)
    return replace(clip, notes={}, root_pos=pos, root_quat_wxyz=quat, joint_pos=joints)


def _lead_in(clip: Clip, kinematics: Kinematics, frames: int) -> list[np.ndarray]:
    times, first = torch.arange(-frames, 1, dtype=torch.float64) / clip.fps, clip.states()[0]
    velocity = torch.from_numpy(opening_velocity(clip))
    glide = _glide(first, velocity, times, kinematics)
    joint_pos = glide.joint_pos
    if not Posture(first, kinematics).has_fallen:
        shifts = _steps(glide, velocity, times, kinematics)
        if len(kinematics.robot.feet) == 2:
            sinking = _sinking(glide, shifts, times, kinematics)
            glide.root_pos_w[:, 2] -= sinking
            shifts[..., 2] += sinking[:, None]
        spheres = (
            kinematics.spheres_b(joint_pos) + rotations.rotate_inverse(glide.root_quat_w[:, None], shifts)[:, :, None]
        )
        joint_pos, _ = reach(kinematics, spheres, joint_pos, _PASSES)
    return [track[:-1].numpy() for track in (glide.root_pos_w, glide.root_quat_w, joint_pos)]


def _sinking(glide: RobotState, shifts: Tensor, times: Tensor, kinematics: Kinematics) -> Tensor:
    """A biped stands on legs that are nearly straight, so it has to sink to take a step."""
    feet, frames = kinematics.feet_w(glide) + shifts, float(_HAND_OVER_S / (times[1] - times[0]))
    needed = overreach(kinematics, glide.root_pos_w, glide.root_quat_w, feet, glide.joint_pos).clamp(min=0)
    gentle = torch.from_numpy(blur(maximum_filter1d(needed.numpy(), round(2 * frames) + 1), frames / 3))
    from_the_ends = torch.minimum(times - times[0], -times)
    return needed.maximum(gentle * smooth_step(from_the_ends / _HAND_OVER_S))


def _glide(first: RobotState, velocity: Tensor, times: Tensor, kinematics: Kinematics) -> RobotState:
    """The root gathers speed, and the pose turns into the first frame's, with no care for the feet."""
    dt, moving = times[1] - times[0], -float(times[0]) - _STILL_S
    speed, pose = (smooth_step(1 + times / seconds)[:, None] for seconds in (moving, min(moving, _POSE_BLEND_S)))
    earlier = (times * (times / _RUN_UP_S).exp())[:, None]  # so that it meets the clip at the clip's own rates

    def still_to_come(rates: Tensor) -> Tensor:
        return dt * (rates.flip(0).cumsum(0).flip(0) - rates)

    yaw = -still_to_come(pose[:, 0] * rotations.rotate(first.root_quat_w, first.ang_vel_b)[2])
    root_pos = first.root_pos_w - still_to_come(rotations.rotate(rotations.from_yaw(yaw), speed * velocity))
    height = first.root_pos_w[2] + earlier * first.lin_vel_w[2]
    root_pos[:, 2:] = kinematics.standing_height + pose * (height - kinematics.standing_height)
    heading = rotations.heading(first.root_quat_w)
    tilt = rotations.to_rotation_vector(rotations.multiply(rotations.from_yaw(-heading), first.root_quat_w))
    quat = rotations.multiply(rotations.from_yaw(heading + yaw), rotations.from_rotation_vector(pose * tilt))
    joint_pos = kinematics.default_joint_pos.lerp(first.joint_pos + earlier * first.joint_vel, pose)
    return RobotState.of(root_pos, quat, 0 * root_pos, 0 * root_pos, joint_pos, 0 * joint_pos)


def _steps(glide: RobotState, velocity: Tensor, times: Tensor, kinematics: Kinematics) -> Tensor:
    """(frames, feet, 3) shifts that turn gliding into steps, in the phase that leads best into the clip."""
    feet, size = kinematics.feet_w(glide), kinematics.standing_height
    is_biped = feet.shape[1] == 2
    period = _PERIODS[is_biped] * math.sqrt(size / GRAVITY)
    standing = kinematics.feet_b(kinematics.default_joint_pos)
    behind, right = -1e-3 * size > (standing - standing.mean(0))[:, :2].T
    own = 1 - smooth_step(1 + times / _HAND_OVER_S)[:, None, None]
    soles, columns = Posture(glide, kinematics).sole_heights, torch.arange(feet.shape[1])

    def foothold(landing: Tensor) -> Tensor:
        """Under the body at mid-stance. A foot that would have left before the start stays where it stands."""
        middle = landing + _DUTY_FACTOR * period / 2
        rows = ((middle - times[0]) / (times[1] - times[0])).round().long().clamp(0, len(times) - 1)
        has_left = landing - (1 - _DUTY_FACTOR) * period > times[0] + _STILL_S
        return feet[rows * has_left, columns] + middle.clamp(min=0)[..., None] * velocity

    def in_phase(phase: float) -> Tensor:
        strides = times[:, None] / period + phase + (behind ^ right) / 2
        landing = times[:, None] - strides % 1 * period
        swing = ((strides % 1 - _DUTY_FACTOR) / (1 - _DUTY_FACTOR)).clamp(min=0)
        old, new = foothold(landing), foothold(landing + period)
        shifts = old.lerp(new, smooth_step(swing)[..., None]) - feet
        length = ((new - old)[..., :2].norm(dim=-1) / (_FULL_STEP * size)).clamp(max=1)
        shifts[..., 2] = _LIFTS[is_biped] * size * length * torch.sin(torch.pi * swing) - soles
        return shifts

    tries = (in_phase(index / _PHASES_TRIED) for index in range(_PHASES_TRIED))
    return own * min(tries, key=lambda shifts: float(((1 - own) * shifts).square().sum()))
