"""The vectorised environment. What the robots are asked to do is the task's business."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from legged_amp.amp.windows import FrameWindows
from legged_amp.configs.experiment import EnvSettings, RandomizationSettings, TerrainSettings
from legged_amp.cuda_graphs import graphed_if
from legged_amp.envs.curriculum import Curriculum
from legged_amp.envs.height_scan import HeightScan
from legged_amp.envs.observations import frame_reflection
from legged_amp.envs.randomization import Disturbances
from legged_amp.envs.reward_terms import RewardTerms, Transition
from legged_amp.envs.tensor_trees import copied, copy_into
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.ground import Ground
from legged_amp.sim.protocol import Simulator, is_sane
from legged_amp.sim.terrain import make_terrain
from legged_amp.tasks.goal import COMMAND_SIZE
from legged_amp.tasks.protocol import Memory, Task, with_conditions

_STEPS_BETWEEN_DRAWS = 48


class Actuation(NamedTuple):
    actions: Tensor
    """Within their bounds."""
    targets: Tensor
    motor_targets: Tensor
    """After any delay and offset."""


class Step(NamedTuple):
    """One control step, all of the episode that it belongs to. The environment's observations follow any reset."""

    task_reward: Tensor
    """With the reward terms."""
    reward_terms: Tensor
    """(envs, terms), weighted."""
    terminated: Tensor
    """Failed, or blew up."""
    truncated: Tensor
    """Ran out of time or off its tile, and did not terminate."""
    blew_up: Tensor
    last_critic_obs: Tensor
    """What the critic would have seen with no reset."""
    window: Tensor
    has_style: Tensor
    """Whether the window is for the prior."""


