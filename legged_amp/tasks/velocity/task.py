"""The velocity task."""

from functools import partial
from typing import Any, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion, expert_actions
from legged_amp.envs.mdp import ESTIMATED, Memory, Outcome, with_conditions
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
from legged_amp.tasks.protocol import Demonstrations, ReadClips, Task
from legged_amp.tasks.velocity.added_clips import can_stretch, gap_fillers, stretched_clips
from legged_amp.tasks.velocity.commands import TWIST, CommandSampler, is_zero
from legged_amp.tasks.velocity.exam import VelocityExam
from legged_amp.tasks.velocity.goal import VelocityGoal
from legged_amp.tasks.velocity.rewards import Tapping, VelocityReward
from legged_amp.tasks.velocity.steering import VelocitySteering
from legged_amp.tasks.velocity.styles_exam import StylesExam
from legged_amp.tasks.velocity.summary import VelocitySummary

_STARTING_SHARE, _GROWTH = 0.3, 0.5
_NEAR, _FAR = 0.25, 0.6  # velocity errors, m/s or rad/s


class VelocityTask(Task):
    summary = VelocitySummary()
    goal: VelocityGoal

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        dt, commands, styles = motion.control_dt, settings.commands, motion.styles
        goal = VelocityGoal(len(motion.robot.feet), dt, commands, styles)
        goal.facts["command_ranges"] = list(commands.ranges.values())
        super().__init__(motion, settings.policy, goal)
        self._settings, self._has_clock = settings, settings.policy.clock and settings.amp.uses_style
        self._commands = CommandSampler(commands, self.device, len(styles))
        self._reward = VelocityReward(settings.reward, motion.kinematics, self._has_clock)
        self._tapping = Tapping(motion.kinematics.standing_height, dt)
        if settings.amp.stretch_clips and can_stretch(motion.robot):
            motion.derive_clips = partial(stretched_clips, motion, commands, settings.amp.mend_clips)
        self._change_chance = dt / commands.hold_seconds
        self._smoothing = dt / (dt + settings.reward.smoothing_seconds)
        labels = [*(f"command {name}" for name in commands.ranges), *(f"style {name}" for name in styles)]
        self._first_condition = 0 if settings.amp.conditioned else TWIST
        self.condition_labels = tuple(labels[self._first_condition :])

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        return cls(motion, experiment)

    @classmethod
    def added_clips(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
        fills = experiment.synthetic.fill_gaps and not experiment.commands_from_clips
        return gap_fillers(experiment, robot, clips) if fills else []

    @classmethod
    def synthetic_clips(cls, experiment: Experiment, robot: Robot, gait: str) -> list[Clip]:
        return cover_commands(robot, gait, experiment.commands, experiment.synthetic.lift)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if not experiment.commands_from_clips:
            return {}
        segments = split_into_segments(read_clips(), Kinematics(robot), Mirror(robot) if experiment.mirror else None)
        return {f"commands.{key}": ends for key, ends in narrow_to_clips(experiment.commands, segments).ranges.items()}

    def prepare_training(self) -> None:
        rhythms = self.motion.library.rhythms
        self._commands.check_source()
        for clock, own in zip(self.goal.clocks, rhythms, strict=True) if self._has_clock else ():
            clock.fit(own, self.motion.kinematics.standing_height)

    def advice(self) -> list[str]:
        settings, advice = self._settings, []
        whose = [f" of '{style}'" for style in self.motion.styles] or [""]
        for of_style, rhythms, gaits in zip(whose, self.motion.library.rhythms, self.motion.gaits, strict=True):
            if settings.amp.uses_style and (uncovered := describe_uncovered(settings.commands, gaits.segments)):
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
            if settings.amp.uses_style and not any(rhythm.cadence_hz for rhythm in rhythms):
                advice.append(
                    f"No clip{of_style} shows a whole, steady stride, so the actor has no stride clock and will learn "
                    "more slowly. To perform a clip as it is, such as a dance or a jump, use --task track."
                )
        return advice

    def draw_starts(self, count: int) -> Starts:
        """In a clip that suits the command, or at rest."""
        command = self._commands.sample(count)
        moments = self._moments_near(command, self.motion.window_seconds, self._has_clock)
        in_clip = torch.rand(count, 1, device=self.device) < self._settings.env.reference_state_init
        history = history_in_clips(self.motion, moments, in_clip[:, 0])
        memory = {"smoothed_twist": history.twist_b.mean(1)} | (
            {"followed": command[:, :TWIST] * in_clip} if self.goal.eases else {}
        )
        if self._settings.reward.tapping_weight:
            memory["air_time"] = self._tapping.settled_air_time(history.sole_heights[:, -1])
        goal_state = self.goal.state_of(moments.phase[:, None], command) * in_clip
        return Starts(
            history,
            expert_actions(self.motion, self.interface, moments)[0] * in_clip[..., None],
            command,
            goal_state,
            memory,
        )

    def draw_commands(self, count: int) -> Tensor:
        return self._commands.sample(count)

    def next_command(self, command: Tensor, drawn: Tensor) -> Tensor:
        """Velocity and style change independently."""
        changes = torch.rand(len(command), 1, device=self.device) < self._change_chance
        if styles := len(self.motion.styles):
            restyles = torch.rand(len(command), 1, device=self.device) < self._change_chance * styles / (styles - 1)
            changes = torch.cat([changes.expand(-1, TWIST), restyles.expand(-1, styles)], 1)
        return torch.where(changes, drawn, command)

    def outcome(self, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        seen, twist, changed = self.goal.groups.split(goal), memory["smoothed_twist"], {}
        velocity = seen["velocity"]
        if self.goal.eases:  # the error is smoothed, or the robot would have to run ahead of an easing command
            twist, changed["followed"] = twist + (velocity - memory["followed"]), velocity
        changed["smoothed_twist"] = twist = twist.lerp(posture.twist_b, self._smoothing)
        stands = self._commands.stands(velocity)
        reward = self._reward(velocity, twist, posture, seen["clock"], stands)
        if weight := self._settings.reward.tapping_weight:
            speed = velocity[:, :2].norm(dim=1)
            taps, changed["air_time"] = self._tapping(posture.sole_heights, memory["air_time"], speed)
            reward = reward - weight * taps
        # Few clips show standing, so there the prior has no say.
        conditions = self.conditions(torch.cat([velocity, seen["style"]], -1))
        return Outcome(reward, posture.fall_margin, ~stands, conditions, changed)

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        velocity, twist = self.goal.groups.get(goal, "velocity"), memory["smoothed_twist"]
        groups = {"lin_vel": posture.lin_vel_b, "height": posture.height[..., None], "twist": twist}
        groups |= {"soles": posture.sole_heights, "stands": is_zero(velocity)[..., None]}
        if not self._settings.policy.estimates_velocity:
            return groups
        speeds, turn = (twist - velocity).clamp(-_FAR, _FAR).split([2, 1], -1)  # the turning rate is sensed
        return groups | {"nearness": ((twist - velocity).abs() / -_NEAR).exp(), "turn_error": turn, ESTIMATED: speeds}

    def privileged_reflections(self, mirror: Mirror) -> dict[str, Reflection]:
        errors = {"nearness": [1, 1, 1], "turn_error": [-1], ESTIMATED: [1, -1]}
        own = {"twist": mirror.twist, "stands": mirror.scalar} | {key: Reflection.of(x) for key, x in errors.items()}
        return super().privileged_reflections(mirror) | own

    def conditions(self, command: Tensor) -> Tensor:
        return command[:, self._first_condition :]

    def sample_expert_windows(self, count: int) -> Tensor:
        if not self.condition_labels:
            return super().sample_expert_windows(count)
        commands = self._commands.as_eased(self._commands.moving(count))
        library, after = self.motion.library, self.motion.window_seconds
        if self._settings.amp.conditioned:
            moments = self._moments_near(commands, after, self._settings.synthetic.fill_gaps)
        else:
            moments = library.sample(count, after, commands[:, TWIST:])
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
        frames, action = expert_actions(self.motion, self.interface, moments)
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
