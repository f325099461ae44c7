"""The tracking task."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.mdp import ESTIMATED, Memory, Outcome
from legged_amp.envs.observations import Goal
from legged_amp.envs.starts import Starts, history_at_rest
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics, kinematics_of
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.protocol import ReadClips, Task
from legged_amp.tasks.steering import Script, Steering
from legged_amp.tasks.tracking.demands import excessive_demands
from legged_amp.tasks.tracking.exam import ClipExam, TrackingExam
from legged_amp.tasks.tracking.goal import PreviewGoal, TimedGoal
from legged_amp.tasks.tracking.practice import Piece, Practice, with_variants
from legged_amp.tasks.tracking.reference import ReferenceMotion, falls_freely, performed
from legged_amp.tasks.tracking.summary import TrackingSummary
from legged_amp.tasks.tracking_errors import TrackingErrors, tracked

_MEAN_STANDING_S = {True: 1.5, False: 0.4}  # of an episode's end, for a biped and for a robot that stands with ease
_SMOOTHING_S = 0.015  # capture's jitter would otherwise pass into the targets, through the joints' rates
_MOST_ADVICE = 6


class TrackingTask(Task):
    """Any discriminator sees the difference from the reference alone, and only no difference is real (ADD)."""

    family, summary = "track", TrackingSummary()
    required: ClassVar[Mapping[str, Any]] = {"amp.frames": 1}
    has_one_real_window = True
    takes_other_clips = True
    symmetry = None

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        self._clips, self._settings, track = performed(motion.clips), settings, settings.track
        options = (motion.control_dt, track.lead_in_seconds, _SMOOTHING_S * (not track.sees_time), track.starts_lying)
        self._references = [ReferenceMotion.of(clip, motion.robot, *options) for clip in self._clips]
        self._pieces = [
            Piece(
                reference.states,
                0,
                reference.first_row_at_rest,
                reference.steps,
                clip.weight,
                not reference.starts_lying,
            )
            for reference, clip in zip(self._references, self._clips, strict=True)
        ]
        self._chance_to_end = motion.control_dt / _MEAN_STANDING_S[len(motion.robot.feet) == 2]
        self._take(self._pieces, motion)
        self.condition_labels, self.has_prior = self._errors.labels, track.reward == "adversarial"

    def _take(self, pieces: list[Piece], motion: ExpertMotion) -> None:
        first, kinematics = self._references[0], Kinematics(motion.robot)
        self._practice = Practice(pieces, motion.control_dt, motion.device)
        self._errors = TrackingErrors(motion.control_dt, motion.kinematics)
        self._wanted = tracked(Posture(self._practice.states, motion.kinematics))
        self._flight = self._wanted[:, self._errors.soles].amin(1) * falls_freely(
            self._practice.states, motion.control_dt
        )
        self.tensors = {"failure_rates": self._practice.failure_rates}
        goal: Goal = (
            TimedGoal(first, kinematics)
            if self._settings.track.sees_time
            else PreviewGoal(first, [piece.states for piece in pieces], kinematics)
        )
        super().__init__(motion, self._settings.policy, goal)

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        return cls(motion, experiment)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if len(experiment.style_names) > 1:
            raise LeggedAmpError("'motions': the task 'track' has no styles. Leave out their names.")
        if experiment.track.reward == "adversarial" and not experiment.amp.discriminator:
            raise LeggedAmpError(
                "'amp.discriminator' is false, and track.reward adversarial needs one. Set it to true."
            )
        if experiment.track.sees_time and len(performed(read_clips())) > 1:
            raise LeggedAmpError("'track.sees_time' is true, which is for one clip. Give one, or set it to false.")
        return {}

    def prepare_training(self) -> None:
        """One clip is practised as it is. Several are there to teach more than themselves."""
        if len(self._pieces) > 1:
            pieces = [*map(self._without_blends_to_the_floor, self._pieces, self._references)]
            self._take(with_variants(pieces, self._settings.track.speeds, self.motion.mirror), self.motion)

    def _without_blends_to_the_floor(self, piece: Piece, reference: ReferenceMotion) -> Piece:
        """No robot can follow the blend between standing and a clip that begins or ends on the floor."""
        first, last = reference.clip_rows.start, reference.clip_rows.stop - 1
        begins_down, ends_down = Posture(piece.states[[first, last]], kinematics_of(self.robot)).has_fallen
        piece = piece._replace(first_row=first, stands_first=False) if begins_down and piece.stands_first else piece
        return piece._replace(rest_row=last, last_row=last) if ends_down else piece

    def advice(self) -> list[str]:
        kinematics = Kinematics(self.robot)
        found = [demand for clip in self._clips for demand in excessive_demands(clip, kinematics)]
        others = [f"The clips have {len(found) - _MOST_ADVICE} more such faults. `motions inspect` lists them."]
        return found[:_MOST_ADVICE] + others * (len(found) > _MOST_ADVICE)

    @property
    def window_labels(self) -> list[str]:
        return list(self.condition_labels)

    def features(self, posture: Posture) -> Tensor:
        return posture.state.packed.detach()[..., :0]

    def draw_starts(self, count: int) -> Starts:
        """Earlier sensor frames are as expected, and so zeros."""
        in_clip = torch.rand(count, 1, device=self.device) < self._settings.env.reference_state_init
        rows, rest = self._practice.draw_rows(count)[:, None], history_at_rest(self.motion, count).state
        in_clip |= ~self._practice.begins_at_rest[rows]
        rows = torch.where(in_clip, rows, self._practice.first_row[rows])
        states = RobotState(torch.where(in_clip[..., None], self._practice.states.packed[rows], rest.packed))
        history = Posture(states, self.motion.kinematics)
        frame = self.interface.frame_of(history, torch.zeros_like(states.joint_pos))
        frames = torch.nn.functional.pad(frame, (0, 0, 0, self.interface.history - 1))
        memory = {"row": rows, "difference": frame.new_zeros(count, len(self.condition_labels))}
        return Starts(history, frames, self.draw_commands(count), rows.float(), memory)

    def draw_commands(self, count: int) -> Tensor:
        return torch.zeros(count, self.goal.inputs.size, device=self.device)

    def outcome(self, command: Tensor, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        before, practice = memory["row"][:, 0], self._practice
        rows = (before + 1).minimum(last := practice.last_row[before])
        difference = self._errors.difference(posture, self._wanted.index_select(0, rows), memory["difference"])
        by_group = self._errors.by_group(difference)
        margin = self._errors.margin(by_group)
        reward = torch.zeros_like(margin) if self.has_prior else self._errors.reward(by_group)
        if weight := self._settings.reward.flight_weight:
            reward = reward * (1 - weight * self._errors.missed_flight(posture, self._flight[rows]))
        has_stood = torch.rand_like(reward) < self._chance_to_end * (rows > practice.rest_row[rows])
        is_over, changed = has_stood | (rows == last), {"row": rows[:, None], "difference": difference}
        return Outcome(reward, margin, torch.ones_like(is_over), difference, changed, is_over)

    def note(self, outcome: Outcome) -> None:
        self._practice.note(outcome.memory["row"][:, 0], outcome.margin < 0)

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        difference, ahead = memory["difference"], self._errors.lin_vel_column
        estimated = {ESTIMATED: difference[..., ahead : ahead + 2]} if self._settings.policy.estimates_velocity else {}
        return {"difference": difference, **estimated}

    def sample_expert_windows(self, count: int) -> Tensor:
        return torch.zeros(count, 1, len(self.condition_labels), device=self.device)

    def exam(self) -> TrackingExam:
        kinematics, row, exams = Kinematics(self.robot), 0, []
        for reference in self._references:
            exams.append(ClipExam(reference, row, kinematics, self._settings.eval.max_joint_error))
            row += reference.steps + 1
        return TrackingExam(exams, len(exams))

    def steering(self) -> Steering:
        """There is nothing to steer, and the ghost is the first clip's reference."""
        steering, first = Steering(self.goal.inputs.size), self._references[0]
        stages = [
            "lead-in" if seconds < 0 else f"{seconds:.1f} s" if seconds <= first.clip_seconds else "ending"
            for seconds in first.seconds.tolist()
        ]
        steering.script = Script(first.name, first.states, first.control_dt, stages, bool(first.starts_lying))
        return steering
