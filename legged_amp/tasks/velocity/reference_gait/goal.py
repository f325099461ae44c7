"""What the actor sees of a velocity command: the reference gait for it, as a tracker sees a clip."""

from collections.abc import Sequence

import torch
from torch import Tensor

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.observations import Groups
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.tasks.reference_rows import PREVIEW_S, ReferenceGoal, ReferenceRows
from legged_amp.tasks.velocity.commands import TWIST, is_zero
from legged_amp.tasks.velocity.goal import Easing
from legged_amp.tasks.velocity.reference_gait.table import GaitTable

_STARTS_IN_S, _STOPS_IN_S, _RESTYLES_IN_S = 0.35, 0.6, 0.25


class GaitGoal(ReferenceGoal):
    """``stepping`` blends the reference from standing, at 0, to the gait, at 1. It falls once the velocity is zero."""

    _rest: Tensor
    _seconds: Tensor

    def __init__(
        self, kinematics: Kinematics, control_dt: float, commands: CommandSettings, styles: Sequence[str] = ()
    ) -> None:
        super().__init__(len(kinematics.robot.joints))
        self.rows, self._easing, self._dt = ReferenceRows(kinematics), Easing(commands, control_dt), control_dt
        self.table, self._stops = (
            GaitTable(commands, len(styles) or 1, self.rows.groups.size),
            not commands.steps_on_the_spot,
        )
        rest = self.rows.of(kinematics.at_rest(kinematics.default_joint_pos), kinematics)
        self.register_buffer("_rest", rest, persistent=False)
        self.register_buffer("_seconds", torch.tensor([0, *PREVIEW_S, control_dt]), persistent=False)
        self.styles, self.inputs = list(styles), Groups(command=TWIST, style=len(styles))
        own = {"velocity": TWIST, "coming": TWIST, "stepping": 1, "style": len(styles)}
        self.groups = Groups(reference=self.rows.seen_size, wanted=len(self.rows.tracked(rest)), **own)
        """``wanted`` is what the robot is compared with after the step. ``coming`` is what easing still holds back."""
        self.state = Groups(phase=1, velocity=TWIST, stepping=1, style=len(styles))
        self.size, self.state_size = self.groups.size, self.state.size

    @property
    def labels(self) -> list[str]:
        return [*super().labels[: self.groups.columns["style"].start], *(f"style {name}" for name in self.styles)]

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        asked, before = self.inputs.split(command), self.state.split(state)
        velocity = self._easing(asked["command"], before["velocity"])
        # From zeros too, the shares add up to 1.
        kept_style = before["style"].lerp(asked["style"], self._dt / (self._dt + _RESTYLES_IN_S))
        style = kept_style / kept_style.sum(1, keepdim=True).clamp(min=1e-6) if self.styles else kept_style
        stands = is_zero(velocity)[:, None] & is_zero(asked["command"])[:, None] & self._stops
        stepping = (before["stepping"] + self._seconds * torch.where(stands, -1 / _STOPS_IN_S, 1 / _STARTS_IN_S)).clamp(
            0, 1
        )
        rows, cadence = self.table(velocity, style, before["phase"], self._seconds)
        rows = self._rest + stepping[..., None] * (rows - self._rest)
        seen, after = self.rows.seen(rows[:, :-1]), rows[:, -1]
        observation = self.groups.join(
            reference=torch.cat([after[:, : self._joints], seen[:, self._joints :]], 1),
            wanted=self.rows.tracked(after),
            velocity=velocity,
            coming=(asked["command"] - velocity).clamp(-0.5, 0.5),
            stepping=stepping[:, -1:],
            style=style,
        )
        phase = before["phase"] + cadence * self._dt
        phase = (phase - phase.floor()) * (stepping[:, -1:] > 0)
        return observation, self.state.join(phase=phase, velocity=velocity, stepping=stepping[:, -1:], style=kept_style)

    def reflection(self, mirror: Mirror) -> Reflection:
        raise NotImplementedError("its networks are not symmetric, so that they can start from a tracker's")
