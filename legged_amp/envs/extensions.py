"""Users' own reward terms, observations and command sources. Settings choose them by name."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

import torch
from torch import Tensor

from legged_amp.envs.reward_inputs import RewardInputs, Sensors
from legged_amp.errors import LeggedAmpError, suggest

Function = TypeVar("Function", bound=Callable[..., Tensor])


class _Registry(Generic[Function]):
    def __init__(self, kind: str, key: str) -> None:
        self._kind, self._key = kind, key
        self._functions: dict[str, Function] = {}

    def add(self, name: str, function: Function) -> None:
        if not isinstance(name, str) or not callable(function):
            raise TypeError(f"register_{self._kind} takes a name and a function")
        self._functions[name] = function

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def find(self, name: str, built_in: Mapping[str, Function] | None = None) -> Function:
        """A user's function beats a built-in one of the same name."""
        functions = {**(built_in or {}), **self._functions}
        if name not in functions:
            known = f" {suggest(name, functions)}" if functions else ""
            raise LeggedAmpError(
                f"'{self._key}' names '{name}', which is not registered. "
                f"Give the file that calls register_{self._kind} for it as --plugin FILE.py.{known}"
            )
        return functions[name]

    def checked(self, name: str, result: object, shape: tuple[int | None, ...]) -> Tensor:
        return of_shape(f"'{self._key}': '{name}'", result, shape)


def of_shape(function: str, result: object, shape: tuple[int | None, ...]) -> Tensor:
    """What a user's function returned. A wrong shape would broadcast without a word. ``None`` allows any size."""
    found = tuple(result.shape) if isinstance(result, Tensor) else None
    if found is None or len(found) != len(shape) or any(w not in (None, f) for w, f in zip(shape, found)):  # noqa: B905
        raise LeggedAmpError(
            f"{function} returned {type(result).__name__ if found is None else found}. "
            f"Make it return a tensor of shape {str(shape).replace('None', 'any')}."
        )
    assert isinstance(result, Tensor)
    return result.float()


REWARDS = _Registry[Callable[[RewardInputs], Tensor]]("reward", "reward.terms")
OBSERVATIONS = _Registry[Callable[[Sensors], Tensor]]("observation", "policy.observations")
COMMAND_SOURCES = _Registry[Callable[[int, torch.device], Tensor]]("command_source", "commands.source")


def register_reward(name: str, function: Callable[[RewardInputs], Tensor]) -> None:
    """Offer a reward term. The setting ``reward.terms: {name: weight}`` adds it to the task reward of 0 to 1 a step.

    Args:
        name: For the setting, and for its curve in the metrics. It replaces a built-in term of that name.
        function: From ``RewardInputs`` to (robots,) values, called each control step.
    """
    REWARDS.add(name, function)


def register_observation(name: str, function: Callable[[Sensors], Tensor]) -> None:
    """Offer an observation. The setting ``policy.observations: [name]`` shows it to the actor.

    Args:
        name: For the setting.
        function: From ``Sensors`` to (robots, any) values in any unit, since they are normalised. It becomes part of
            ``policy.onnx``, so it uses torch operations alone, and no branch on values.
    """
    OBSERVATIONS.add(name, function)


def register_command_source(name: str, function: Callable[[int, torch.device], Tensor]) -> None:
    """Offer a distribution of velocity commands. The setting ``commands.source: name`` trains on it.

    Args:
        name: For the setting.
        function: From a count and a device to (count, 3) commands there: forward m/s, leftward m/s and yaw rad/s.
            It draws with torch's generator, or resuming is not exact.
    """
    COMMAND_SOURCES.add(name, function)
