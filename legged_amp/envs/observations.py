"""What the actor sees, and what an action means. Training and the exported policy share this code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.configs.experiment import PolicySettings
from legged_amp.envs.extensions import OBSERVATIONS, Sensors
from legged_amp.envs.height_map import GroundAtTheFeet
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

_UPRIGHT_BELOW, _FALLEN_ABOVE = 0.2, 0.7  # 1 less the cosine of 37 and of 73 degrees
_INSIDE_RAD = 1e-6  # so that a limit is not passed by rounding to single precision


class Groups:
    """Named groups of values, side by side in the last dimension of one tensor."""

    def __init__(self, **widths: int) -> None:
        self.widths, self.size = widths, sum(widths.values())
        ends = zip(widths.items(), accumulate(widths.values()), strict=True)
        self.columns = {name: slice(end - width, end) for (name, width), end in ends}

    def join(self, **groups: Tensor) -> Tensor:
        return torch.cat([groups[name] for name, width in self.widths.items() if width], -1)

    def split(self, joined: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.widths, joined.split(list(self.widths.values()), -1), strict=True))

    def get(self, joined: Tensor, name: str) -> Tensor:
        return joined[..., self.columns[name]]

    def filled(self, values: Mapping[str, float]) -> Tensor:
        """(size,), from one number for each group."""
        return torch.tensor([values[name] for name, width in self.widths.items() for _ in range(width)])

    def reflection(self, **parts: Reflection | None) -> Reflection:
        return Reflection.join(*filter(None, (parts[name] for name, width in self.widths.items() if width)))


class Goal(nn.Module, ABC):
    """A task's part of the actor's observation. Buffers are stored with the policy.

    Training and ``policy.onnx`` run the same ``forward``, so it uses torch alone, with no branch on values.
    """

    size: int
    """Of its part of the observation."""
    state_size: int = 0
    """Of what it remembers from step to step. That is all zeros for a robot that starts at rest."""
    inputs: Groups = Groups(command=3)
    """The graph's inputs that make up a command. The first is called ``command``, and can have any width."""
    facts: Mapping[str, Any] = {}
    """Further keys for the policy's metadata."""
    observations: Mapping[str, Callable[[Sensors], Tensor]] = {}
    """Of a user's task, beside those that the settings name."""
    guide: Callable[[], Callable[[Tensor, Posture], Tensor]] | None = None
    """Of a user's task: makes what turns commands into those that the policy is told, outside training."""

    @property
    def labels(self) -> list[str]:
        """Of its part of the observation. Fine-tuning carries weights over by these."""
        return [f"goal {index}" for index in range(self.size)]

    @abstractmethod
    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The (robots, size) observation now, and the state a control step later."""

    @abstractmethod
    def reflection(self, mirror: Mirror) -> Reflection:
        """What becomes of the observation in a mirror."""

    def command_reflection(self, mirror: Mirror) -> Reflection:
        """The same of the input ``command``."""
        return mirror.twist

    def pose_offset(self, observation: Tensor) -> Tensor | None:
        """(robots, J), rad. Actions are residuals on the default pose plus this."""
        return None

    def expected_readings(self, observation: Tensor) -> Tensor | None:
        """A sensor frame without its last action. The actor then sees how the sensors differ from it."""
        return None

    def for_export(self) -> "Goal":
        """What goes into the policy's file, if that is less than training needs."""
        return self


