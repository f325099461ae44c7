"""The vectorised environment. What the robots are asked to do is the task's business."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from legged_amp.amp.windows import FrameWindows
from legged_amp.configs.experiment import EnvSettings, RandomizationSettings
from legged_amp.cuda_graphs import graphed_if
from legged_amp.envs.height_map import true_heights
from legged_amp.envs.mdp import Mdp, Memory, Outcome, with_conditions
from legged_amp.envs.observations import Groups
from legged_amp.envs.randomization import Disturbances, described
from legged_amp.envs.reward_terms import RewardTerms, Transition
from legged_amp.envs.tensor_trees import copied, copy_into
from legged_amp.envs.terrain import Curriculum, HeightScan, MapSensor
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.options import RandomizedPhysics
from legged_amp.sim.protocol import Simulator, is_sane
from legged_amp.sim.terrain.ground import Ground

AnyMdp = TypeVar("AnyMdp", bound=Mdp)
Episode = Mapping[str, Tensor]
"""A row for each robot of: ``command``, ``goal_state``, ``actor_obs``, ``critic_obs`` and ``earlier_action``."""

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
    was_set: Tensor
    """Whether the robot was then reset or pushed, so that its next state does not follow by physics."""


class Environment(Generic[AnyMdp]):
    """Resets are masks over starts drawn in advance, so no shape depends on data and a device never has to wait.

    All that lasts from one step to the next is in ``tensors``, and is written in place. ``actuation``, ``outcome``
    and ``observe`` change none of it, and can be differentiated, so they also serve for states that a model predicts.
    """

    def __init__(
        self,
        task: AnyMdp,
        simulator: Simulator,
        settings: EnvSettings,
        randomization: RandomizationSettings,
        reward_terms: RewardTerms,
        physics: RandomizedPhysics,
        cuda_graphs: bool = False,
    ) -> None:
        self.cuda_graphs, self._after_physics = cuda_graphs, graphed_if(cuda_graphs, self._conclude)
        self.task, self.simulator, self.reward_terms = task, simulator, reward_terms
        motion, device, dt, count = task.motion, task.device, settings.control_dt, settings.num_envs
        self.num_envs, self.control_dt = count, dt
        self.physics = torch.tensor(described(physics, task.robot), dtype=torch.float32, device=device)
        self.episode_steps = max(1, round(settings.episode_seconds / dt))
        self._disturbances = Disturbances(randomization, count, task.interface.frame, dt, device)
        terrain, shares, eyes = task.landscape.for_training, list(task.landscape.shares.values()), task.interface.ground
        self.ground, self.curriculum = Ground(terrain, device) if terrain else None, None
        if self.ground:
            self.curriculum = Curriculum(self.ground, shares, count, dt, simulator.suffers_from_crowds)
        self._scan = HeightScan(device) if self.ground and not eyes else None
        self._map = MapSensor(randomization, eyes.points, count) if eyes else None
        self._steps, self._drawn = 0, copied(self._draw())
        features = self._drawn["feature_history"].shape[-1]
        self._windows = FrameWindows(count, features, motion.frames, motion.spacing, device)
        self._episode, self._memory = copied(self._drawn["episode"]), copied(self._drawn["memory"])
        self.command, self.actor_obs, self.critic_obs = (
            self._episode[k] for k in ("command", "actor_obs", "critic_obs")
        )
        self._age = torch.zeros(count, dtype=torch.long, device=device)
        self._set_state(*self._restart(self._age == 0, RobotState(self._drawn["state"])))
        self._age.random_(self.episode_steps)  # so that time-outs do not come all at once

    def step(self, actions: Tensor) -> Step:
        return self.advance(self.actuate(actions))

    def actuate(self, actions: Tensor) -> Actuation:
        """The part of a step that comes before the physics."""
        actuation, sent = self.actuation(self._episode, self._disturbances.sent, actions)
        self._disturbances.sent.copy_(sent)
        return actuation

    def actuation(self, episode: Episode, sent: Tensor, actions: Tensor) -> tuple[Actuation, Tensor]:
        """With the targets that are on their way to the motors, before and after."""
        actions = self.task.interface.bounded(actions)
        targets = self.task.interface.joint_targets(actions, episode["actor_obs"])
        motor_targets, sent = self._disturbances.delayed(targets, sent)
        return Actuation(actions, targets, motor_targets), sent

    def moment(self) -> dict[str, Any]:
        """All that those three need in order to go on from now, with a row for each robot. They are no copies."""
        past = {"sent": self._disturbances.sent.transpose(0, 1), "frames": self._windows.history}
        state = self.simulator.state().packed.to(self.task.device)
        return {"episode": self._episode, "memory": self._memory, "state": state, **past}

    def advance(self, actuation: Actuation) -> Step:
        self.simulator.step(actuation.motor_targets)
        step, restarts = self._after_physics(actuation, self.simulator.state().packed.to(self.task.device))
        self._set_state(*restarts)
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_DRAWS == 0:
            copy_into(self._drawn, self._draw())
        return step

    def outcome(
        self, episode: Episode, memory: Memory, actuation: Actuation, posture: Posture
    ) -> tuple[Outcome, Tensor]:
        """Of a step that has led to ``posture``, with the weighted (robots, terms) added to the task's reward."""
        interface, observation = self.task.interface, episode["actor_obs"]
        outcome = self.task.outcome(episode["command"], interface.groups.get(observation, "goal"), posture, memory)
        if outcome.strain_weight is not None:
            state = posture.state
            strain = self.reward_terms.body.motors.strain(actuation.targets, state.joint_pos, state.joint_vel)
            outcome = replace(outcome, reward=outcome.reward - outcome.strain_weight * strain)
        if not self.reward_terms.names:
            return outcome, actuation.actions[:, :0]
        actions = (actuation.actions, interface.newest(observation, "last_action"), episode["earlier_action"])
        targets = (actuation.targets, *interface.joint_targets(torch.stack(actions[1:]), observation))
        # The critic's frame has no sensor noise.
        last_joint_vel = interface.frame.get(self.critic_groups.get(episode["critic_obs"], "frame"), "joint_vel")
        command = interface.goal.inputs.get(episode["command"], "command")
        terms = self.reward_terms(
            Transition(command, posture, actions, targets, actuation.motor_targets, last_joint_vel)
        )
        terms = terms if outcome.share_of_terms is None else terms * outcome.share_of_terms[:, None]
        return replace(outcome, reward=outcome.reward + terms.sum(1)), terms

    def observe(self, episode: Episode, memory: Memory, command: Tensor, actions: Tensor, posture: Posture) -> Episode:
        """The episode after that step. ``memory`` is as the step left it, and ``command`` is for the next one."""
        interface, observation = self.task.interface, episode["actor_obs"]
        told = self.task.told(command, posture, memory)
        goal, goal_state = interface.goal(told, episode["goal_state"])
        frame, heights = interface.frame_of(posture, actions), self._map(posture) if self._map else None
        return {
            "earlier_action": interface.newest(observation, "last_action"),  # a view, so it is copied first
            "command": command,
            "goal_state": goal_state,
            "actor_obs": interface.observe(
                told, goal, self._disturbances.sense(frame), interface.next_past(observation), heights
            ),
            "critic_obs": self.critic_groups.join(**self._critic_groups(goal, frame, posture, memory)),
        }

    def _conclude(self, actuation: Actuation, packed_state: Tensor) -> tuple[Step, tuple[Tensor, Tensor]]:
        """In order: reward, window and termination from the true last frame; new commands; resets; pushes."""
        task, state = self.task, RobotState(packed_state)
        blew_up = ~is_sane(state)
        _replace_rows(blew_up, {"state": state.packed}, self._drawn)
        posture = Posture(state, task.motion.kinematics, self.ground)

        outcome, terms = self.outcome(self._episode, self._memory, actuation, posture)
        task.note(outcome)
        self._windows.push(task.features(posture))
        window = with_conditions(self._windows.current(), outcome.conditions)
        self._age += 1
        terminated = (outcome.margin < 0) | blew_up
        ended = terminated | (self._age >= self.episode_steps)
        if outcome.truncated is not None:
            ended = ended | outcome.truncated
        if self.curriculum:
            ended = ended | self.curriculum.has_left(state.root_pos_w)
            self.curriculum.update(self.command, posture.twist_b, state.root_pos_w, ended, terminated)

        command = task.next_command(self.command, self._drawn["next_command"])
        episode = self.observe(self._episode, {**self._memory, **outcome.memory}, command, actuation.actions, posture)
        for live, new in ((self._memory, outcome.memory), (self._episode, episode)):
            for name, values in new.items():
                live[name].copy_(values)
        restarts = self._restart(ended, state)
        step = Step(
            task_reward=outcome.reward.masked_fill(blew_up, 0),
            reward_terms=terms.masked_fill(blew_up[:, None], 0),
            terminated=terminated,
            truncated=ended & ~terminated,
            blew_up=blew_up,
            last_critic_obs=episode["critic_obs"],
            window=window,
            has_style=outcome.has_style & ~blew_up,
            was_set=restarts[0],
        )
        return step, restarts

    def critic_reflection(self, mirror: Mirror) -> Reflection:
        eyes = self.task.interface.ground
        return self.critic_groups.reflection(
            goal=self.task.interface.goal.reflection(mirror),
            frame=self.task.interface.frame_reflection(mirror),
            heights=self._scan.reflection if self._scan else None,
            ground=eyes.reflection(mirror) if eyes else None,
            **self.task.privileged_reflections(mirror),
        )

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
            **({"map": self._map.tensors} if self._map else {}),
            **({"task": self.task.tensors} if self.task.tensors else {}),
        }

    def state_dict(self) -> dict[str, Any]:
        """A copy, on the CPU, of all that the next step depends on, the random generator aside."""
        return copied(self.tensors, "cpu") | {"steps": self._steps, "simulator": self.simulator.snapshot()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        copy_into(self.tensors, state)
        self._steps = state["steps"]
        self.simulator.restore(state["simulator"])

    def _critic_groups(self, goal: Tensor, frame: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        """The newest frame, with what only a simulator knows."""
        groups = {"goal": goal, "frame": frame, **self.task.privileged(goal, posture, memory)}
        if eyes := self.task.interface.ground:
            groups["ground"] = eyes(true_heights(posture, eyes.points), posture.gravity_b, posture.state.joint_pos)
        return groups | ({"heights": self._scan(posture)} if self._scan else {})

    def _draw(self) -> dict[str, Any]:
        task, starts = self.task, self.task.draw_starts(self.num_envs)
        state, frame, past = starts.state, starts.frames[:, 0], starts.frames[:, 1:].flatten(1)
        state = state.turned(self.curriculum.draw_headings()) if self.curriculum else state
        posture = Posture(state, task.motion.kinematics)  # the ground is level where episodes start
        heights = self._map(posture) if self._map else None
        told = task.told(starts.command, posture, starts.memory)
        goal, goal_state = task.interface.goal(told, starts.goal_state)
        seen = self._critic_groups(goal, frame, posture, starts.memory)
        self.critic_groups = Groups(**{name: values.shape[-1] for name, values in seen.items()})
        episode = {
            "command": starts.command,
            "goal_state": goal_state,
            "earlier_action": task.interface.frame.get(starts.frames[:, :2][:, -1], "last_action"),
            "actor_obs": task.interface.observe(told, goal, frame, past, heights),
            "critic_obs": self.critic_groups.join(**seen),
        }
        return {
            "state": state.packed,
            "feature_history": task.features(starts.history),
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


def _replace_rows(mask: Tensor, live: Mapping[str, Tensor], new: Mapping[str, Tensor]) -> None:
    """Few rows are chosen. A CPU gains by looking which, where a GPU would have to wait for the answer."""
    if not mask.is_cpu:
        for name, values in live.items():
            torch.where(mask[:, None], new[name], values, out=values)
    elif len(rows := mask.nonzero()[:, 0]):
        for name, values in live.items():
            values[rows] = new[name][rows]
