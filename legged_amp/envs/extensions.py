"""Users' own functions, which settings choose by name, and what those functions are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.posture import Posture

Function = TypeVar("Function", bound=Callable[..., Tensor])


@dataclass(frozen=True)
class Sensors:
    """What a real robot knows. Vectors are in the root frame. Do not change them in place.

    Attributes:
        command: (robots, any), as the policy is given it. For velocity: forward m/s, leftward m/s and yaw rad/s.
        base_ang_vel: (robots, 3), rad/s.
        projected_gravity: (robots, 3), of unit length: (0, 0, -1) when upright.
        joint_pos: (robots, J), rad, in the order of the robot's spec.
        joint_vel: (robots, J), rad/s.
    """

    command: Tensor
    base_ang_vel: Tensor
    projected_gravity: Tensor
    joint_pos: Tensor
    joint_vel: Tensor


@dataclass(frozen=True)
class TaskInputs(Sensors):
    """The true state of the robots: the values of ``Sensors``, and what only a simulator knows.

    Attributes:
        base_lin_vel: (robots, 3), m/s.
        height: (robots,): of the root above the ground under the feet, m.
        sole_heights: (robots, feet): above the ground, m.
        state: The task's own values, by name, each with a row for each robot. They last an episode.
    """

    base_lin_vel: Tensor
    height: Tensor
    sole_heights: Tensor
    state: dict[str, Tensor] = field(default_factory=dict, kw_only=True)
    _names: Sequence[str] = field(default=(), kw_only=True, repr=False)
    _posture: Any = field(default=None, kw_only=True, repr=False, compare=False)
    _goal: Any = field(default=None, kw_only=True, repr=False, compare=False)

    @property
    def commands(self) -> dict[str, Tensor]:
        """(robots,) for each of the task's commands, by name, as they were drawn."""
        return {name: self.command[:, index] for index, name in enumerate(self._names)}

    @property
    def position(self) -> Tensor:
        """(robots, 2): of the root on the floor, m. Episodes start at 0, or at the middle of their tile."""
        xy = self._posture.state.root_pos_w[:, :2]
        return xy if self._posture.ground is None else xy - self._posture.ground.middle_of(xy.detach())

    @property
    def heading(self) -> Tensor:
        """(robots,): from the floor's X to the root's forward axis, rad."""
        return rotations.heading(self._posture.state.root_quat_w)

    @property
    def has_fallen(self) -> Tensor:
        """(robots,) bools: the root is at half its standing height, or has tilted by 60 degrees."""
        return self._posture.has_fallen

    @property
    def foot_positions(self) -> Tensor:
        """(robots, feet, 3), m, in the root frame."""
        return self._posture.feet_b

    def link_positions(self, *links: str) -> Tensor:
        """(robots, ``links``, 3), m, in the root frame. Each is a link of the model, or a role such as left_hand."""
        return self._posture.links_b(links)


def task_inputs(
    command: Tensor,
    posture: Posture,
    names: Sequence[str] = (),
    state: dict[str, Tensor] | None = None,
    goal: Tensor | None = None,
) -> TaskInputs:
    """``goal`` is what the actor saw of a built-in task before the step."""
    sensed = (command, posture.state.ang_vel_b, posture.gravity_b, posture.state.joint_pos, posture.state.joint_vel)
    true = (posture.lin_vel_b, posture.height, posture.sole_heights)
    return TaskInputs(*sensed, *true, state=state or {}, _names=names, _posture=posture, _goal=goal)


class Registry(Generic[Function]):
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


OBSERVATIONS = Registry[Callable[[Sensors], Tensor]]("observation", "policy.observations")
FEATURES = Registry[Callable[[TaskInputs], Tensor]]("feature", "amp.features")
COMMAND_SOURCES = Registry[Callable[[int, torch.device], Tensor]]("command_source", "commands.source")


def register_observation(name: str, function: Callable[[Sensors], Tensor]) -> None:
    """Offer an observation. The setting ``policy.observations: [name]`` shows it to the actor.

    Args:
        name: For the setting.
        function: From ``Sensors`` to (robots, any) values in any unit, since they are normalised. It becomes part of
            ``policy.onnx``, so it uses torch operations alone, and no branch on values.
    """
    OBSERVATIONS.add(name, function)


def register_feature(name: str, function: Callable[[TaskInputs], Tensor]) -> None:
    """Offer a feature. With ``name`` in the setting ``amp.features``, the discriminator sees it in every frame.

    Args:
        name: For the setting. It replaces a built-in feature of that name.
        function: From ``TaskInputs`` to (robots, any) values. The clips and the simulation both go through it, so it
            is given no command or state, and must not depend on position or heading.
    """
    FEATURES.add(name, function)


def register_command_source(name: str, function: Callable[[int, torch.device], Tensor]) -> None:
    """Offer a distribution of velocity commands. The setting ``commands.source: name`` trains on it.

    Args:
        name: For the setting.
        function: From a count and a device to (count, 3) commands there: forward m/s, leftward m/s and yaw rad/s.
            It draws with torch's generator, or resuming is not exact.
    """
    COMMAND_SOURCES.add(name, function)
