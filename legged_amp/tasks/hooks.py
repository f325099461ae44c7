"""The public face of a task. The built-in tasks derive from these classes too."""

from collections.abc import Mapping

import torch
from torch import Tensor

from legged_amp.envs.extensions import Sensors, TaskInputs


class Task:
    """Subclass it, override what you need, and give the class to ``register_task``. The prior's reward is blended in.

    Each method works on a batch, with torch operations. Keep what lasts an episode in ``robots.state``, and nothing
    in ``self``. Episodes start at rest. To keep the velocity task's gait, extend ``VelocityTask`` instead.
    """

    commands: Mapping[str, tuple[float, float]] = {}
    """The name and range of each value that the policy is told. They make up its input ``command``, in this order."""
    mirror_signs: Mapping[str, int] | None = None
    """What a left-right mirror does to each command, as 1 or -1. With None the policy is not made symmetric."""
    hold_seconds: float = 4.0
    """The mean time between changes of those commands."""
    exam_seconds: float = 6.0
    """The length of an episode of the exam."""

    def sample_commands(self, count: int, device: torch.device) -> Tensor:
        """(``count``, commands) on ``device``. By default each is uniform over its range."""
        low, high = torch.tensor([*self.commands.values()], device=device).float().view(-1, 2).T
        return low.lerp(high, torch.rand(count, len(low), device=device))

    def reset(self, robots: TaskInputs) -> Mapping[str, Tensor] | None:
        """Begin episodes: put the first values of your own state into ``robots.state``.

        To start the robots otherwise, return new values for some of ``position``, ``heading``, ``height``,
        ``base_lin_vel``, ``base_ang_vel``, ``joint_pos`` and ``joint_vel``.
        """
        return None

    def update(self, robots: TaskInputs) -> None:
        """After each control step, and before the other methods: give entries of ``robots.state`` their new values."""
        return

    def reward(self, robots: TaskInputs) -> Tensor:
        """(robots,) values of about 0 to 1, for the step that has led to ``robots``."""
        raise NotImplementedError

    def terminate(self, robots: TaskInputs) -> Tensor:
        """(robots,) bools that end an episode as a failure. By default, whether ``robots`` have fallen."""
        return robots.has_fallen

    def success(self, robots: TaskInputs) -> Tensor:
        """(robots,) bools. An episode of the exam succeeds if this holds of ``robots`` in 90% of its second half."""
        raise NotImplementedError

    def steer(self, robots: TaskInputs) -> Mapping[str, Tensor]:
        """Commands that the policy is told in place of those that were drawn, by name, each (robots,).

        This is where a goal on the floor becomes one as seen from ``robots``. It is no part of the policy's file,
        so on a real robot your own code does the same.
        """
        return {}

    def observe(self, sensors: Sensors) -> Tensor | None:
        """(robots, any) further values for the actor, from ``sensors``. It becomes part of the policy's file."""
        return None


class VelocityTask(Task):
    """A ``Task`` that has all of the velocity task: its gait, warm start, styles, exam, viewer and export.

    ``super().reward(robots)`` is that task's reward. Your ``commands`` follow ``forward``, ``sideways`` and
    ``yaw_rate``, and the policy can start from any velocity run of its robot, with ``init``.
    """

    def velocity(self, commands: Mapping[str, Tensor]) -> Tensor:
        """(robots, 3): the velocity to follow, from the ``commands`` that the policy is told.

        It becomes part of the policy's file. Override it, and the three velocities are no commands any more.
        """
        return torch.stack([commands[name] for name in VELOCITY], 1)


VELOCITY = ("forward", "sideways", "yaw_rate")