class ActorInterface(nn.Module):
    """The actor's ``groups``: the goal, the newest sensor frame, the past ones, newest first, the user's own, and
    the ground.

    A ``frame`` holds only what a robot measures, and is all zeros at rest, so a history of zeros is a true one.
    """

    default_joint_pos: Tensor
    _down: Tensor
    _lower: Tensor
    _upper: Tensor

    def __init__(self, robot: Robot, settings: PolicySettings, goal: Goal, mirror: Mirror | None) -> None:
        super().__init__()
        self.goal, self._settings = goal, settings
        self.register_buffer("default_joint_pos", torch.tensor(robot.per_joint("default")), persistent=False)
        self.register_buffer("_down", torch.tensor([0.0, 0.0, -1.0]), persistent=False)
        self.register_buffer("_lower", torch.tensor(robot.per_joint("lower")) + _INSIDE_RAD, persistent=False)
        self.register_buffer("_upper", torch.tensor(robot.per_joint("upper")) - _INSIDE_RAD, persistent=False)
        self.action_scale, self.history = settings.action_scale, settings.history
        self.num_joints = joints = len(robot.joints)
        self.frame = Groups(ang_vel=3, gravity=3, joint_pos=joints, joint_vel=joints, last_action=joints)
        functions = {name: OBSERVATIONS.find(name) for name in settings.observations} | dict(goal.observations)
        self._own = _OwnObservations(functions, joints, goal, mirror) if functions else None
        past, own = (self.history - 1) * self.frame.size, len(self._own.labels) if self._own else 0
        self.ground = GroundAtTheFeet(robot) if settings.sees_ground else None
        ground = len(self.ground.labels) if self.ground else 0
        self.groups = Groups(
            goal=goal.size, frame=self.frame.size, past=past, own=own, side=int(settings.picks_a_side), ground=ground
        )

    @property
    def labels(self) -> list[str]:
        """Of the observation's values."""
        frames = [f"frame {age} {index}" for age in range(self.history) for index in range(self.frame.size)]
        own, ground = (part.labels if part else [] for part in (self._own, self.ground))
        return [*self.goal.labels, *frames, *own, *["side"] * self.groups.widths["side"], *ground]

    def blind(self) -> "ActorInterface":
        """A copy that does not see the ground."""
        interface = deepcopy(self)
        interface.ground, interface.groups = None, Groups(**self.groups.widths | {"ground": 0})
        return interface

    def sense(self, ang_vel: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, action: Tensor) -> Tensor:
        """A frame, from readings in the root's frame and the last action."""
        at_rest = {"gravity": gravity - self._down, "joint_pos": joint_pos - self.default_joint_pos}
        return self.frame.join(ang_vel=ang_vel, joint_vel=joint_vel, last_action=action, **at_rest)

    def frame_of(self, posture: Posture, last_action: Tensor) -> Tensor:
        state = posture.state
        return self.sense(state.ang_vel_b, posture.gravity_b, state.joint_pos, state.joint_vel, last_action)

    def observe(
        self, command: Tensor, goal: Tensor, frame: Tensor, past: Tensor, heights: Tensor | None = None
    ) -> Tensor:
        """An actor that sees the ground, and is given no ``heights``, has lost its map."""
        expected = self.goal.expected_readings(goal)
        seen = frame if expected is None else frame - nn.functional.pad(expected, (0, self.num_joints))
        groups = {"goal": goal, "frame": seen, "past": past}
        if self._settings.picks_a_side:
            groups["side"] = _how_fallen(self.frame.get(frame, "gravity"))
        if self._own is None and self.ground is None:
            return self.groups.join(**groups)
        read, given = self.frame.split(frame), self.goal.inputs.get(command, "command")
        gravity, joint_pos = read["gravity"] + self._down, read["joint_pos"] + self.default_joint_pos
        if self._own:
            groups["own"] = self._own(Sensors(given, read["ang_vel"], gravity, joint_pos, read["joint_vel"]))
        if self.ground:
            heights = frame.new_full((len(frame), len(self.ground.points)), torch.nan) if heights is None else heights
            groups["ground"] = self.ground(heights, gravity, joint_pos)
        return self.groups.join(**groups)

    def newest(self, observation: Tensor, name: str) -> Tensor:
        """A group of the newest frame."""
        return self.frame.get(self.groups.get(observation, "frame"), name)

    def next_past(self, observation: Tensor) -> Tensor:
        """The frames of an observation that the next one keeps."""
        start = self.groups.columns["frame"].start
        return observation[..., start : start + self.groups.widths["past"]]

    def bounded(self, action: Tensor) -> Tensor:
        return action.clamp(-self._settings.action_limit, self._settings.action_limit)

    def joint_targets(self, action: Tensor, observation: Tensor) -> Tensor:
        targets = self.default_joint_pos + self._scale(self.newest(observation, "gravity")) * action
        if (offset := self.goal.pose_offset(self.groups.get(observation.detach(), "goal"))) is not None:
            targets = targets + offset
        return targets.maximum(self._lower).minimum(self._upper) if self._settings.clip_targets else targets

    def action_for(self, joint_targets: Tensor, gravity_b: Tensor) -> Tensor:
        """With no offset from the goal."""
        return self.bounded((joint_targets - self.default_joint_pos) / self._scale(gravity_b - self._down))

    def _scale(self, gravity: Tensor) -> Tensor | float:
        """``gravity`` is as a frame has it."""
        if (fallen := self._settings.fallen_action_scale) is None:
            return self.action_scale
        return self.action_scale + _how_fallen(gravity) * (fallen - self.action_scale)

    def frame_reflection(self, mirror: Mirror) -> Reflection:
        joints = dict.fromkeys(("joint_pos", "joint_vel", "last_action"), mirror.joints)
        return self.frame.reflection(ang_vel=mirror.spin, gravity=mirror.vector, **joints)

    def reflection(self, mirror: Mirror) -> Reflection:
        frame, own = self.frame_reflection(mirror), self._own.reflection if self._own else None
        past = Reflection.join(*[frame] * (self.history - 1)) if self.history > 1 else None
        ground = self.ground.reflection(mirror) if self.ground else None
        return self.groups.reflection(
            goal=self.goal.reflection(mirror), frame=frame, past=past, own=own, side=Reflection.of([-1]), ground=ground
        )


