"""Robots on the floor: in set poses, in random ones, and as clips show them rising."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.analysis.spans import Span, find_spans
from legged_amp.motion_data.clip import Clip, cut
from legged_amp.motion_data.editing import put_on_floor
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.robots.touching import GroundTouch

_SIDES = {"left side": (-math.pi / 2, 0.0), "right side": (math.pi / 2, 0.0)}
_FURTHEST_RAD, _ABOVE_THE_FLOOR_M = 1.3, 0.01
_SET_SHARE = 0.5
_LEAST_DOWN_S, _LANDING_S, _RISING_S, _STRAIGHTENING_S = 0.3, 0.5, 3.5, 1.5


class LyingPoses:
    def __init__(self, kinematics: Kinematics) -> None:
        robot, default = kinematics.robot, kinematics.default_joint_pos
        others = (
            {"back": (0, -math.pi / 2), "front": (0, math.pi / 2)} if len(robot.feet) == 2 else {"back": (math.pi, 0)}
        )
        self.names, self._tilts = [*_SIDES, *others], default.new_tensor([*_SIDES.values(), *others.values()])
        self._lower = default.new_tensor(robot.per_joint("lower")).maximum(default - _FURTHEST_RAD)
        self._upper = default.new_tensor(robot.per_joint("upper")).minimum(default + _FURTHEST_RAD)
        self._spread = default.new_tensor([math.pi, math.pi / 2 if len(robot.feet) == 2 else 0.5])
        self._kinematics, self._touch = kinematics, GroundTouch(robot, default.device)

    def set_poses(self) -> RobotState:
        """One for each of ``names``, with the joints as for standing."""
        return self._placed(self._tilts, self._kinematics.default_joint_pos.expand(len(self._tilts), -1))

    def draw(self, count: int, generator: torch.Generator | None = None) -> RobotState:
        """Many are close to a set pose, since that is how a robot comes to rest. The others are on their way over."""
        default = self._kinematics.default_joint_pos
        draws = torch.rand(count, 5 + len(default), generator=generator, device=default.device)
        which, kind, disorder, tilts, joints = draws.split([1, 1, 1, 2, len(default)], 1)
        spread = torch.where(kind < _SET_SHARE, 0.1 * disorder, 1) * self._spread
        tilts = self._tilts[(which[:, 0] * len(self._tilts)).long()] + spread * (2 * tilts - 1)
        return self._placed(tilts, default.lerp(self._lower.lerp(self._upper, joints), disorder**2))

    def _placed(self, tilts: Tensor, joint_pos: Tensor) -> RobotState:
        state = self._kinematics.at_rest(joint_pos)
        about_x, about_y = tilts.unbind(1)
        roll = rotations.from_rotation_vector(torch.stack([about_x, 0 * about_x, 0 * about_x], 1))
        state.root_quat_w[:] = rotations.multiply(rotations.from_pitch(about_y), roll)
        state.root_pos_w[:, 2] += _ABOVE_THE_FLOOR_M - self._touch.lowest(Posture(state, self._kinematics))
        return state


def gait_clips(clips: Sequence[Clip], kinematics: Kinematics) -> list[Clip]:
    return [clip for clip in clips if not _down_spans(clip, kinematics)]


def rising_clips(clips: Sequence[Clip], kinematics: Kinematics) -> list[Clip]:
    """Each rise, without the fall and the long rest before it."""
    touch, rises = GroundTouch(kinematics.robot, CPU), []
    for clip in filter(lambda clip: clip.weight, clips):
        end, spans = len(clip.root_pos) - 1, _down_spans(clip, kinematics)
        for first, last in filter(lambda span: span[1] < end, spans):
            start = max(first + round(_LANDING_S * clip.fps) * (first > 0), last - round(_RISING_S * clip.fps))
            rise = cut(clip, (min(start, last), min(last + round(_STRAIGHTENING_S * clip.fps), end)))
            rise = put_on_floor(rise, kinematics, touch.lowest(rise.posture(kinematics)))
            rises.append(replace(rise, weight=clip.weight / len(spans), label=None))
    return rises


def _down_spans(clip: Clip, kinematics: Kinematics) -> list[Span]:
    spans = find_spans(clip.posture(kinematics).has_fallen.numpy())
    return [(first, last) for first, last in spans if last - first >= _LEAST_DOWN_S * clip.fps]
