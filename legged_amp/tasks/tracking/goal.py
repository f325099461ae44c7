"""What the actor sees of the reference motion. All of it follows from the time, so it is a table."""

from typing import Any

import torch
from torch import Tensor

from legged_amp.envs.expert_motion import sag
from legged_amp.envs.observations import Goal
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.tasks.tracking.performance import Performance

_LOOK_AHEAD_S = (0.0, 0.1, 0.2, 0.4)
_CLOCK_PERIODS_S = (0.4, 0.8, 1.6, 3.2, 6.4)  # they tell apart moments that look alike


class TrackingGoal(Goal):
    """Its state counts control steps. The command is ignored."""

    state_size = 1
    table: Tensor

    def __init__(self, performance: Performance, kinematics: Kinematics) -> None:
        super().__init__()
        self._joints = len(kinematics.robot.joints)
        self._timing = {"lead_in_seconds": performance.lead_in_seconds, "clip_seconds": performance.clip_seconds}
        self.register_buffer("table", _table(performance, kinematics))
        self.size = self.table.shape[1]

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        row = state.clamp(0, len(self.table) - 1)
        return self.table.index_select(0, row[:, 0].long()), row + 1

    def pose_offset(self, observation: Tensor) -> Tensor:
        return observation[..., : self._joints]

    def expected_readings(self, observation: Tensor) -> Tensor:
        return observation[..., self._joints : 3 * self._joints + 6]

    def reflection(self, mirror: Mirror) -> Reflection:
        raise NotImplementedError("a clip is not its own mirror image")

    def metadata(self) -> dict[str, Any]:
        return {"task": "track", **self._timing}


def _table(performance: Performance, kinematics: Kinematics) -> Tensor:
    states, dt, rows = performance.states, performance.control_dt, torch.arange(performance.steps + 1)
    posture, robot, default = Posture(states, kinematics), kinematics.robot, kinematics.default_joint_pos

    def after(values: Tensor, seconds: float) -> Tensor:
        return values[(rows + round(seconds / dt)).clamp(max=performance.steps)]

    # The targets at which the motors' damping and the robot's weight leave the joints on the reference.
    kp, kd = (torch.tensor(robot.per_joint(gain)) for gain in ("kp", "kd"))
    targets = after(states.joint_pos + kd / kp * states.joint_vel + sag(posture, kinematics, kp), dt)
    readings = [states.ang_vel_b, posture.gravity_b - torch.tensor([0, 0, -1]), states.joint_pos - default]
    root = torch.cat([posture.lin_vel_b, posture.height[:, None], posture.sole_heights], 1)
    ahead = [after(root, seconds) for seconds in _LOOK_AHEAD_S]
    angles = 2 * torch.pi * dt * rows.clamp(max=performance.first_row_at_rest)[:, None] / torch.tensor(_CLOCK_PERIODS_S)
    return torch.cat([targets - default, *readings, states.joint_vel, *ahead, angles.cos(), angles.sin()], 1)
