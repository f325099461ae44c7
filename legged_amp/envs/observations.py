"""What actor and critic see, and what an action means. Training and the exported policy share this code."""

import torch
from torch import Tensor, nn

from legged_amp.configs.experiment import PolicySettings
from legged_amp.envs.clock import StrideClock
from legged_amp.envs.commands import is_zero
from legged_amp.envs.height_scan import HeightScan
from legged_amp.envs.own_observations import OwnObservations
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

COMMAND_SIZE = 3


class ActorInterface(nn.Module):
    """The actor's observation is the goal (the command and the stride clock), sensor frames, newest first, and any own.

    A frame holds only what a robot measures, and is all zeros at rest, so a history of zeros is a true one.
    """

    default_joint_pos: Tensor
    _down: Tensor

    def __init__(self, robot: Robot, settings: PolicySettings, control_dt: float, mirror: Mirror | None) -> None:
        super().__init__()
        self.clock = StrideClock(len(robot.feet), control_dt)
        self._goal_size = COMMAND_SIZE + self.clock.signal_size
        self.register_buffer("default_joint_pos", torch.tensor(robot.per_joint("default")), persistent=False)
        self.register_buffer("_down", torch.tensor([0.0, 0.0, -1.0]), persistent=False)
        self._scale, self._limit = settings.action_scale, settings.action_limit
        self.history = settings.history
        self.num_joints = len(robot.joints)
        self.frame_size = 6 + 3 * self.num_joints
        self._own = OwnObservations(settings.observations, robot, mirror) if settings.observations else None
        self.size = self._goal_size + self.history * self.frame_size + (self._own.size if self._own else 0)

    def frame(
        self, ang_vel_b: Tensor, gravity_b: Tensor, joint_pos: Tensor, joint_vel: Tensor, last_action: Tensor
    ) -> Tensor:
        return torch.cat(
            [ang_vel_b, gravity_b - self._down, joint_pos - self.default_joint_pos, joint_vel, last_action], -1
        )

    def frame_of(self, posture: Posture, last_action: Tensor) -> Tensor:
        state = posture.state
        return self.frame(state.ang_vel_b, posture.gravity_b, state.joint_pos, state.joint_vel, last_action)

    def goal(self, command: Tensor, phase: Tensor, beat: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The goal now, and the clock's phase a step later. ``beat`` is the command's, if it is already known."""
        signal, later = self.clock(command, phase) if beat is None else self.clock.tick(beat, phase)
        return torch.cat([command, signal], -1), later

    def observe(self, goal: Tensor, frame: Tensor, past: Tensor) -> Tensor:
        if self._own is None:
            return torch.cat([goal, frame, past], -1)
        ang_vel, gravity, joint_pos, joint_vel, _ = frame.split([3, 3, *[self.num_joints] * 3], -1)
        sensed = [
            goal[..., :COMMAND_SIZE],
            ang_vel,
            gravity + self._down,
            joint_pos + self.default_joint_pos,
            joint_vel,
        ]
        return torch.cat([goal, frame, past, self._own(torch.cat(sensed, -1))], -1)

    def foot_signal(self, observation: Tensor) -> Tensor:
        return observation[..., COMMAND_SIZE : COMMAND_SIZE + self.clock.signal_size // 2]

    def last_action(self, observation: Tensor) -> Tensor:
        return observation[..., : self._goal_size + self.frame_size][..., -self.num_joints :]

    def past(self, observation: Tensor) -> Tensor:
        """The frames of an observation that the next one keeps."""
        return observation[..., self._goal_size : self._goal_size + (self.history - 1) * self.frame_size]

    def bounded(self, action: Tensor) -> Tensor:
        return action.clamp(-self._limit, self._limit)

    def joint_targets(self, action: Tensor) -> Tensor:
        return self.default_joint_pos + self._scale * action

    def action_for(self, joint_targets: Tensor) -> Tensor:
        return self.bounded((joint_targets - self.default_joint_pos) / self._scale)

    def reflection(self, mirror: Mirror) -> Reflection:
        own = [self._own.reflection] if self._own else []
        return Reflection.join(_goal_reflection(mirror), *[_frame_reflection(mirror)] * self.history, *own)


def critic_observation(
    goal: Tensor, frame: Tensor, posture: Posture, smoothed_twist: Tensor, scan: HeightScan | None
) -> Tensor:
    """The newest frame, with what only a simulator knows."""
    privileged = [posture.lin_vel_b, posture.height[..., None], smoothed_twist, posture.sole_heights]
    return torch.cat([goal, frame, *privileged, is_zero(goal)[..., None], *([scan(posture)] if scan else [])], -1)


def critic_reflection(mirror: Mirror, scan: HeightScan | None) -> Reflection:
    privileged = [mirror.vector, mirror.scalar, mirror.twist, mirror.per_foot, mirror.scalar]
    privileged += [scan.reflection] if scan else []
    return Reflection.join(_goal_reflection(mirror), _frame_reflection(mirror), *privileged)


def _goal_reflection(mirror: Mirror) -> Reflection:
    return Reflection.join(mirror.twist, mirror.per_foot, mirror.per_foot)


def _frame_reflection(mirror: Mirror) -> Reflection:
    return Reflection.join(mirror.spin, mirror.vector, mirror.joints, mirror.joints, mirror.joints)
