"""The vectorised environment: follow a velocity command."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from legged_amp.amp.windows import FrameWindows
from legged_amp.envs.commands import is_zero
from legged_amp.envs.curriculum import Curriculum
from legged_amp.envs.disturbances import Disturbances
from legged_amp.envs.observations import COMMAND_SIZE, critic_observation
from legged_amp.envs.starts import Starts, draw_starts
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
    """Ran out of time or off its tile, and did not terminate."""
    blew_up: Tensor
    last_critic_obs: Tensor
    """What the critic would have seen with no reset."""
    window: Tensor
    has_style: Tensor
    """Whether the window is for the prior: not after a blow-up, nor when the command is to stand."""


class LocomotionEnv:
    """Resets are masks over starts drawn in advance, so no shape depends on data and a device never has to wait."""

    _STATE = (
        *("_steps", "_age", "_first_rows", "_spare_order"),
        *("_order", "_next_phase", "_smoothed_twist", "actor_obs", "critic_obs"),
    )

    starts: Starts
    _first_rows: list[Tensor]

    def __init__(self, task: Task, simulator: Simulator) -> None:
        self.task, self.simulator = task, simulator
        settings, amp, dt = task.experiment.env, task.experiment.amp, task.experiment.env.control_dt
        count = self.num_envs = settings.num_envs
        self._episode_steps = max(1, round(settings.episode_seconds / dt))
        self._change_chance = dt / task.experiment.commands.hold_seconds
        self._smoothing = dt / (dt + task.experiment.reward.smoothing_seconds)
        self._windows = FrameWindows(count, len(task.features.labels), amp.frames, amp.spacing, task.device)
        self._disturbances = Disturbances(task.experiment.worlds, count, task.interface.num_joints, dt, task.device)
        self.curriculum = Curriculum(task.ground, count, dt) if task.ground else None
        self._steps = 0
        self._draw()
        everyone = torch.ones(count, dtype=torch.bool, device=task.device)
        self._age = torch.zeros_like(everyone, dtype=torch.long)
        self._restart(everyone, self._first_rows, self.starts.state)
        self._age = torch.randint_like(self._age, self._episode_steps)  # so that time-outs do not come all at once

    def step(self, actions: Tensor) -> Step:
        """In order: physics; reward, window and termination from the true last frame; new commands; resets; pushes."""
        task, interface = self.task, self.task.interface
        actions = interface.bounded(actions)
        self.simulator.step(self._disturbances.actuate(interface.joint_targets(actions)))
        state = self.simulator.state().to(task.device)
        sane = is_sane(state)
        state = RobotState(*_replace_rows(~sane, [self.starts.state.packed], [state.packed]))
        posture = Posture(state, task.kinematics, task.ground)

        command = self.actor_obs[:, :COMMAND_SIZE]
        twist = torch.lerp(self._smoothed_twist, posture.twist_b, self._smoothing)
        reward = task.reward(command, twist, posture, actions, self.actor_obs)
        self._windows.push(task.features(posture))
        window = task.with_command(self._windows.current(), command)
        self._age = self._age + 1
        blew_up = ~sane
        terminated = posture.has_fallen | blew_up
        ended = terminated | (self._age >= self._episode_steps)
        if self.curriculum:
            ended = ended | self.curriculum.has_left(state.root_pos_w)
            self.curriculum.update(command, posture.twist_b, state.root_pos_w, ended, terminated)

        changes = torch.rand(self.num_envs, 1, device=task.device) < self._change_chance
        order = torch.where(changes, self._spare_order, self._order)
        goal, next_phase = interface.goal(order[:, :COMMAND_SIZE], self._next_phase, order[:, COMMAND_SIZE:])
        frame = interface.frame_of(posture, actions)
        actor_obs = interface.observe(goal, self._disturbances.sense(frame), interface.past(self.actor_obs))
        critic_obs = critic_observation(goal, frame, posture, twist, task.scan)

        self._steps += 1
        if self._steps % _STEPS_BETWEEN_DRAWS == 0:
            self._draw()
        self._restart(ended, [order, next_phase, twist, actor_obs, critic_obs], state)
        return Step(
            actor_obs=self.actor_obs,
            critic_obs=self.critic_obs,
            task_reward=reward * sane,
            terminated=terminated,
            truncated=ended & ~terminated,
            blew_up=blew_up,
            last_critic_obs=critic_obs,
            window=window,
            has_style=sane & ~is_zero(command),
        )

    def state_dict(self) -> dict[str, Any]:
        """All that the next step depends on, the random generator aside."""
        state = {name: {key: getattr(part, key) for key in part._STATE} for name, part in self._parts().items()}
        starts = [self.starts.state.packed, self.starts.feature_history]
        return state | {"starts": starts, "simulator": self.simulator.snapshot()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        def here(value: Any) -> Any:
            if isinstance(value, list):
                return [here(item) for item in value]
            return value.to(self.task.device, copy=True) if isinstance(value, Tensor) else value

        for name, part in self._parts().items():
            for key in part._STATE:
                setattr(part, key, here(state[name][key]))
        packed, feature_history = here(state["starts"])
        self.starts = replace(self.starts, state=RobotState(packed), feature_history=feature_history)
        self.simulator.restore(state["simulator"])

    def _parts(self) -> dict[str, Any]:
        parts = {"episodes": self, "windows": self._windows, "disturbances": self._disturbances}
        return parts | ({"curriculum": self.curriculum} if self.curriculum else {})

    def _draw(self) -> None:
        starts = self.starts = draw_starts(self.task, self.num_envs, self._windows.span)
        order = torch.cat([starts.actor_obs[:, :COMMAND_SIZE], starts.beat], 1)
        self._first_rows = [order, starts.next_phase, starts.smoothed_twist, starts.actor_obs, starts.critic_obs]
        command = self.task.commands.sample(self.num_envs)
        self._spare_order = torch.cat([command, self.task.interface.clock.beat(command)], 1)

    def _restart(self, mask: Tensor, going_on: list[Tensor], now: RobotState) -> None:
        """Start new episodes where ``mask`` is true, and go on from the given values elsewhere."""
        start = self.starts.state.moved(self.curriculum.centre) if self.curriculum else self.starts.state
        self.simulator.set_state(*self._disturbances.restart(mask, start, now))
        self._windows.reset(mask, self.starts.feature_history)
        self._age = self._age.masked_fill(mask, 0)
        carried = _replace_rows(mask, self._first_rows, going_on)
        # An order is a command and its beat.
        self._order, self._next_phase, self._smoothed_twist, self.actor_obs, self.critic_obs = carried


def _replace_rows(mask: Tensor, new: list[Tensor], old: list[Tensor]) -> list[Tensor]:
    """Few rows are chosen. A CPU gains by looking which, where a GPU would have to wait for the answer."""
    if not mask.is_cpu:
        return [torch.where(mask[:, None], *pair) for pair in zip(new, old, strict=True)]
    rows = mask.nonzero()[:, 0]
    return [kept.index_copy(0, rows, fresh[rows]) for fresh, kept in zip(new, old, strict=True)] if len(rows) else old
