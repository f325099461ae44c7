"""The reference motion of a clip: a lead-in, the clip, an ending, and standing. A row is a control step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.editing import put_on_floor, resample, smooth, without_glitches
from legged_amp.motion_data.transitions import between_rests, opening_velocity
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.robots.touching import GroundTouch

STANDS_WITHIN_S = 2.0
_ENDING_S, _LENGTH_AFTER_CLIP_S = 1.3, 3.0
_LEAST_LEAD_IN_S, _LONGEST_LEAD_IN_S, _M_PER_S2 = 1.2, 3.0, 1.2
_LONGEST_CLIP_S = 600
_FALLING_OVER_S, _SHARE_OF_GRAVITY = 0.08, 0.3
_LIES_PAST_COSINE, _LIES_BELOW_M_PER_S = 0.4, 0.5


def performed(clips: Sequence[Clip]) -> list[Clip]:
    used = [clip for clip in clips if clip.weight]
    if not used:
        raise LeggedAmpError("'motions': every clip has a weight of 0, so there is nothing to perform. Raise one.")
    for clip in used:
        if clip.duration > _LONGEST_CLIP_S:
            raise LeggedAmpError(
                f"{clip.origin}: at {clip.duration:.0f} s it is past the limit of {_LONGEST_CLIP_S} s for one clip. "
                "Cut it with `legged-amp motions convert --trim START END`."
            )
    return used


def lead_in_seconds(clip: Clip, robot: Robot) -> float:
    """Long enough to reach the speed that the clip starts at."""
    speed = float(np.linalg.norm(opening_velocity(without_glitches(clip, Kinematics(robot)))))
    return round(min(max(speed / _M_PER_S2, _LEAST_LEAD_IN_S), _LONGEST_LEAD_IN_S), 1)


@dataclass(frozen=True)
class ReferenceMotion:
    name: str
    states: RobotState
    """On the CPU, from rest at the origin. It has no glitches, is on the floor, and is within the joints' ranges."""
    clip_rows: slice
    clip_seconds: float
    given_joint_pos: Tensor
    """Of those rows, as the clip has them."""
    control_dt: float
    starts_lying: str | None = None
    """On the back, the front or a side, if its lead-in is to lie still in the clip's first pose."""

    @classmethod
    def of(
        cls,
        clip: Clip,
        robot: Robot,
        control_dt: float,
        lead_in: float | None = None,
        smoothing: float = 0.0,
        may_lie: bool = False,
    ) -> "ReferenceMotion":
        if clip.duration < control_dt:
            raise LeggedAmpError(f"{clip.origin}: it is shorter than a control step. Use a longer clip.")
        given, kinematics = resample(clip, 1 / control_dt), Kinematics(robot)
        played = resample(without_glitches(clip, kinematics), 1 / control_dt)
        played = smooth(played, smoothing) if 0 < smoothing < played.duration else played
        lead_in = lead_in or lead_in_seconds(clip, robot)
        played = replace(played, joint_pos=played.joint_pos.clip(robot.per_joint("lower"), robot.per_joint("upper")))
        played = put_on_floor(played, kinematics, GroundTouch(robot, CPU).lowest(played.posture(kinematics)))
        before, ending = (round(seconds / control_dt) for seconds in (lead_in, _ENDING_S))
        whole = between_rests(played, Kinematics(robot, dtype=torch.float64), before, ending)
        if lying := _lying_on(played.posture(kinematics)) if may_lie else None:
            for track in (whole.root_pos, whole.root_quat_wxyz, whole.joint_pos):
                track[:before] = track[before]
        states = _from_the_origin(whole.posture(kinematics).state)
        for rates in (states.lin_vel_w, states.ang_vel_b, states.joint_vel):
            rates[[0, -1]] = 0
        rest = states.packed[-1].repeat(math.ceil(_LENGTH_AFTER_CLIP_S / control_dt) - ending + 1, 1)
        return cls(
            Path(clip.origin).name,
            RobotState(torch.cat([states.packed, rest])),
            slice(before, before + len(given.joint_pos)),
            clip.duration,
            torch.tensor(given.joint_pos).float(),
            control_dt,
            lying,
        )

    @property
    def steps(self) -> int:
        return len(self.states.packed) - 1

    @property
    def first_row_at_rest(self) -> int:
        return self.clip_rows.stop - 1 + round(_ENDING_S / self.control_dt)

    @property
    def lead_in_seconds(self) -> float:
        return round(self.clip_rows.start * self.control_dt, 6)

    @property
    def seconds(self) -> Tensor:
        """Of each row, on the clip's own clock."""
        return (torch.arange(self.steps + 1) - self.clip_rows.start) * self.control_dt


def falls_freely(states: RobotState, control_dt: float) -> Tensor:
    """For each row. Captured feet also float, and no robot can follow that."""
    rising, rows = states.lin_vel_w[:, 2], max(1, round(_FALLING_OVER_S / control_dt / 2))
    return (rising.roll(-rows) - rising.roll(rows)) / (2 * rows * control_dt) < -_SHARE_OF_GRAVITY * GRAVITY


def _lying_on(posture: Posture) -> str | None:
    ahead, left, up = posture.gravity_b[0].tolist()
    is_lying = up > -_LIES_PAST_COSINE and posture.state.lin_vel_w[0].norm() < _LIES_BELOW_M_PER_S
    return ("side" if abs(left) > abs(ahead) else "front" if ahead > 0 else "back") if is_lying else None


def _from_the_origin(states: RobotState) -> RobotState:
    yaw = -rotations.heading(states.root_quat_w[:1])
    turned = states.turned(yaw)
    turned.root_pos_w[:] = rotations.rotate(rotations.from_yaw(yaw), states.root_pos_w)
    return turned
