"""The velocity task."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import (
    CommandSettings,
    EvalSettings,
    Experiment,
    PolicySettings,
    RewardSettings,
    WarmStartSettings,
)
from legged_amp.envs.expert_actions import ExpertActions
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.starts import Starts, history_in_clips
from legged_amp.motion_data.analysis.coverage import describe_uncovered, narrow_to_clips
from legged_amp.motion_data.analysis.segments import split_into_segments
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.library import Moments
from legged_amp.motion_data.synthetic.gaits import cover_commands
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.tasks.exam import Exam
from legged_amp.tasks.goal import COMMAND_SIZE
from legged_amp.tasks.protocol import Demonstrations, Memory, Outcome, Task, with_conditions
from legged_amp.tasks.velocity.commands import CommandSampler, is_zero
from legged_amp.tasks.velocity.defaults import velocity_defaults
from legged_amp.tasks.velocity.exam import VelocityExam
from legged_amp.tasks.velocity.gaps import gap_fillers
from legged_amp.tasks.velocity.goal import VelocityGoal
from legged_amp.tasks.velocity.rewards import VelocityReward
from legged_amp.tasks.velocity.steering import VelocitySteering
from legged_amp.tasks.velocity.stretched_clips import can_stretch, stretched_clips
from legged_amp.tasks.velocity.styles_exam import StylesExam
from legged_amp.tasks.velocity.summary import VelocitySummary
from legged_amp.tasks.velocity.tapping import Tapping

_STARTING_SHARE, _GROWTH = 0.3, 0.5
_NEAR, _FAR = 0.25, 0.6  # velocity errors, m/s or rad/s


@dataclass(frozen=True)
class VelocitySettings:
    commands: CommandSettings
    reward: RewardSettings
    policy: PolicySettings
    warm_start: WarmStartSettings
    eval: EvalSettings
    reference_state_init: float
    conditioned: bool
    stretches_clips: bool
    mends_clips: bool
    uses_style: bool
    commands_from_clips: bool
    fills_gaps: bool


class VelocityTask(Task):
    summary = VelocitySummary()
    goal: VelocityGoal

    def __init__(self, motion: ExpertMotion, settings: VelocitySettings) -> None:
        dt, commands, styles = motion.control_dt, settings.commands, motion.styles
        goal = VelocityGoal(len(motion.robot.feet), dt, commands, styles)
        goal.facts["command_ranges"] = list(commands.ranges.values())
        super().__init__(motion, settings.policy, goal)
        self._settings, self._has_clock = settings, settings.policy.clock and settings.uses_style
        self._commands = CommandSampler(commands, self.device, len(styles))
        self._reward = VelocityReward(settings.reward, motion.kinematics, self._has_clock)
        self._tapping = Tapping(motion.kinematics.standing_height, dt)
        self._expert = ExpertActions(motion, self.interface, settings.warm_start)
        if settings.stretches_clips:
            motion.derive_clips = partial(stretched_clips, motion, commands, settings.mends_clips)
        self.num_estimated = 2 * settings.policy.estimates_velocity
        self._change_chance = dt / commands.hold_seconds
        self._smoothing = dt / (dt + settings.reward.smoothing_seconds)
        labels = [*(f"command {name}" for name in commands.ranges), *(f"style {name}" for name in styles)]
        self._first_condition = 0 if settings.conditioned else COMMAND_SIZE
        self.condition_labels = tuple(labels[self._first_condition :])

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        settings = VelocitySettings(
            *(experiment.commands, experiment.reward, experiment.policy, experiment.warm_start, experiment.eval),
            reference_state_init=experiment.env.reference_state_init,
            conditioned=experiment.amp.conditioned,
            stretches_clips=experiment.amp.stretch_clips and can_stretch(motion.robot),
            mends_clips=experiment.amp.mend_clips,
            uses_style=experiment.amp.uses_style,
            commands_from_clips=experiment.commands_from_clips,
            fills_gaps=experiment.synthetic.fill_gaps,
        )
        return cls(motion, settings)

    @classmethod
    def defaults(cls, experiment: Experiment, robot: Robot) -> dict[str, Any]:
        return velocity_defaults(experiment, robot)

    @classmethod
    def added_clips(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
        fills = experiment.synthetic.fill_gaps and not experiment.commands_from_clips
        return gap_fillers(experiment, robot, clips) if fills else []

    @classmethod
    def synthetic_clips(cls, experiment: Experiment, robot: Robot, gait: str) -> list[Clip]:
        return cover_commands(robot, gait, experiment.commands, experiment.synthetic.lift)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> Experiment:
        if not experiment.commands_from_clips:
            return experiment
        segments = split_into_segments(clips, Kinematics(robot), Mirror(robot) if experiment.mirror else None)
        return experiment.model_copy(update={"commands": narrow_to_clips(experiment.commands, segments)})

    def prepare_training(self) -> None:
        rhythms = self.motion.library.rhythms
        self._commands.check_source()
        for clock, own in zip(self.goal.clocks, rhythms, strict=True) if self._has_clock else ():
            clock.fit(own, self.motion.kinematics.standing_height)

    def advice(self) -> list[str]:
        settings, advice = self._settings, []
        whose = [f" of '{style}'" for style in self.motion.styles] or [""]
        for of_style, rhythms, gaits in zip(whose, self.motion.library.rhythms, self.motion.gaits, strict=True):
            if settings.uses_style and (uncovered := describe_uncovered(settings.commands, gaits.segments)):
                guess = (
                    "stretched from the nearest clip"
                    if len(rhythms) > len(gaits.segments)
                    else "the policy's own guess"
                )
                fix = (
                    ""
                    if settings.commands_from_clips
                    else " Add clips, or use --commands-from-clips or --synthetic.fill_gaps."
                )
                advice.append(
                    f"Commands lie outside what the clips{of_style} cover: {'; '.join(uncovered)}. "
                    f"There the gait is {guess}.{fix}"
                )
            if settings.uses_style and not any(rhythm.cadence_hz for rhythm in rhythms):
                advice.append(
                    f"No clip{of_style} shows a whole, steady stride, so the actor has no stride clock and will learn "
                    "more slowly. To perform a clip as it is, such as a dance or a jump, use --task track."
                )
        return advice

    def draw_starts(self, count: int) -> Starts:
        """In a clip that suits the command, or at rest."""
        command = self._commands.sample(count)
        moments = self._moments_near(command, self.motion.window_seconds, self._has_clock)
        in_clip = torch.rand(count, 1, device=self.device) < self._settings.reference_state_init
        history = history_in_clips(self.motion, moments, in_clip[:, 0])
        memory = {"smoothed_twist": history.twist_b.mean(1)} | (
            {"followed": command[:, :COMMAND_SIZE] * in_clip} if self.goal.eases else {}
        )
        if self._settings.reward.tapping_weight:
            memory["air_time"] = self._tapping.settled_air_time(history.sole_heights[:, -1])
        goal_state = self.goal.state_of(moments.phase[:, None], command) * in_clip
        return Starts(history, self._expert(moments)[0] * in_clip[..., None], command, goal_state, memory)

    def draw_commands(self, count: int) -> Tensor:
        return self._commands.sample(count)

    def next_command(self, command: Tensor, drawn: Tensor) -> Tensor:
        """Velocity and style change independently."""
        changes = torch.rand(len(command), 1, device=self.device) < self._change_chance
        if styles := len(self.motion.styles):
            restyles = torch.rand(len(command), 1, device=self.device) < self._change_chance * styles / (styles - 1)
            changes = torch.cat([changes.expand(-1, COMMAND_SIZE), restyles.expand(-1, styles)], 1)
        return torch.where(changes, drawn, command)

    def outcome(self, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        (velocity, foot_signal, style), twist = self.goal.split(goal), memory["smoothed_twist"]
        if self.goal.eases:  # the error is smoothed, or the robot would have to run ahead of an easing command
            twist += velocity - memory["followed"]
            memory["followed"].copy_(velocity)
        twist.lerp_(posture.twist_b, self._smoothing)
        stands = self._commands.stands(velocity)
        reward = self._reward(velocity, twist, posture, foot_signal, stands)
        if weight := self._settings.reward.tapping_weight:
            reward = reward - weight * self._tapping(
                posture.sole_heights, memory["air_time"], velocity[:, :2].norm(dim=1)
            )
        # Few clips show standing, so there the prior has no say.
        return Outcome(reward, posture.has_fallen, ~stands, self.conditions(torch.cat([velocity, style], -1)))

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> Tensor:
        parts = [posture.lin_vel_b, posture.height[..., None], memory["smoothed_twist"], posture.sole_heights]
        parts.append(is_zero(goal)[..., None])
        if self.num_estimated:
            error = memory["smoothed_twist"] - goal[..., :COMMAND_SIZE]
            # The turning rate is sensed, so it goes before the two that are estimated.
            parts += [(error.abs() / -_NEAR).exp(), error.clamp(-_FAR, _FAR).roll(1, -1)]
        return torch.cat(parts, -1)

    def privileged_reflection(self, mirror: Mirror) -> Reflection:
        of_errors = [Reflection.of([1, 1, 1, -1, 1, -1])] * bool(self.num_estimated)
        return Reflection.join(mirror.vector, mirror.scalar, mirror.twist, mirror.per_foot, mirror.scalar, *of_errors)

    def conditions(self, command: Tensor) -> Tensor:
        return command[:, self._first_condition :]

    def sample_expert_windows(self, count: int) -> Tensor:
        if not self.condition_labels:
            return super().sample_expert_windows(count)
        commands = self._commands.as_eased(self._commands.moving(count))
        library, after = self.motion.library, self.motion.window_seconds
        if self._settings.conditioned:
            moments = self._moments_near(commands, after, self._settings.fills_gaps)
        else:
            moments = library.sample(count, after, commands[:, COMMAND_SIZE:])
        return with_conditions(self.motion.windows(moments), self.conditions(commands))

    def sample_mislabelled_windows(self, count: int) -> Tensor | None:
        if not (styles := len(self.motion.styles)):
            return None
        windows = VelocityTask.sample_expert_windows(self, count)
        labels = windows[..., self.window_labels.index(f"style {self.motion.styles[0]}") :][..., :styles]
        wrong = (labels[:, :1].argmax(-1) + torch.randint(1, styles, (count, 1), device=self.device)) % styles
        labels[:] = wrong[..., None] == torch.arange(styles, device=self.device)
        return windows

    def demonstrations(self, count: int) -> Demonstrations:
        command = self._commands.as_eased(self._commands.sample(count))
        moments = self._moments_near(command, 0.0, self._has_clock)
        frames, action = self._expert(moments)
        # Frames are zero at rest. A faint copy of the gait is answered with a stronger one, so that walking grows
        # out of standing; and at a zero command any gait is answered with the default pose.
        stands = self._commands.stands(command)[:, None]
        starting = stands | (torch.rand(count, 1, device=self.device) < _STARTING_SHARE)
        strength = torch.where(starting, torch.rand(count, 1, device=self.device), 1)
        goal = self.goal(command, self.goal.state_of(moments.phase[:, None], command))[0]
        action = action * (strength + _GROWTH).clamp(max=1) * ~stands
        return Demonstrations(command, goal, frames * strength[..., None], action)

    def _moments_near(self, commands: Tensor, after: float, steady: bool) -> Moments:
        match = self._settings.commands
        return self.motion.library.sample_near(commands, after, steady, match.match_among, match.match_turning)

    def exam(self) -> Exam:
        settings, motion = self._settings, self.motion
        if motion.styles:
            gaits = dict(zip(motion.styles, motion.gaits, strict=True))
            return StylesExam(settings.commands, settings.eval, gaits, motion.control_dt)
        return VelocityExam(settings.commands, settings.eval, motion.gaits[0], motion.control_dt)

    def steering(self) -> VelocitySteering:
        settings = self._settings
        return VelocitySteering(settings.commands, self.motion.gaits, self.motion.styles, settings.eval.style_speed)
