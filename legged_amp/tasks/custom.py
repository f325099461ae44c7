"""Registering a user's own task, from a class or from a few functions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from legged_amp.envs.extensions import TaskInputs, of_shape
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import CPU
from legged_amp.tasks.hooks import VELOCITY, Task, VelocityTask
from legged_amp.tasks.own.episodes import the_same_draws
from legged_amp.tasks.registry import add_task

Rule = Callable[[TaskInputs], Tensor]
_DRAWS_FOR_RANGES = 512


def register_task(
    name: str,
    reward: type[Task] | Rule,
    *,
    success: Rule | None = None,
    commands: Callable[[int, torch.device], Tensor] | None = None,
    terminate: Rule | None = None,
    mirror_signs: Sequence[int] | None = None,
) -> None:
    """Offer a task. The setting ``task: name`` trains it, with the prior's style reward blended in.

    Args:
        name: For the setting.
        reward: A subclass of ``Task`` or ``VelocityTask``, which needs no other argument. Or, for a simple task, a
            function from ``TaskInputs`` to (robots,) values of about 0 to 1, each control step.
        success: With such a function: to (robots,) bools, as ``Task.success``.
        commands: From a count and a device to (count, any) commands, which mean what ``reward`` makes of them. They are
            the policy's input ``command``, and change about every 4 s. None gives three zeros.
        terminate: To (robots,) bools that end an episode as a failure. None ends it at a fall.
        mirror_signs: What a left-right mirror does to each value of a command, as 1 or -1: ``(1, -1, -1)`` for a
            velocity. The policy is then symmetric. None turns the setting ``mirror`` off.
    """
    given = {"success": success, "commands": commands, "terminate": terminate}
    functions = {hook: function for hook, function in given.items() if function is not None}
    is_a_class = isinstance(reward, type) and issubclass(reward, Task)
    fits = not functions and mirror_signs is None if is_a_class else success and all(map(callable, functions.values()))
    if not (isinstance(name, str) and callable(reward) and fits):
        raise TypeError("register_task takes a name and a subclass of Task, or a name and functions")
    own: Any = reward if is_a_class else _of_functions(name, functions | {"reward": reward}, mirror_signs)
    _check(name, own)
    add_task(name, own)


def _of_functions(name: str, functions: dict[str, Any], signs: Sequence[int] | None) -> type[Task]:
    draw = functions.pop("commands", lambda count, device: torch.zeros(count, len(VELOCITY), device=device))
    with the_same_draws():
        drawn = of_shape(f"'{name}': commands", draw(_DRAWS_FOR_RANGES, CPU), (_DRAWS_FOR_RANGES, None))
    ranges = {f"command {index}": (min(values), max(values)) for index, values in enumerate(drawn.T.tolist())}
    if signs is not None and len(signs) != len(ranges):
        raise LeggedAmpError(f"register_task: mirror_signs is {signs}. Give {len(ranges)} values, each 1 or -1.")
    members = {hook: staticmethod(function) for hook, function in (functions | {"sample_commands": draw}).items()}
    known = {"commands": ranges, "mirror_signs": signs and dict(zip(ranges, signs, strict=True))}
    return type("OwnTask", (Task,), members | known)


def _check(name: str, own: type[Task]) -> None:
    needed = ["success", *["reward"] * (not issubclass(own, VelocityTask))]
    if missing := [hook for hook in needed if getattr(own, hook) is getattr(Task, hook)]:
        raise LeggedAmpError(f"register_task: '{name}' has no method {' or '.join(missing)}. Add it.")
    for key, ends in own.commands.items():
        is_a_range = isinstance(ends, Sequence) and len(ends) == 2 and -math.inf < ends[0] <= ends[1] < math.inf
        if not is_a_range or (key in VELOCITY and issubclass(own, VelocityTask)):
            raise LeggedAmpError(
                f"register_task: the command '{key}' is {ends}. Give (low, high), under a name that the task lacks."
            )
    if own.mirror_signs is not None and {k: abs(s) for k, s in own.mirror_signs.items()} != dict.fromkeys(
        own.commands, 1
    ):
        raise LeggedAmpError(
            f"register_task: mirror_signs is {own.mirror_signs}. Give {len(own.commands)} values, each 1 or -1."
        )
    if not (own.hold_seconds > 0 and 1 <= own.exam_seconds <= 600):
        raise LeggedAmpError("register_task: hold_seconds must be above 0, and exam_seconds from 1 to 600.")
