"""The velocity task, where a fall ends no episode and some episodes start on the floor."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion, expert_actions
from legged_amp.envs.extensions import TaskInputs
from legged_amp.envs.mdp import Memory, Outcome, with_conditions
from legged_amp.envs.starts import Starts
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Exam
from legged_amp.tasks.protocol import Demonstrations, ReadClips
from legged_amp.tasks.velocity.command_task import CommandTask
from legged_amp.tasks.velocity.getting_up.exam import GetUpExam
from legged_amp.tasks.velocity.getting_up.lying import LyingPoses, gait_clips, rising_clips
from legged_amp.tasks.velocity.reference_gait.task import GaitTask
from legged_amp.tasks.velocity.task import VelocityTask
from legged_amp.tasks.velocity.trials import STAND, style_command

_STARTS_DOWN, _OF_THOSE_IN_CLIPS, _SAMPLES_DOWN = 0.5, 0.6, 0.25
_LONGEST_DOWN_S, _SHARE_OF_TERMS_DOWN = 4.0, 0.02
_DOWN_BELOW_HEIGHT, _DOWN_PAST_COSINE, _RISEN_HEIGHT, _RISEN_COSINE = 0.7, 0.8, 0.85, 0.9
_GENTLE_SPEED, _GENTLE_SPIN, _MOST_HASTE = 0.3, 0.7, 3.0  # in the units that g and the standing height make
_STRAIN_AS_HASTE = 0.2  # or it rises with its motors at their limits, which throws it and jams its legs together
_RISES_FOR_A_FAILURE, _RISES_TO_FULL_COST = 7, 2.5  # the second for each robot
_EXAM_M_PER_S = 0.8


class _GettingUp(CommandTask):
    """Clips that show the robot down are not gaits. Their rises are starts, and the prior of a robot that is down."""

    required: ClassVar[Mapping[str, Any]] = {"physics.all_colliders": True}

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        on_cpu = Kinematics(motion.robot)
        super().__init__(motion.with_clips(lambda: gait_clips(motion.clips, on_cpu), motion.styles), settings)
        self._rises = motion.with_clips(lambda: self._long_enough(rising_clips(motion.clips, on_cpu)))
        self._lying = LyingPoses(motion.kinematics)
        self._share_of_haste = torch.zeros((), device=self.device)
        self.tensors = {"share_of_haste": self._share_of_haste} if settings.reward.haste_weight else {}
        self.condition_labels = (*self.condition_labels, "down")
        self.goal.facts = {**self.goal.facts, "gets_up": True}

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        clips = read_clips()
        gaits = gait_clips(clips, Kinematics(robot))
        if not any(clip.weight for clip in gaits):
            gait = "walk" if len(robot.feet) == 2 else "trot"
            raise LeggedAmpError(
                f"{clips[0].origin}: shows the robot down, and no other clip shows a gait to go on with. "
                f"Add one to --motions, such as synthetic:{gait}."
            )
        return super().resolve(experiment, robot, lambda: gaits)

    def advice(self) -> list[str]:
        unguided = [
            "No clip shows the robot getting up, and a biped seldom finds the way by itself. Add one to --motions."
        ]
        return super().advice() + unguided * (len(self.robot.feet) == 2 and not self._has_rises)

    def draw_starts(self, count: int) -> Starts:
        starts = super().draw_starts(count)  # type: ignore[safe-super]  # it is mixed into a task that walks
        is_down = torch.rand(count, 1, device=self.device) < _STARTS_DOWN
        states, frames = self._draw_down(count)[:2]
        history = RobotState(torch.where(is_down[..., None], states.packed, starts.history.state.packed))
        memory = {name: values * ~is_down for name, values in starts.memory.items()} | {"seconds_down": 0.0 * is_down}
        frames = torch.where(is_down[..., None], frames, starts.frames)
        return Starts(
            Posture(history, self.motion.kinematics), frames, starts.command, starts.goal_state * ~is_down, memory
        )

    def outcome_of(self, robots: TaskInputs, memory: Memory) -> Outcome:
        walking, posture = super().outcome_of(robots, memory), robots._posture
        cosine = -posture.gravity_b[:, 2]
        height = posture.height / self.motion.kinematics.standing_height
        is_down = (height < _DOWN_BELOW_HEIGHT) | (cosine < _DOWN_PAST_COSINE)
        # 1 in any gait. Rolling over comes first, and height counts once the trunk is the right way up.
        cosine = cosine.where(cosine > -1, cosine.detach())  # the angle's gradient is infinite there
        upright = (cosine.clamp(-1, _RISEN_COSINE).acos() - torch.pi) / (math.acos(_RISEN_COSINE) - torch.pi)
        risen = (
            upright * (1 + cosine.clamp(0, _RISEN_COSINE) / _RISEN_COSINE * (height / _RISEN_HEIGHT).clamp(0, 1)) / 2
        )
        # With no prior the task counts as the style too. Unless it were halved, staying down would pay.
        reward = torch.where(is_down, risen if self._has_rises else risen / 2, risen + walking.reward)
        seconds_down = (memory["seconds_down"] + self.motion.control_dt) * is_down[:, None]
        haste_weight = self._settings.reward.haste_weight * self._share_of_haste * is_down
        return Outcome(
            reward - haste_weight * self._haste(posture.state),
            margin=torch.ones_like(reward),
            has_style=torch.where(is_down, self._has_rises, walking.has_style),
            conditions=torch.cat([walking.conditions[:, :-1] * ~is_down[:, None], is_down[:, None]], 1),
            memory={**walking.memory, "seconds_down": seconds_down},
            truncated=seconds_down[:, 0] > _LONGEST_DOWN_S,
            share_of_terms=torch.where(is_down, _SHARE_OF_TERMS_DOWN, 1.0),
            strain_weight=_STRAIN_AS_HASTE * haste_weight,
        )

    def note(self, outcome: Outcome) -> None:
        """A robot that pays for haste from the start never finds out how to get up. So the cost grows as it does."""
        if self._settings.reward.haste_weight and outcome.truncated is not None:
            is_new = outcome.memory["seconds_down"][:, 0] == self.motion.control_dt
            balance = (is_new.float() - (1 + _RISES_FOR_A_FAILURE) * outcome.truncated).mean()
            self._share_of_haste.add_(balance / _RISES_TO_FULL_COST).clamp_(0, 1)

    def conditions(self, command: Tensor) -> Tensor:
        return torch.nn.functional.pad(super().conditions(command), (0, 1))

    def sample_expert_windows(self, count: int) -> Tensor:
        down = int(_SAMPLES_DOWN * count) * self._has_rises
        windows = super().sample_expert_windows(count - down)
        if not down:
            return windows
        conditions = windows.new_zeros(down, len(self.condition_labels))
        conditions[:, -1] = 1
        rising = with_conditions(self._rises.sample_windows(down), conditions)
        return torch.cat([windows, rising])[torch.rand(count, device=self.device).argsort()]

    def exam(self) -> Exam:
        ranges, in_first_style = self._settings.commands, self.steering().command
        moving = in_first_style(style_command(ranges, _EXAM_M_PER_S))
        resting = in_first_style(STAND) if ranges.stand_share else moving
        is_gentle = self._settings.reward.haste_weight > 0
        return GetUpExam(super().exam(), moving, resting, Kinematics(self.robot), self.motion.control_dt, is_gentle)

    @cached_property
    def _has_rises(self) -> bool:
        return bool(self._rises.clips)

    def _haste(self, state: RobotState) -> Tensor:
        """By how much the root's vertical speed and its spin pass what is gentle, each as a share of that."""
        size = self.motion.kinematics.standing_height
        speed = math.sqrt(GRAVITY * size)
        rising = state.lin_vel_w[:, 2].abs() / (_GENTLE_SPEED * speed)
        spin = state.ang_vel_b.norm(dim=1) / (_GENTLE_SPIN * speed / size)
        return (rising - 1).clamp(0, _MOST_HASTE) + (spin - 1).clamp(0, _MOST_HASTE)

    def _long_enough(self, clips: list[Clip]) -> list[Clip]:
        return [clip for clip in clips if clip.duration >= self.motion.window_seconds]

    def _draw_down(self, count: int) -> tuple[RobotState, Tensor, Tensor, Tensor]:
        """The (count, span) past, the sensor frames, the expert's action, and which are from a clip."""
        lying, motion = self._lying.draw(count), self._rises
        action = torch.zeros_like(lying.joint_pos)
        frame = self.interface.frame_of(Posture(lying, motion.kinematics), action)
        states, frames = (
            lying.packed[:, None].expand(-1, motion.span, -1),
            frame[:, None].expand(-1, self.interface.history, -1),
        )
        in_clip = torch.rand(count, 1, device=self.device) < _OF_THOSE_IN_CLIPS * self._has_rises
        if self._has_rises:
            moments = motion.library.sample(count, motion.window_seconds)
            played = motion.postures(moments, torch.arange(1 - motion.span, 1, device=self.device))
            (own_frames, action), chosen = expert_actions(motion, self.interface, moments), in_clip[..., None]
            states, frames = torch.where(chosen, played.state.packed, states), torch.where(chosen, own_frames, frames)
        return RobotState(states), frames, action, in_clip


class GetUpTask(_GettingUp, VelocityTask):
    def demonstrations(self, count: int) -> Demonstrations:
        """Those with no clip to follow only show the actor's normalizer what lying looks like."""
        pool, is_down = super().demonstrations(count), torch.rand(count, 1, device=self.device) < _SAMPLES_DOWN
        _, frames, action, in_clip = self._draw_down(count)
        frames, action = torch.where(is_down[..., None], frames, pool.frames), torch.where(is_down, action, pool.action)
        return replace(pool, frames=frames, action=action, is_cloned=~is_down | in_clip)


class GaitGetUpTask(_GettingUp, GaitTask):
    """For a biped."""
