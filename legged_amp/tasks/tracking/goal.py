"""What the actor sees of the reference motion. All of it follows from the time, so it is a table."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.envs.expert_motion import sag
from legged_amp.envs.observations import Goal
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import legs_and_waist
from legged_amp.robots.state import RobotState
from legged_amp.tasks.tracking.reference import ReferenceMotion

_PREVIEW_S = (0.08, 0.18, 0.32, 0.5)
_TIMED_PREVIEW_S = (0.0, 0.1, 0.2, 0.4)
_CLOCK_PERIODS_S = (0.4, 0.8, 1.6, 3.2, 6.4)  # they tell apart moments that look alike


class _TableGoal(Goal):
    """Its state is the row, and so counts control steps. A row opens with the pose's offset and the readings."""

    state_size = 1
    table: Tensor

    def __init__(self, first: ReferenceMotion, kinematics: Kinematics) -> None:
        super().__init__()
        self._joints = len(kinematics.robot.joints)
        self._timing = {"lead_in_seconds": first.lead_in_seconds, "clip_seconds": first.clip_seconds}

    def pose_offset(self, observation: Tensor) -> Tensor:
        return observation[..., : self._joints]

    def expected_readings(self, observation: Tensor) -> Tensor:
        return observation[..., self._joints : 3 * self._joints + 6]

    def reflection(self, mirror: Mirror) -> Reflection:
        raise NotImplementedError("a clip is not its own mirror image")

    def metadata(self) -> dict[str, Any]:
        return {"task": "track", **self._timing}


class PreviewGoal(_TableGoal):
    """The reference now, and its root, feet and legs at a few times ahead. The table is no part of the weights."""

    _last_rows: Tensor
    _ahead: Tensor
    _previewed: Tensor

    def __init__(self, first: ReferenceMotion, motions: Sequence[RobotState], kinematics: Kinematics) -> None:
        super().__init__(first, kinematics)
        joints, self._first_rows = self._joints, first.steps + 1
        table = torch.cat([self._rows(states, kinematics) for states in motions])
        lengths = torch.tensor([len(states.packed) for states in motions])
        self._legs = legs = len(legs_and_waist(kinematics.robot))
        angles = [2 * 3 + joints + joint for joint in legs_and_waist(kinematics.robot)]
        previewed = torch.tensor([*angles, *range(joints, joints + 6), *range(3 * joints + 6, table.shape[1])])
        ahead = torch.tensor([0, *(round(seconds / first.control_dt) for seconds in _PREVIEW_S)])
        buffers = {"table": table, "_last_rows": (lengths.cumsum(0) - 1).repeat_interleave(lengths), "_ahead": ahead}
        for name, values in (buffers | {"_previewed": previewed}).items():
            self.register_buffer(name, values, persistent=False)
        self.size = table.shape[1] + len(_PREVIEW_S) * (legs + 6 + table.shape[1] - 3 * joints - 6)

    @staticmethod
    def _rows(states: RobotState, kinematics: Kinematics) -> Tensor:
        posture, (kp, kd) = (
            Posture(states, kinematics),
            (torch.tensor(kinematics.robot.per_joint(k)) for k in ("kp", "kd")),
        )
        # The targets at which the motors' damping leaves the joints on the next pose.
        targets = states.joint_pos + kd / kp * states.joint_vel - kinematics.default_joint_pos
        root = [posture.lin_vel_b, posture.height[:, None], posture.sole_heights, posture.feet_b.flatten(1)]
        return torch.cat([torch.cat([targets[1:], targets[-1:]]), *_readings(posture, kinematics), *root], 1)

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        row = state[:, 0].clamp(0, len(self.table) - 1).long()
        last = self._last_rows.index_select(0, row)[:, None]
        rows = nn.functional.embedding((row[:, None] + self._ahead).minimum(last), self.table)
        previewed = rows.gather(2, self._previewed.expand(*rows.shape[:2], -1))
        legs, others = previewed[:, 1:, : self._legs] - previewed[:, :1, : self._legs], previewed[:, 1:, self._legs :]
        # A motion's last row lasts, and does not lead into the next motion.
        later = (row[:, None] + 1).minimum(last + (last == len(self.table) - 1).long())
        return torch.cat([rows[:, 0], legs.flatten(1), others.flatten(1)], 1), later.to(state.dtype)

    def for_export(self) -> "PreviewGoal":
        """With the first motion alone."""
        goal = self.__deepcopy__({})
        goal.table, goal._last_rows = (rows[: self._first_rows].clone() for rows in (self.table, self._last_rows))
        return goal

    def __deepcopy__(self, memo: dict) -> "PreviewGoal":
        """A copy of a policy shares the table, which is never written and may hold hours."""
        goal = copy(self)
        goal._buffers = dict(self._buffers)
        return goal


class TimedGoal(_TableGoal):
    """For one clip: the reference now, its root at a few times ahead, and the time. The table is stored."""

    def __init__(self, reference: ReferenceMotion, kinematics: Kinematics) -> None:
        super().__init__(reference, kinematics)
        states, dt, rows = reference.states, reference.control_dt, torch.arange(reference.steps + 1)
        posture, (kp, kd) = (
            Posture(states, kinematics),
            (torch.tensor(kinematics.robot.per_joint(k)) for k in ("kp", "kd")),
        )

        def after(values: Tensor, seconds: float) -> Tensor:
            return values[(rows + round(seconds / dt)).clamp(max=reference.steps)]

        targets = after(states.joint_pos + kd / kp * states.joint_vel + sag(posture, kinematics, kp), dt)
        root = torch.cat([posture.lin_vel_b, posture.height[:, None], posture.sole_heights], 1)
        angles = (
            2 * torch.pi * dt * rows.clamp(max=reference.first_row_at_rest)[:, None] / torch.tensor(_CLOCK_PERIODS_S)
        )
        columns = [targets - kinematics.default_joint_pos, *_readings(posture, kinematics)]
        columns += [*(after(root, seconds) for seconds in _TIMED_PREVIEW_S), angles.cos(), angles.sin()]
        self.register_buffer("table", torch.cat(columns, 1))
        self.size = self.table.shape[1]

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        row = state.clamp(0, len(self.table) - 1)
        return self.table.index_select(0, row[:, 0].long()), row + 1


def _readings(posture: Posture, kinematics: Kinematics) -> list[Tensor]:
    """As a sensor frame has them."""
    state, down = posture.state, torch.tensor([0, 0, -1])
    return [state.ang_vel_b, posture.gravity_b - down, state.joint_pos - kinematics.default_joint_pos, state.joint_vel]
