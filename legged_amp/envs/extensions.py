"""Users' own reward terms, observations and command sources. Settings choose them by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

from legged_amp.errors import LeggedAmpError, suggest


@dataclass(frozen=True)
class Sensors:
    """What a real robot knows, a row for each robot. Vectors are in the root frame."""

    command: Tensor
    base_ang_vel: Tensor
    projected_gravity: Tensor
    joint_pos: Tensor
    joint_vel: Tensor


@dataclass(frozen=True)
class RewardInputs(Sensors):
    """The true values after a step, with what only a simulator knows."""

    base_lin_vel: Tensor
    height: Tensor
    sole_heights: Tensor
    joint_targets: Tensor
    previous_joint_targets: Tensor


Function = TypeVar("Function", bound=Callable[..., Tensor])


class _Registry(Generic[Function]):
    def __init__(self, kind: str, key: str) -> None:
        self._kind, self._key = kind, key
        self._functions: dict[str, Function] = {}

    def add(self, name: str, function: Function) -> None:
        if not isinstance(name, str) or not callable(function):
            raise TypeError(f"register_{self._kind} takes a name and a function")
        self._functions[name] = function

    def find(self, name: str) -> Function:
        if name not in self._functions:
            known = f" {suggest(name, self._functions)}" if self._functions else ""
            raise LeggedAmpError(
                f"'{self._key}' names '{name}', which is not registered. "
                f"Give the file that calls register_{self._kind} for it as --plugin FILE.py.{known}"
            )
        return self._functions[name]

    def checked(self, name: str, result: object, shape: tuple[int | None, ...]) -> Tensor:
        """A wrong shape would broadcast without a word. ``None`` allows any size."""
        found = tuple(result.shape) if isinstance(result, Tensor) else None
        if found is None or len(found) != len(shape) or any(w not in (None, f) for w, f in zip(shape, found)):  # noqa: B905
            raise LeggedAmpError(
                f"'{self._key}': '{name}' returned {type(result).__name__ if found is None else found}. "
                f"Make it return a tensor of shape {str(shape).replace('None', 'any')}."
            )
        assert isinstance(result, Tensor)
        return result.float()


REWARDS = _Registry[Callable[[RewardInputs], Tensor]]("reward", "reward.terms")
OBSERVATIONS = _Registry[Callable[[Sensors], Tensor]]("observation", "policy.observations")
COMMAND_SOURCES = _Registry[Callable[[int, torch.device], Tensor]]("command_source", "commands.source")


def register_reward(name: str, function: Callable[[RewardInputs], Tensor]) -> None:
    """``function`` returns one number for each robot. ``reward.terms: {name: weight}`` adds it to the task reward."""
    REWARDS.add(name, function)


def register_observation(name: str, function: Callable[[Sensors], Tensor]) -> None:
    """``function`` returns (robots, any) values. ``policy.observations: [name]`` shows them to the actor.

    It becomes part of ``policy.onnx``, so it uses torch operations alone, and no branch on values.
    """
    OBSERVATIONS.add(name, function)


def register_command_source(name: str, function: Callable[[int, torch.device], Tensor]) -> None:
    """``function(count, device)`` returns (count, 3) commands. ``commands.source: name`` trains on them."""
    COMMAND_SOURCES.add(name, function)