def _how_fallen(gravity: Tensor) -> Tensor:
    """From 0 to 1, given ``gravity`` as a frame has it."""
    return ((gravity[..., 2:] - _UPRIGHT_BELOW) / (_FALLEN_ABOVE - _UPRIGHT_BELOW)).clamp(0, 1)


class _OwnObservations(nn.Module):
    """How a user's values mirror is unknown. So they are also taken of the mirror image, and the two just swap."""

    _order: Tensor
    _sign: Tensor

    def __init__(
        self, functions: Mapping[str, Callable[[Sensors], Tensor]], joints: int, goal: Goal, mirror: Mirror | None
    ) -> None:
        super().__init__()
        self._functions = functions
        self._widths, self._is_mirrored = [goal.inputs.widths["command"], 3, 3, joints, joints], mirror is not None
        example = Sensors(*(torch.zeros(7, width) for width in self._widths))
        sizes = {
            name: OBSERVATIONS.checked(name, f(example), (7, None)).shape[1] for name, f in self._functions.items()
        }
        views = ("own", "mirrored") if mirror else ("own",)
        self.labels = [f"{view} {name} {index}" for view in views for name in sizes for index in range(sizes[name])]
        size = len(self.labels)
        self.reflection = Reflection(torch.arange(size).roll(sum(sizes.values())), torch.ones(size))
        if mirror:
            parts = (goal.command_reflection(mirror), mirror.spin, mirror.vector, mirror.joints, mirror.joints)
            self.register_buffer("_order", Reflection.join(*parts).order, persistent=False)
            self.register_buffer("_sign", Reflection.join(*parts).sign, persistent=False)

    def forward(self, sensors: Sensors) -> Tensor:
        views = [sensors]
        if self._is_mirrored:
            image = torch.cat(list(vars(sensors).values()), -1).index_select(-1, self._order) * self._sign
            views.append(Sensors(*image.split(self._widths, -1)))
        return torch.cat([function(view).float() for view in views for function in self._functions.values()], -1)
