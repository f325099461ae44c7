"""What every velocity task has: commands, a prior that is told of them, the exam, and steering."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.observations import Goal
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.coverage import narrow_to_clips
from legged_amp.motion_data.analysis.segments import split_into_segments
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.library import by_style
from legged_amp.motion_data.synthetic.gaits import cover_commands
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot
from legged_amp.tasks import hooks
from legged_amp.tasks.exam import Exam
from legged_amp.tasks.protocol import ReadClips, Task
from legged_amp.tasks.velocity.commands import TWIST, CommandSampler
from legged_amp.tasks.velocity.exam import VelocityExam
from legged_amp.tasks.velocity.steering import VelocitySteering
from legged_amp.tasks.velocity.styles_exam import StylesExam
from legged_amp.tasks.velocity.summary import VelocitySummary


class CommandTask(Task, hooks.VelocityTask):
    family = "velocity"
    summary = VelocitySummary()

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        dt, commands, styles = motion.control_dt, settings.commands, motion.styles
        super().__init__(motion, settings.policy, self._new_goal(motion, settings))
        self.goal.facts = {"command_ranges": list(commands.ranges.values())} | ({"styles": styles} if styles else {})
        self._settings, self._commands = settings, CommandSampler(commands, self.device, len(styles))
        self._change_chance = dt / commands.hold_seconds
        self._smoothing = dt / (dt + settings.reward.smoothing_seconds)
        labels = [*(f"command {name}" for name in commands.ranges), *(f"style {name}" for name in styles)]
        self._first_condition = 0 if settings.amp.conditioned else TWIST
        self.condition_labels = tuple(labels[self._first_condition :])

    @staticmethod
    @abstractmethod
    def _new_goal(motion: ExpertMotion, settings: Experiment) -> Goal: ...

    @abstractmethod
    def _gait_windows(self, count: int) -> Tensor:
        """Expert windows of moving as commanded, with their conditions."""

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        return cls(motion, experiment)

    @classmethod
    def synthetic_clips(cls, experiment: Experiment, robot: Robot, gait: str) -> list[Clip]:
        return cover_commands(robot, gait, experiment.commands, experiment.synthetic.lift)

    @classmethod
    def added_clips(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
        styles = experiment.style_names
        for style, own in zip(styles, by_style(clips, styles), strict=True) if len(styles) > 1 else ():
            if not cls._shows_a_gait(own, robot):
                source = next(clip.origin for clip in own if clip.label == style and clip.weight)
                raise LeggedAmpError(
                    f"{source}: cannot be the style '{style}', since it shows no steady gait that travels. Leave it "
                    "out. To perform it as it is, use --task track, or export a walker with it as a --skill."
                )
        return []

    @staticmethod
    def _shows_a_gait(clips: Sequence[Clip], robot: Robot) -> bool:
        gaits = ReferenceGaits(clips, Kinematics(robot), None)
        found = gaits.nearest_gait(gaits.twists[gaits.twists[:, :2].norm(dim=1).argmax()], travelling=True)
        return bool(gaits.strides) if len(robot.feet) == 2 else bool(found and found.gait.is_steady)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if not experiment.commands_from_clips:
            return {}
        segments = split_into_segments(read_clips(), Kinematics(robot), Mirror(robot) if experiment.mirror else None)
        return {f"commands.{key}": ends for key, ends in narrow_to_clips(experiment.commands, segments).ranges.items()}

    def prepare_training(self) -> None:
        self._commands.check_source()

    def draw_commands(self, count: int) -> Tensor:
        return self._commands.sample(count)

    def next_command(self, command: Tensor, drawn: Tensor) -> Tensor:
        """Velocity and style change independently."""
        changes = torch.rand(len(command), 1, device=self.device) < self._change_chance
        if styles := len(self.motion.styles):
            restyles = torch.rand(len(command), 1, device=self.device) < self._change_chance * styles / (styles - 1)
            changes = torch.cat([changes.expand(-1, TWIST), restyles.expand(-1, styles)], 1)
        return torch.where(changes, drawn, command)

    def conditions(self, command: Tensor) -> Tensor:
        return command[:, self._first_condition :]

    def sample_expert_windows(self, count: int) -> Tensor:
        return self._gait_windows(count)

    def sample_mislabelled_windows(self, count: int) -> Tensor | None:
        if not (styles := len(self.motion.styles)):
            return None
        windows = self._gait_windows(count)
        labels = windows[..., self.window_labels.index(f"style {self.motion.styles[0]}") :][..., :styles]
        wrong = (labels[:, :1].argmax(-1) + torch.randint(1, styles, (count, 1), device=self.device)) % styles
        labels[:] = wrong[..., None] == torch.arange(styles, device=self.device)
        return windows

    def exam(self) -> Exam:
        settings, motion = self._settings, self.motion
        if motion.styles:
            gaits = dict(zip(motion.styles, motion.gaits, strict=True))
            return StylesExam(settings.commands, settings.eval, gaits, motion.control_dt)
        return VelocityExam(settings.commands, settings.eval, motion.gaits[0], motion.control_dt)

    def steering(self) -> VelocitySteering:
        settings = self._settings
        return VelocitySteering(settings.commands, self.motion.gaits, self.motion.styles, settings.eval.style_speed)
