"""The task that trains: a user's class, set between this mixin and a built-in task."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.extensions import Sensors, TaskInputs, task_inputs
from legged_amp.envs.mdp import Memory, Outcome
from legged_amp.envs.observations import ActorInterface
from legged_amp.envs.starts import Starts, exam_starts, history_at_rest
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks import hooks
from legged_amp.tasks.exam import Exam
from legged_amp.tasks.own.episodes import Guide, OwnEpisodes, the_same_draws
from legged_amp.tasks.own.exam import BothExams, OwnExam, OwnSummary
from legged_amp.tasks.own.goal import ExtendedGoal, Layout, NoGoal
from legged_amp.tasks.own.steering import OwnSteering
from legged_amp.tasks.protocol import Demonstrations, ReadClips, Task
from legged_amp.tasks.steering import Steering

_OWN = "own"
_EXAM_COMMANDS = 8


def extended(name: str, own: type[hooks.Task], built_in: type[Task] | None) -> type[Task]:
    """``super()`` in the user's methods then leads to the built-in task's."""
    built_in = built_in or _Plain
    is_unknown = own.mirror_signs is None and built_in.symmetry is not None
    required = {"mirror": False} if is_unknown and (own.commands or built_in is _Plain) else {}
    summary = OwnSummary(built_in.summary if _is_told_a_velocity(own) else None)
    members = {"name": name, "required": {**built_in.required, **required}, "summary": summary}
    return type(own.__name__, (_Extended, own, built_in), members)


def _is_told_a_velocity(own: type[hooks.Task]) -> bool:
    return issubclass(own, hooks.VelocityTask) and own.velocity is hooks.VelocityTask.velocity


class _Plain(Task):
    """What a task has that extends none."""

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        super().__init__(motion, settings.policy, NoGoal())

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        return cls(motion, experiment)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if len(experiment.style_names) > 1:
            raise LeggedAmpError(
                f"'motions': the task '{experiment.task}' has no styles. Leave out their names, or extend VelocityTask."
            )
        return {}

    def draw_starts(self, count: int) -> Starts:
        frames = torch.zeros(count, self.interface.history, self.interface.frame.size, device=self.device)
        return Starts(history_at_rest(self.motion, count), frames, frames[:, 0, :0], frames[:, 0, :0])

    def draw_commands(self, count: int) -> Tensor:
        return torch.zeros(count, 0, device=self.device)

    def exam(self) -> Exam:
        raise NotImplementedError


class _Extended:
    """The built-in task goes on seeing its own goal and commands. ``interface`` and the environment see the whole."""

    name: ClassVar[str]

    def __init__(self: Any, motion: ExpertMotion, settings: Experiment) -> None:
        super().__init__(motion, settings)  # type: ignore[call-arg]
        size, is_told = self.goal.inputs.widths["command"], _is_told_a_velocity(type(self))
        own = dict(self.commands) or ({} if is_told else {f"unused {index}": (0.0, 0.0) for index in range(3)})
        self.commands, self._layout = own, Layout(own, is_told, size, len(motion.styles))
        kinematics = Kinematics(self.robot)
        self._episodes = OwnEpisodes(self.name, self, self._layout, Posture(exam_starts(kinematics, 1, 7), kinematics))
        # Plain functions, so that a copy of the policy does not copy the task.
        velocity = (lambda commands: self.velocity(commands)) if size and not is_told else None
        goal = ExtendedGoal(self.goal, self._layout, self.mirror_signs, velocity)
        goal.guide = partial(Guide, self._episodes)
        if type(self).observe is not hooks.Task.observe:
            observe: Callable[[Sensors], Tensor] = lambda sensors: self.observe(sensors)  # noqa: E731
            goal.observations = {self.name: observe}
        facts = dict(self.goal.facts) | {"task": self.name, "command_names": self._layout.names, "own_commands": own}
        if not is_told or type(self).steer is not hooks.Task.steer:  # no stick could drive it
            facts.pop("command_ranges", None)
        goal.facts = facts
        self.interface = ActorInterface(self.robot, settings.policy, goal, self.symmetry).to(self.device)

    def draw_starts(self: Any, count: int) -> Starts:
        starts = super().draw_starts(count)  # type: ignore[misc]
        command = self._layout.whole(starts.command, self._episodes.draw(count, self.device))
        moved, state = self._episodes.reset(command, starts.history.of(starts.state.packed))
        for key in self._episodes.groups.widths.keys() & starts.memory.keys():
            raise LeggedAmpError(f"'{self.name}': the state '{key}' is the velocity task's own. Choose another name.")
        starts = replace(starts, command=command, memory=starts.memory | ({_OWN: state} if state.numel() else {}))
        return starts if moved is None else self._ending_at(starts, moved)

    def _ending_at(self: Any, starts: Starts, state: RobotState) -> Starts:
        history = starts.history.of(torch.cat([starts.history.state.packed[:, :-1], state.packed[:, None]], 1))
        action = self.interface.frame.get(starts.frames[:, 0], "last_action")
        frame = self.interface.frame_of(history.of(state.packed), action)
        frames = torch.cat([frame[:, None], starts.frames[:, 1:]], 1)
        return replace(starts, history=history, frames=frames, position=state.root_pos_w[:, :2])

    def draw_commands(self: Any, count: int) -> Tensor:
        return self._layout.whole(super().draw_commands(count), self._episodes.draw(count, self.device))  # type: ignore[misc]

    def next_command(self: Any, command: Tensor, drawn: Tensor) -> Tensor:
        layout = self._layout
        changes = torch.rand_like(command[:, :1]) < self.motion.control_dt / self.hold_seconds
        built_in = super().next_command(layout.built_in(command), layout.built_in(drawn))  # type: ignore[misc]
        return layout.whole(built_in, torch.where(changes, layout.own_part(drawn), layout.own_part(command)))

    def told(self: Any, command: Tensor, posture: Posture, memory: Memory) -> Tensor:
        return self._episodes.told(command, self._episodes.inputs(command, posture, memory.get(_OWN)))

    def inputs(self: Any, command: Tensor, goal: Tensor, posture: Posture, memory: Memory) -> TaskInputs:
        state = {**memory, **(self._episodes.unpacked(memory[_OWN]) if _OWN in memory else {})}
        given = command[:, : len(self._layout.names)]
        return task_inputs(given, posture, self._layout.names, state, goal[:, : self.goal.size])

    def outcome_of(self: Any, robots: TaskInputs, memory: Memory) -> Outcome:
        outcome = super().outcome_of(robots, memory)  # type: ignore[misc]
        changed = {key: values for key, values in outcome.memory.items() if key in memory}
        packed = self._episodes.packed(robots, memory)
        return replace(outcome, memory=changed | ({_OWN: packed} if _OWN in memory else {}))

    def privileged(self: Any, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        groups = super().privileged(goal[..., : self.goal.size], posture, memory)  # type: ignore[misc]
        return groups | ({_OWN: memory[_OWN]} if _OWN in memory else {})

    def privileged_reflections(self: Any, mirror: Mirror) -> dict[str, Reflection]:
        own = Reflection.of([1] * self._episodes.groups.size)
        return super().privileged_reflections(mirror) | {_OWN: own}  # type: ignore[misc]

    def demonstrations(self: Any, count: int) -> Demonstrations | None:
        if (pool := super().demonstrations(count)) is None:  # type: ignore[misc]
            return None
        own = self._episodes.draw(count, self.device)
        return replace(pool, command=self._layout.whole(pool.command, own), goal=torch.cat([pool.goal, own], 1))

    def exam(self: Any) -> Exam:
        with the_same_draws():
            commands = self.draw_commands(_EXAM_COMMANDS)
        steps = round(self.exam_seconds / self.motion.control_dt)
        own = OwnExam(self._episodes, commands, self.motion, steps)
        return BothExams(super().exam(), own, self._episodes) if self._layout.has_velocity else own  # type: ignore[misc]

    def steering(self: Any) -> Steering:
        built_in = super().steering() if self._layout.has_velocity else None  # type: ignore[misc]
        return OwnSteering(self._episodes, built_in, self.motion.styles)
