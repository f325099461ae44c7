"""A user's own task, from a few functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.extensions import TaskInputs, of_shape
from legged_amp.envs.mdp import Memory, Outcome
from legged_amp.envs.observations import Goal, Groups
from legged_amp.envs.starts import Starts, exam_starts, history_at_rest
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Exam, Recording, Trials
from legged_amp.tasks.protocol import ReadClips, Task
from legged_amp.tasks.registry import add_task
from legged_amp.tasks.steering import Command, Slider, Steering

Rule = Callable[[TaskInputs], Tensor]
_EXAM_COMMANDS, _EXAM_SECONDS, _LEAST_SHARE_OF_SUCCESS = 8, 6.0, 0.9
_SECONDS_A_COMMAND, _DRAWS_FOR_RANGES, _COMMANDS_IN_A_TOUR = 4.0, 512, 4


def register_task(
    name: str,
    reward: Callable[[TaskInputs], Tensor],
    *,
    success: Callable[[TaskInputs], Tensor],
    commands: Callable[[int, torch.device], Tensor] | None = None,
    terminate: Callable[[TaskInputs], Tensor] | None = None,
    mirror_signs: Sequence[int] | None = None,
) -> None:
    """Offer a task. The setting ``task: name`` trains it, with the prior's style reward blended in.

    Episodes start at rest. The exam holds each of 8 commands for 6 s.

    Args:
        name: For the setting.
        reward: From ``TaskInputs`` to (robots,) values of about 0 to 1, each control step.
        success: To (robots,) bools. An exam's episode succeeds if it never terminates, and this holds in 90% of its
            second half.
        commands: From a count and a device to (count, any) commands, which mean what ``reward`` makes of them. They are
            the policy's input ``command``, and change about every 4 s. None gives three zeros.
        terminate: To (robots,) bools that end an episode as a failure. None ends it at a fall.
        mirror_signs: What a left-right mirror does to each value of a command, as 1 or -1: ``(1, -1, -1)`` for a
            velocity. The policy is then symmetric. None turns the setting ``mirror`` off.
    """
    optional = [function for function in (commands, terminate) if function is not None]
    if not isinstance(name, str) or not all(map(callable, [reward, success, *optional])):
        raise TypeError("register_task takes a name and functions")
    rules = _Rules(name, {"reward": reward, "success": success, "terminate": terminate}, commands, mirror_signs)
    if mirror_signs is not None and [abs(sign) for sign in mirror_signs] != [1] * rules.width:
        raise LeggedAmpError(f"register_task: mirror_signs is {mirror_signs}. Give {rules.width} values, each 1 or -1.")
    add_task(
        name, type("OwnTask", (_OwnTask,), {"rules": rules, "required": {} if mirror_signs else {"mirror": False}})
    )


@dataclass(frozen=True)
class _Rules:
    name: str
    functions: dict[str, Rule | None]
    commands: Callable[[int, torch.device], Tensor] | None
    mirror_signs: Sequence[int] | None

    @cached_property
    def width(self) -> int:
        return self.draw_the_same(_EXAM_COMMANDS).shape[1]

    def draw(self, count: int, device: torch.device) -> Tensor:
        if self.commands is None:
            return torch.zeros(count, Goal.inputs.size, device=device)
        return of_shape(f"'{self.name}': commands", self.commands(count, device), (count, None)).to(device)

    def draw_the_same(self, count: int) -> Tensor:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return self.draw(count, CPU)

    def ask(self, what: str, command: Tensor, posture: Posture) -> Tensor:
        if (function := self.functions[what]) is None:
            return posture.has_fallen
        state = posture.state
        sensed = (command, state.ang_vel_b, posture.gravity_b, state.joint_pos, state.joint_vel)
        inputs = TaskInputs(*sensed, posture.lin_vel_b, posture.height, posture.sole_heights)
        return of_shape(f"'{self.name}': {what}", function(inputs), (len(command),))


class _CommandGoal(Goal):
    def __init__(self, rules: _Rules) -> None:
        super().__init__()
        self.facts, self._signs = {"task": rules.name}, rules.mirror_signs or [1] * rules.width
        self.size, self.inputs = rules.width, Groups(command=rules.width)

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return command, state

    def reflection(self, mirror: Mirror) -> Reflection:
        return Reflection.of(self._signs)

    command_reflection = reflection


class _OwnTask(Task):
    rules: ClassVar[_Rules]
    is_built_in = False

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        return cls(motion, experiment.policy, _CommandGoal(cls.rules))

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if len(experiment.style_names) > 1:
            raise LeggedAmpError(f"'motions': the task '{cls.rules.name}' has no styles. Leave out their names.")
        return {}

    def draw_starts(self, count: int) -> Starts:
        frames = torch.zeros(count, self.interface.history, self.interface.frame.size, device=self.device)
        command = self.draw_commands(count)
        return Starts(history_at_rest(self.motion, count), frames, command, command[:, :0])

    def draw_commands(self, count: int) -> Tensor:
        return self.rules.draw(count, self.device)

    def next_command(self, command: Tensor, drawn: Tensor) -> Tensor:
        changes = torch.rand_like(command[:, :1]) < self.motion.control_dt / _SECONDS_A_COMMAND
        return torch.where(changes, drawn, command)

    def outcome(self, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        margin = posture.fall_margin
        if self.rules.functions["terminate"]:
            margin = torch.where(self.rules.ask("terminate", goal, posture).bool(), -1.0, 1.0)
        return Outcome(self.rules.ask("reward", goal, posture), margin, torch.ones_like(margin).bool(), goal[:, :0])

    def exam(self) -> Exam:
        return _OwnExam(self.rules, Kinematics(self.robot), round(_EXAM_SECONDS / self.motion.control_dt))

    def steering(self) -> Steering:
        return _OwnSteering(self.rules.draw_the_same(_DRAWS_FOR_RANGES))


class _OwnExam(Exam):
    def __init__(self, rules: _Rules, kinematics: Kinematics, steps: int) -> None:
        self._rules, self._kinematics, self._steps = rules, kinematics, steps

    def trials(self, episodes: int) -> Trials:
        commands = self._rules.draw_the_same(_EXAM_COMMANDS).repeat_interleave(episodes, 0)
        starts = exam_starts(self._kinematics, _EXAM_COMMANDS, episodes)
        return Trials(starts, commands[:, None].expand(-1, self._steps, -1))

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        posture = Posture(RobotState(recording.states.packed.flatten(0, 1)), self._kinematics, recording.ground)
        reward, success, failed = (
            self._rules.ask(what, trials.commands.flatten(0, 1), posture).view_as(recording.fallen)
            for what in ("reward", "success", "terminate")
        )
        if self._rules.functions["terminate"] is None:
            failed = recording.fallen
        holds = success[:, self._steps // 2 :].mean(1) >= _LEAST_SHARE_OF_SUCCESS
        fell = recording.fallen.any(1)
        return {"success_rate": holds & ~failed.bool().any(1), "fall_rate": fell, "task_reward": reward.mean(1)}


class _OwnSteering(Steering):
    def __init__(self, drawn: Tensor) -> None:
        super().__init__(drawn.shape[1])
        ends = torch.stack([drawn.amin(0), drawn.amax(0)], 1).tolist()
        self.sliders = [Slider(f"Command {index}", *pair) for index, pair in enumerate(ends)]
        self._tour = [tuple(command) for command in drawn[:_COMMANDS_IN_A_TOUR].tolist()]

    def tour(self, on_terrain: bool = False, styles: Sequence[str] = ()) -> list[Command]:
        return self._tour
