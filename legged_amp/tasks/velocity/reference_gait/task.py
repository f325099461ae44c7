"""The velocity task, with a reward for being near the reference gait. The prior still looks at the clips themselves."""

import logging
from dataclasses import replace
from itertools import product
from typing import Any

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.extensions import TaskInputs
from legged_amp.envs.mdp import ESTIMATED, Memory, with_conditions
from legged_amp.envs.starts import Starts, history_at_rest
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.segments import twist_distance
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.editing import trim
from legged_amp.motion_data.steering import steer
from legged_amp.motion_data.synthetic.gaits import cover_commands, gaits_of
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.protocol import ReadClips
from legged_amp.tasks.tracking_errors import TrackingErrors
from legged_amp.tasks.velocity.command_task import CommandTask
from legged_amp.tasks.velocity.commands import TWIST
from legged_amp.tasks.velocity.reference_gait.goal import GaitGoal
from legged_amp.tasks.velocity.reference_gait.playing import played
from legged_amp.tasks.velocity.rewards import tracking

log = logging.getLogger(__name__)

_SHOWN_WITHIN_M_PER_S = 0.2
_PLAYED_S = (2.0, 4.0)  # to get up to speed, and at it


class GaitTask(CommandTask):
    goal: GaitGoal
    symmetry = None

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        super().__init__(motion, settings)
        self._errors = TrackingErrors(motion.control_dt, motion.kinematics)
        self._over_a_stride = torch.linspace(-0.4, 0.4, 5, device=self.device) / motion.control_dt
        self._past_seconds = motion.control_dt * torch.arange(1 - motion.span, 1, device=self.device)

    @staticmethod
    def _new_goal(motion: ExpertMotion, settings: Experiment) -> GaitGoal:
        return GaitGoal(Kinematics(motion.robot), motion.control_dt, settings.commands, motion.styles)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if len(robot.feet) != 2:
            raise LeggedAmpError(f"'gait.reference' is for bipeds, and '{robot.name}' is none. Set it to false.")
        return super().resolve(experiment, robot, read_clips)

    @classmethod
    def added_clips(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
        """A synthetic gait, if the clips have no stride at all."""
        if len(experiment.style_names) > 1 or cls._shows_a_gait(clips, robot):
            return super().added_clips(experiment, robot, clips)
        log.warning(
            "No clip shows a whole stride, with the feet stepping in turn and no slower than a stroll, so the gait is "
            "synthetic. To perform a clip as it is, such as a dance or a hop, use --task track."
        )
        return cover_commands(robot, gaits_of(robot).usual, experiment.commands, experiment.synthetic.lift)

    def prepare_training(self) -> None:
        super().prepare_training()
        _ = self.motion.library  # it refuses clips that are too short, before anything is written
        kinematics, table = Kinematics(self.robot, dtype=torch.float64), self.goal.table
        gaits = [steer(own.strides, table.twists, kinematics, self._settings.gait) for own in self.motion.gaits]
        table.fit(gaits, self.goal.rows, kinematics)

    def clips_in_the_goal(self) -> list[Clip]:
        """Straight on, at each of the table's speeds."""
        dt, styles, clips = self.motion.control_dt, self.motion.styles, []
        for style, speed in product(styles or [None], self.goal.table.twists[:, 0].unique().tolist()):
            commands = torch.tensor([[speed, 0, 0, *(name == style for name in styles)]]).expand(
                round(sum(_PLAYED_S) / dt), -1
            )
            clip = played(self.goal, commands, self.robot, dt, f"{style or 'gait'} at {speed:.2f}")
            clips.append(replace(trim(clip, _PLAYED_S[0], clip.duration), label=style))
        return clips

    def draw_starts(self, count: int) -> Starts:
        """In the gait, where earlier sensor frames are as expected and so zeros, or at rest."""
        command, (phase, draw) = self._commands.sample(count), torch.rand(2, count, 1, device=self.device)
        steps = (draw < self._settings.env.reference_state_init) & ~self._commands.stands(command)[:, None]
        rest = history_at_rest(self.motion, count)
        history = rest.of(torch.where(steps[..., None], self._past(command, phase).packed, rest.state.packed))
        frame = self.interface.frame_of(
            rest.of(history.state.packed[:, -1:]), torch.zeros_like(rest.state.joint_pos[:, :1])
        )
        frames = torch.nn.functional.pad(frame, (0, 0, 0, self.interface.history - 1))
        state = self.goal.state.join(phase=phase, velocity=command[:, :TWIST], stepping=steps, style=command[:, TWIST:])
        memory = {"miss": frame.new_zeros(count, TWIST), "difference": frame.new_zeros(count, len(self._errors.labels))}
        return Starts(history, frames, command, state * steps, memory)

    def keep_state(self, robots: TaskInputs) -> None:
        state, wanted = robots.state, self.goal.groups.get(robots._goal.detach(), "wanted")
        state["difference"] = self._errors.difference(robots._posture, wanted, state["difference"])
        # Measured from the gait's own sway, so little of that is left after smoothing.
        state["miss"] = state["miss"].lerp(self._errors.twist(state["difference"]), self._smoothing)

    def reward(self, robots: TaskInputs) -> Tensor:
        seen, errors, state = self.goal.groups.split(robots._goal.detach()), self._errors, robots.state
        following = tracking(seen["velocity"], seen["velocity"] + state["miss"], self._settings.reward)
        reward = following.lerp(errors.reward(errors.by_group(state["difference"])), self._settings.gait.weight)
        missed = errors.missed_flight(robots._posture, seen["wanted"][:, errors.soles].amin(1))
        return reward * (1 - self._settings.reward.flight_weight * missed)

    def for_the_prior(self, robots: TaskInputs) -> tuple[Tensor, Tensor]:
        seen = self.goal.groups.split(robots._goal.detach())
        return seen["stepping"][:, 0] == 1, self.conditions(torch.cat([seen["velocity"], seen["style"]], -1))

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        own = {"difference": memory["difference"], "miss": memory["miss"]}
        if not self._settings.policy.estimates_velocity:
            return own
        return own | {ESTIMATED: self._errors.twist(memory["difference"])[..., :2]}

    def _gait_windows(self, count: int) -> Tensor:
        """Of the clips where they show the command, and of the reference gait where they do not."""
        motion, match = self.motion, self._settings.commands
        commands = self._commands.as_eased(self._commands.moving(count))
        moments = motion.library.sample_near(
            commands, motion.window_seconds, True, match.match_among, match.match_turning
        )
        shown = motion.postures(moments, self._over_a_stride).twist_b.mean(1)
        is_shown = twist_distance(shown, commands[:, :TWIST], match.match_turning) < _SHOWN_WITHIN_M_PER_S
        steered = self._past(commands, torch.rand(count, 1, device=self.device), motion.spacing)
        windows = motion.windows(moments).where(
            is_shown[:, None, None], self.features(Posture(steered, motion.kinematics))
        )
        return with_conditions(windows, self.conditions(commands))

    def _past(self, command: Tensor, phase: Tensor, spacing: int = 1) -> RobotState:
        """(robots, frames): the reference gait over a window's span, up to ``phase``."""
        rows = self.goal.table(command[:, :TWIST], command[:, TWIST:], phase, self._past_seconds[::spacing])[0]
        return self.goal.rows.states(rows)
