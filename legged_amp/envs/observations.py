"""What the actor sees, and what an action means. Training and the exported policy share this code."""

import torch
from torch import Tensor, nn

from legged_amp.configs.experiment import PolicySettings
from legged_amp.envs.own_observations import OwnObservations
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.tasks.goal import COMMAND_SIZE, Goal

_TILT = 5  # the column of a frame that holds 1 less the tilt's cosine
_UPRIGHT_BELOW, _FALLEN_ABOVE = 0.2, 0.7  # 37 and 73 degrees
_INSIDE_RAD = 1e-6  # so that a limit is not passed by rounding to single precision


class ActorInterface(nn.Module):
    """The actor's observation is the task's goal, sensor frames, newest first, and any of the user's own.

    A frame holds only what a robot measures, and is all zeros at rest, so a history of zeros is a true one.
    """

    default_joint_pos: Tensor
    _down: Tensor
    _lower: Tensor
    _upper: Tensor

    def __init__(self, robot: Robot, settings: PolicySettings, goal: Goal, mirror: Mirror | None) -> None:
        super().__init__()
        self.goal = goal
        self.register_buffer("default_joint_pos", torch.tensor(robot.per_joint("default")), persistent=False)
        self.register_buffer("_down", torch.tensor([0.0, 0.0, -1.0]), persistent=False)
        self.register_buffer("_lower", torch.tensor(robot.per_joint("lower")) + _INSIDE_RAD, persistent=False)
        self.register_buffer("_upper", torch.tensor(robot.per_joint("upper")) - _INSIDE_RAD, persistent=False)
        self.action_scale, self._limit, self._clips_targets = (
            settings.action_scale,
            settings.action_limit,
            settings.clip_targets,
        )
        self.history, self._fallen_scale = settings.history, settings.fallen_action_scale
        self.num_joints = len(robot.joints)
        self.frame_widths = [3, 3, *[self.num_joints] * 3]
        """Angular velocity, gravity, joint angles, joint rates and the last action."""
        self.frame_size = sum(self.frame_widths)
        self._own = OwnObservations(settings.observations, robot, mirror) if settings.observations else None
        self.size = goal.size + self.history * self.frame_size + (self._own.size if self._own else 0)

    @property
    def labels(self) -> list[str]:
        """Of the observation's values."""
        frames = [f"frame {age} {index}" for age in range(self.history) for index in range(self.frame_size)]
        return [*self.goal.labels, *frames, *(self._own.labels if self._own else ())]

    def frame(
        self, ang_vel_b: Tensor, gravity_b: Tensor, joint_pos: Tensor, joint_vel: Tensor, last_action: Tensor
    ) -> Tensor:
        return torch.cat(
            [ang_vel_b, gravity_b - self._down, joint_pos - self.default_joint_pos, joint_vel, last_action], -1
        )

    def frame_of(self, posture: Posture, last_action: Tensor) -> Tensor:
        state = posture.state
        return self.frame(state.ang_vel_b, posture.gravity_b, state.joint_pos, state.joint_vel, last_action)

    def observe(self, command: Tensor, goal: Tensor, frame: Tensor, past: Tensor) -> Tensor:
        expected = self.goal.expected_readings(goal)
        seen = frame if expected is None else frame - nn.functional.pad(expected, (0, self.num_joints))
        if self._own is None:
            return torch.cat([goal, seen, past], -1)
        ang_vel, gravity, joint_pos, joint_vel, _ = frame.split(self.frame_widths, -1)
        sensed = [ang_vel, gravity + self._down, joint_pos + self.default_joint_pos, joint_vel]
        return torch.cat([goal, seen, past, self._own(torch.cat([command[..., :COMMAND_SIZE], *sensed], -1))], -1)

    def goal_in(self, observation: Tensor) -> Tensor:
        return observation[..., : self.goal.size]

    def last_action(self, observation: Tensor) -> Tensor:
        return observation[..., : self.goal.size + self.frame_size][..., -self.num_joints :]

    def joint_vel_in(self, observation: Tensor) -> Tensor:
        return observation[..., : self.goal.size + self.frame_size - self.num_joints][..., -self.num_joints :]

    def past(self, observation: Tensor) -> Tensor:
        """The frames of an observation that the next one keeps."""
        return observation[..., self.goal.size : self.goal.size + (self.history - 1) * self.frame_size]

    def bounded(self, action: Tensor) -> Tensor:
        return action.clamp(-self._limit, self._limit)

    def joint_targets(self, action: Tensor, observation: Tensor) -> Tensor:
        targets = self.default_joint_pos + self._scale(observation[..., self.goal.size + _TILT, None]) * action
        if (offset := self.goal.pose_offset(self.goal_in(observation))) is not None:
            targets = targets + offset
        return targets.maximum(self._lower).minimum(self._upper) if self._clips_targets else targets

    def action_for(self, joint_targets: Tensor, gravity_b: Tensor) -> Tensor:
        """With no offset from the goal."""
        return self.bounded((joint_targets - self.default_joint_pos) / self._scale(1 + gravity_b[..., 2:]))

    def _scale(self, tilt: Tensor) -> Tensor | float:
        if self._fallen_scale is None:
            return self.action_scale
        share = ((tilt - _UPRIGHT_BELOW) / (_FALLEN_ABOVE - _UPRIGHT_BELOW)).clamp(0, 1)
        return self.action_scale + share * (self._fallen_scale - self.action_scale)

    def reflection(self, mirror: Mirror) -> Reflection:
        own = [self._own.reflection] if self._own else []
        return Reflection.join(self.goal.reflection(mirror), *[frame_reflection(mirror)] * self.history, *own)


def frame_reflection(mirror: Mirror) -> Reflection:
    return Reflection.join(mirror.spin, mirror.vector, mirror.joints, mirror.joints, mirror.joints)