class Environment:
    """Resets are masks over starts drawn in advance, so no shape depends on data and a device never has to wait.

    All that lasts from one step to the next is in ``tensors``, and is written in place.
    """

    def __init__(
        self,
        task: Task,
        simulator: Simulator,
        settings: EnvSettings,
        randomization: RandomizationSettings,
        terrain: TerrainSettings,
        reward_terms: RewardTerms,
        cuda_graphs: bool = False,
    ) -> None:
        self.cuda_graphs, self._after_physics = cuda_graphs, graphed_if(cuda_graphs, self._conclude)
        self.task, self.simulator, self.reward_terms = task, simulator, reward_terms
        motion, device, dt, count = task.motion, task.device, settings.control_dt, settings.num_envs
        self.num_envs, self.control_dt = count, dt
        self._episode_steps = max(1, round(settings.episode_seconds / dt))
        self._windows = FrameWindows(count, len(motion.features.labels), motion.frames, motion.spacing, device)
        self._disturbances = Disturbances(randomization, count, task.interface.num_joints, dt, device)
        self.ground = Ground(make_terrain(terrain.levels), device) if terrain.levels else None
        self._scan = HeightScan(device) if self.ground else None
        self.curriculum = Curriculum(self.ground, count, dt, simulator.suffers_from_crowds) if self.ground else None
        self._steps, self._drawn = 0, copied(self._draw())
        self._episode, self._memory = copied(self._drawn["episode"]), copied(self._drawn["memory"])
        self.command, self.actor_obs, self.critic_obs = (
            self._episode[k] for k in ("command", "actor_obs", "critic_obs")
        )
        self._age = torch.zeros(count, dtype=torch.long, device=device)
        self._set_state(*self._restart(self._age == 0, RobotState(self._drawn["state"])))
        self._age.random_(self._episode_steps)  # so that time-outs do not come all at once

    def step(self, actions: Tensor) -> Step:
        return self.advance(self.actuate(actions))

    def actuate(self, actions: Tensor) -> Actuation:
        """The part of a step that comes before the physics."""
        actions = self.task.interface.bounded(actions)
        targets = self.task.interface.joint_targets(actions, self.actor_obs)
        return Actuation(actions, targets, self._disturbances.actuate(targets))

    def advance(self, actuation: Actuation) -> Step:
        self.simulator.step(actuation.motor_targets)
        step, restarts = self._after_physics(actuation, self.simulator.state().packed.to(self.task.device))
        self._set_state(*restarts)
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_DRAWS == 0:
            copy_into(self._drawn, self._draw())
        return step

    def _conclude(self, actuation: Actuation, packed_state: Tensor) -> tuple[Step, tuple[Tensor, Tensor]]:
        """In order: reward, window and termination from the true last frame; new commands; resets; pushes."""
        task, interface, episode = self.task, self.task.interface, self._episode
        goal, last_action = interface.goal_in(self.actor_obs), interface.last_action(self.actor_obs)
        (actions, targets, motor_targets), state = actuation, RobotState(packed_state)
        blew_up = ~is_sane(state)
        _replace_rows(blew_up, {"state": state.packed}, self._drawn)
        posture = Posture(state, task.motion.kinematics, self.ground)

        outcome, command = task.outcome(goal, posture, self._memory), self.command[:, :COMMAND_SIZE]
        reward, terms = outcome.reward, actions[:, :0]
        if self.reward_terms.names:
            recent_actions = (actions, last_action, episode["earlier_action"])
            recent_targets = (targets, *interface.joint_targets(torch.stack(recent_actions[1:]), self.actor_obs))
            last_joint_vel = interface.joint_vel_in(self.critic_obs)  # which has no sensor noise
            transition = Transition(command, posture, recent_actions, recent_targets, motor_targets, last_joint_vel)
            terms = self.reward_terms(transition).masked_fill(blew_up[:, None], 0)
            terms = terms if outcome.share_of_terms is None else terms * outcome.share_of_terms[:, None]
            reward = reward + terms.sum(1)
        episode["earlier_action"].copy_(last_action)
        self._windows.push(task.motion.features(posture))
        window = with_conditions(self._windows.current(), outcome.conditions)
        self._age += 1
        terminated = outcome.terminated | blew_up
        ended = terminated | (self._age >= self._episode_steps)
        if outcome.truncated is not None:
            ended = ended | outcome.truncated
        if self.curriculum:
            ended = ended | self.curriculum.has_left(state.root_pos_w)
            self.curriculum.update(command, posture.twist_b, state.root_pos_w, ended, terminated)

        self.command.copy_(task.next_command(self.command, self._drawn["next_command"]))
        goal, goal_state = task.goal(self.command, episode["goal_state"])
        frame = interface.frame_of(posture, actions)
        sensed, past = self._disturbances.sense(frame), interface.past(self.actor_obs)
        critic_obs = self._critic_observation(goal, frame, posture, self._memory)
        self.actor_obs.copy_(interface.observe(self.command, goal, sensed, past))
        self.critic_obs.copy_(critic_obs)
        episode["goal_state"].copy_(goal_state)

        step = Step(
            task_reward=reward.masked_fill(blew_up, 0),
            reward_terms=terms,
            terminated=terminated,
            truncated=ended & ~terminated,
            blew_up=blew_up,
            last_critic_obs=critic_obs,
            window=window,
            has_style=outcome.has_style & ~blew_up,
        )
        return step, self._restart(ended, state)

    def critic_reflection(self, mirror: Mirror) -> Reflection:
        parts = [self.task.goal.reflection(mirror), frame_reflection(mirror), self.task.privileged_reflection(mirror)]
        return Reflection.join(*parts, *([self._scan.reflection] if self._scan else []))

    @property
    def estimated_columns(self) -> slice:
        """Of the critic's observation."""
        end = self.critic_obs.shape[1] - (len(self._scan.reflection.order) if self._scan else 0)
        return slice(end - self.task.num_estimated, end)

    @property
    def tensors(self) -> dict[str, Any]:
        """By the names that checkpoints give them."""
        return {
            "episode": self._episode,
            "memory": self._memory,
            "drawn": self._drawn,
            "age": self._age,
            "feature_history": self._windows.history,
            "randomization": self._disturbances.tensors,
            "curriculum": self.curriculum.tensors if self.curriculum else {},
            **({"task": self.task.tensors} if self.task.tensors else {}),
        }

    def state_dict(self) -> dict[str, Any]:
        """A copy, on the CPU, of all that the next step depends on, the random generator aside."""
        return copied(self.tensors, "cpu") | {"steps": self._steps, "simulator": self.simulator.snapshot()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        copy_into(self.tensors, state)
        self._steps = state["steps"]
        self.simulator.restore(state["simulator"])

    def _critic_observation(self, goal: Tensor, frame: Tensor, posture: Posture, memory: Memory) -> Tensor:
        """The newest frame, with what only a simulator knows."""
        heights = [self._scan(posture)] if self._scan else []
        return torch.cat([goal, frame, self.task.privileged(goal, posture, memory), *heights], -1)

    def _draw(self) -> dict[str, Any]:
        task, starts = self.task, self.task.draw_starts(self.num_envs)
        state, frame, past = starts.state, starts.frames[:, 0], starts.frames[:, 1:].flatten(1)
        if self.ground:
            state = state.turned(2 * torch.pi * torch.rand(self.num_envs, device=task.device))
        goal, goal_state = task.goal(starts.command, starts.goal_state)
        episode = {
            "command": starts.command,
            "goal_state": goal_state,
            "earlier_action": starts.frames[:, :2][:, -1, -task.interface.num_joints :],
            "actor_obs": task.interface.observe(starts.command, goal, frame, past),
            "critic_obs": self._critic_observation(goal, frame, Posture(state, task.motion.kinematics), starts.memory),
        }
        return {
            "state": state.packed,
            "feature_history": task.motion.features(starts.history),
            "episode": episode,
            "memory": starts.memory,
            "next_command": task.draw_commands(self.num_envs),
        }

    def _restart(self, mask: Tensor, now: RobotState) -> tuple[Tensor, Tensor]:
        """Start new episodes where ``mask`` is true. Returns the robots that the engine is to set, and their states."""
        start = RobotState(self._drawn["state"])
        start = start.moved(self.curriculum.centre) if self.curriculum else start
        to_set, state = self._disturbances.restart(mask, start, now)
        self._windows.reset(mask, self._drawn["feature_history"])
        self._age.masked_fill_(mask, 0)
        _replace_rows(mask, self._episode, self._drawn["episode"])
        _replace_rows(mask, self._memory, self._drawn["memory"])
        return to_set, state.packed

    def _set_state(self, mask: Tensor, packed_state: Tensor) -> None:
        self.simulator.set_state(mask, RobotState(packed_state))


def _replace_rows(mask: Tensor, live: dict[str, Tensor], new: dict[str, Tensor]) -> None:
    """Few rows are chosen. A CPU gains by looking which, where a GPU would have to wait for the answer."""
    if not mask.is_cpu:
        for name, values in live.items():
            torch.where(mask[:, None], new[name], values, out=values)
    elif len(rows := mask.nonzero()[:, 0]):
        for name, values in live.items():
            values[rows] = new[name][rows]
