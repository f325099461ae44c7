"""The vectorised environment: follow a velocity command on flat ground."""

from dataclasses import dataclass

import torch
from torch import Tensor

from legged_amp.amp.windows import FrameWindows
from legged_amp.envs.commands import is_zero
from legged_amp.envs.observations import COMMAND_SIZE, critic_observation
from legged_amp.envs.rewards import task_reward
from legged_amp.envs.starts import draw_starts
from legged_amp.envs.task import Task
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.protocol import Simulator, is_sane

_STEPS_BETWEEN_DRAWS = 48


@dataclass(frozen=True)
class Step:
    """One control step. The observations follow any reset; everything else belongs to the step's own episode."""

    actor_obs: Tensor
    critic_obs: Tensor
    task_reward: Tensor
    terminated: Tensor
    """Fell, or blew up."""
    truncated: Tensor
    """Ran out of time, and did not terminate."""
    blew_up: Tensor
    last_critic_obs: Tensor
    """What the critic would have seen with no reset."""
    window: Tensor
    has_style: Tensor
    """Whether the window is for the prior: not after a blow-up, nor when the command is to stand."""


class LocomotionEnv:
    """Resets are masks over starts drawn in advance, so no shape depends on data and a device never has to wait."""

    def __init__(self, task: Task, simulator: Simulator) -> None:
        self.task, self._simulator = task, simulator
        settings, amp, dt = task.experiment.env, task.experiment.amp, task.experiment.env.control_dt
        self.num_envs = settings.num_envs
        self._episode_steps = max(1, round(settings.episode_seconds / dt))
        self._change_chance = dt / task.experiment.commands.hold_seconds
        self._smoothing = dt / (dt + task.experiment.reward.smoothing_seconds)
        self._windows = FrameWindows(self.num_envs, len(task.features.labels), amp.frames, amp.spacing, task.device)
        self._steps = 0
        self._draw()
        everyone = torch.ones(self.num_envs, dtype=torch.bool, device=task.device)
        self._age = torch.zeros_like(everyone, dtype=torch.long)
        starts = self.starts
        self._restart(everyone, starts.actor_obs, starts.critic_obs, starts.smoothed_twist, starts.next_phase)
        self._age = torch.randint_like(self._age, self._episode_steps)  # so that time-outs do not come all at once

    def step(self, actions: Tensor) -> Step:
        """In order: physics; reward, window and termination from the true last frame; new commands; resets."""
        task, interface = self.task, self.task.interface
        actions = interface.bounded(actions)
        self._simulator.step(interface.joint_targets(actions))
        state = self._simulator.state().to(task.device)
        sane = is_sane(state)
        posture = Posture(
            RobotState(torch.where(sane[:, None], state.packed, self.starts.state.packed)), task.kinematics
        )

        command = self.actor_obs[:, :COMMAND_SIZE]
        twist = torch.lerp(self._smoothed_twist, posture.twist_b, self._smoothing)
        reward = task_reward(command, twist, posture, interface.default_joint_pos, task.experiment.reward)
        self._windows.push(task.features(posture))
        window = task.with_command(self._windows.current(), command)
        self._age = self._age + 1
        blew_up = ~sane
        terminated = posture.has_fallen | blew_up
        truncated = (self._age >= self._episode_steps) & ~terminated

        changes = torch.rand(self.num_envs, 1, device=task.device) < self._change_chance
        goal, next_phase = interface.goal(torch.where(changes, self._spare_command, command), self._next_phase)
        frame = interface.frame_of(posture, actions)
        actor_obs = interface.observe(goal, frame, interface.past(self.actor_obs))
        critic_obs = critic_observation(goal, frame, posture, twist)

        self._steps += 1
        if self._steps % _STEPS_BETWEEN_DRAWS == 0:
            self._draw()
        self._restart(terminated | truncated, actor_obs, critic_obs, twist, next_phase)
        return Step(
            actor_obs=self.actor_obs,
            critic_obs=self.critic_obs,
            task_reward=reward * sane,
            terminated=terminated,
            truncated=truncated,
            blew_up=blew_up,
            last_critic_obs=critic_obs,
            window=window,
            has_style=sane & ~is_zero(command),
        )

    def _draw(self) -> None:
        self.starts = draw_starts(self.task, self.num_envs, self._windows.span)
        self._spare_command = self.task.commands.sample(self.num_envs)

    def _restart(
        self, mask: Tensor, actor_obs: Tensor, critic_obs: Tensor, smoothed_twist: Tensor, next_phase: Tensor
    ) -> None:
        """Start new episodes where ``mask`` is true, and go on from the given values elsewhere."""
        starts, rows = self.starts, mask[:, None]
        self._simulator.set_state(mask, starts.state)
        self._windows.reset(mask, starts.feature_history)
        self._age = self._age.masked_fill(mask, 0)
        self._smoothed_twist = torch.where(rows, starts.smoothed_twist, smoothed_twist)
        self._next_phase = torch.where(rows, starts.next_phase, next_phase)
        self.actor_obs = torch.where(rows, starts.actor_obs, actor_obs)
        self.critic_obs = torch.where(rows, starts.critic_obs, critic_obs)
