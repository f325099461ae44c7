"""What the actor sees of the reference motion. All of it follows from the time, so it is a table."""

from collections.abc import Sequence
from copy import copy, deepcopy

import torch
from torch import Tensor, nn

from legged_amp.envs.expert_motion import sag
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.reference_rows import PREVIEW_S, ReferenceGoal, ReferenceRows
from legged_amp.tasks.tracking.reference import ReferenceMotion

_TIMED_PREVIEW_S = (0.0, 0.1, 0.2, 0.4)
_CLOCK_PERIODS_S = (0.4, 0.8, 1.6, 3.2, 6.4)  # they tell apart moments that look alike


class _TableGoal(ReferenceGoal):
    """Its state is the row, and so counts control steps."""

    state_size = 1
    table: Tensor

    def __init__(self, first: ReferenceMotion, kinematics: Kinematics) -> None:
        super().__init__(len(kinematics.robot.joints))
        self.facts = {"task": "track", "lead_in_seconds": first.lead_in_seconds, "clip_seconds": first.clip_seconds}
        self.facts |= {"starts_lying": first.starts_lying} if first.starts_lying else {}

    def reflection(self, mirror: Mirror) -> Reflection:
        raise NotImplementedError("a clip is not its own mirror image")


class PreviewGoal(_TableGoal):
    """The reference now, and its root, feet and legs at a few times ahead. The table is no part of the weights."""

    _last_rows: Tensor
    _ahead: Tensor

    def __init__(self, first: ReferenceMotion, motions: Sequence[RobotState], kinematics: Kinematics) -> None:
        super().__init__(first, kinematics)
        self._rows, self._first_rows = ReferenceRows(kinematics), first.steps + 1
        tables = [self._rows.of(states, kinematics) for states in motions]
        for table in tables:
            table[:-1, : self._joints] = table[1:, : self._joints].clone()
        lengths = torch.tensor([len(table) for table in tables])
        ahead = torch.tensor([0, *(round(seconds / first.control_dt) for seconds in PREVIEW_S)])
        last_rows, self.size = (lengths.cumsum(0) - 1).repeat_interleave(lengths), self._rows.seen_size
        for name, values in {"table": torch.cat(tables), "_last_rows": last_rows, "_ahead": ahead}.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        row = state[:, 0].clamp(0, len(self.table) - 1).long()
        last = self._last_rows.index_select(0, row)[:, None]
        rows = nn.functional.embedding((row[:, None] + self._ahead).minimum(last), self.table)
        # A motion's last row lasts, and does not lead into the next motion.
        later = (row[:, None] + 1).minimum(last + (last == len(self.table) - 1).long())
        return self._rows.seen(rows), later.to(state.dtype)

    def for_export(self) -> "PreviewGoal":
        """With the first motion alone."""
        goal = self.__deepcopy__({})
        goal.table, goal._last_rows = (rows[: self._first_rows].clone() for rows in (self.table, self._last_rows))
        return goal

    def __deepcopy__(self, memo: dict) -> "PreviewGoal":
        """A copy of a policy shares the table, which is never written and may hold hours."""
        goal = copy(self)
        goal._buffers, goal._modules = dict(self._buffers), deepcopy(self._modules, memo)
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
        readings = self.expected_readings(ReferenceRows(kinematics).of(states, kinematics))
        columns = [targets - kinematics.default_joint_pos, readings]
        columns += [*(after(root, seconds) for seconds in _TIMED_PREVIEW_S), angles.cos(), angles.sin()]
        self.register_buffer("table", torch.cat(columns, 1))
        self.size = self.table.shape[1]

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        row = state.clamp(0, len(self.table) - 1)
        return self.table.index_select(0, row[:, 0].long()), row + 1
