"""Calls a user's hooks, and keeps their state as one tensor. Training, the exam and the viewer all go through it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.envs.extensions import TaskInputs, of_shape, task_inputs
from legged_amp.envs.observations import Groups
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.hooks import Task
from legged_amp.tasks.own.goal import Layout

_CAN_BE_SET = ("position", "heading", "height", "base_lin_vel", "base_ang_vel", "joint_pos", "joint_vel")


@contextmanager
def the_same_draws() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield


class OwnEpisodes:
    def __init__(self, name: str, hooks: Task, layout: Layout, example: Posture) -> None:
        self.name, self.hooks, self.layout = name, hooks, layout
        robots = self.inputs(example.state.packed.new_zeros(len(example.state.packed), len(layout.names)), example)
        with the_same_draws():
            hooks.reset(robots)
        count, found = len(robots.command), robots.state
        for key, values in found.items():
            shape = (count,) if isinstance(values, Tensor) and values.dim() == 1 else (count, None)
            of_shape(f"'{name}': reset, as the state '{key}',", values, shape)
        self._likes = {key: values[:0] for key, values in found.items()}
        self.groups = Groups(**{key: values[0].numel() for key, values in found.items()})

    def __deepcopy__(self, memo: dict) -> "OwnEpisodes":
        """Copies of a policy share it."""
        return self

    def inputs(self, command: Tensor, posture: Posture, packed: Tensor | None = None) -> TaskInputs:
        given = command[..., : len(self.layout.names)]
        return task_inputs(given, posture, self.layout.names, {} if packed is None else self.unpacked(packed))

    def unpacked(self, packed: Tensor) -> dict[str, Tensor]:
        return {
            key: self.groups.get(packed, key).reshape(-1, *like.shape[1:]).to(like.dtype)
            for key, like in self._likes.items()
        }

    def packed(self, robots: TaskInputs, others: Mapping[str, Tensor] | None = None) -> Tensor:
        """``others`` are entries of the state that are not the user's."""
        for key in robots.state.keys() - self._likes.keys() - (others or {}).keys():
            raise LeggedAmpError(f"'{self.name}': update sets the state '{key}'. Give it a first value in reset.")
        count = len(robots.command)
        parts = [
            of_shape(f"'{self.name}': update, as the state '{key}',", robots.state[key], (count, *like.shape[1:]))
            for key, like in self._likes.items()
        ]
        return torch.cat([robots.command[:, :0], *(part.reshape(count, -1) for part in parts)], 1)

    def draw(self, count: int, device: torch.device) -> Tensor:
        drawn = self.hooks.sample_commands(count, device)
        return of_shape(f"'{self.name}': commands", drawn, (count, len(self.layout.own))).to(device)

    def reset(self, command: Tensor, posture: Posture) -> tuple[RobotState | None, Tensor]:
        """The robots as the user sets them, or None if they are left alone, and the state."""
        robots = self.inputs(command, posture)
        changes = dict(self.hooks.reset(robots) or {})
        for key, values in changes.items():
            if key not in _CAN_BE_SET:
                raise LeggedAmpError(f"'{self.name}': reset returns '{key}'. {suggest(key, _CAN_BE_SET)}")
            changes[key] = of_shape(f"'{self.name}': reset, as '{key}',", values, tuple(getattr(robots, key).shape))
        if not changes:
            return None, self.packed(robots)
        new = {key: changes.get(key, getattr(robots, key)) for key in _CAN_BE_SET}
        quat = posture.state.turned(new["heading"] - robots.heading).root_quat_w
        root = torch.cat([new["position"], new["height"][:, None]], 1)
        lin_vel = rotations.rotate(quat, new["base_lin_vel"])
        state = RobotState.of(root, quat, lin_vel, new["base_ang_vel"], new["joint_pos"], new["joint_vel"])
        return state, self.packed(robots)

    def told(self, command: Tensor, robots: TaskInputs) -> Tensor:
        """The whole command, after the user's steering."""
        steered, names = self.hooks.steer(robots), self.layout.names
        for key in steered.keys() - names:
            raise LeggedAmpError(f"'{self.name}': steer returns '{key}', which is no command. {suggest(key, names)}")
        values = [
            of_shape(f"'{self.name}': steer", x, (len(command),)) for x in {**robots.commands, **steered}.values()
        ]
        return torch.cat([torch.stack(values, 1), self.layout.style(command)], 1)

    def ask(self, hook: str, robots: TaskInputs) -> Tensor:
        return of_shape(f"'{self.name}': {hook}", getattr(self.hooks, hook)(robots), (len(robots.command),))


class Guide:
    """Follows episodes outside training. A command may have the first state after it, or else that is drawn."""

    def __init__(self, episodes: OwnEpisodes) -> None:
        self._episodes = episodes
        self._state: Tensor | None = None

    def robots(self, command: Tensor, posture: Posture) -> TaskInputs:
        """Call it at the start, and after each step."""
        episodes, size = self._episodes, self._episodes.groups.size
        if self._state is None:
            is_given = command.shape[1] == len(episodes.layout.names) + episodes.layout.styles + size
            self._state = command[:, command.shape[1] - size :] if is_given else episodes.reset(command, posture)[1]
            return episodes.inputs(command, posture, self._state)
        episodes.hooks.update(robots := episodes.inputs(command, posture, self._state))
        self._state = episodes.packed(robots)
        return robots

    def __call__(self, command: Tensor, posture: Posture) -> Tensor:
        return self._episodes.told(command, self.robots(command, posture))
