"""Rehearse a show: the robot's own program changes between the exported files, on simulated physics."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from legged_amp.configs.experiment import EngineSettings
from legged_amp.deploy.unitree.run_policy import MOMENT_S, STILL, Policy, Show, Skill
from legged_amp.envs.starts import exam_starts
from legged_amp.evaluation.rollout import Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Recording

_PRESSED_AT_S, _STOPS_WITHIN_S, _WALKS_ON_S, _RECOVERS_S = 2.5, 4.0, 3.5, 2.5
_WALKS_ON_AT_M_PER_S, _MOST_OFF_M_PER_S, _LEAST_HEIGHT = 0.6, 0.2, 0.8
_LYING_POSES, _LYING_OFF_RAD, _DROP = 6, 0.25, 0.15  # the last in standing heights


@dataclass(frozen=True)
class _Sensed:
    ang_vel: Sequence[float]
    gravity: Sequence[float]
    joint_pos: Sequence[float]
    joint_vel: Sequence[float]


class ShowController:
    """A show for each robot, driven as any controller is. A robot's state names its show, and zero begins a new one."""

    state_size = 1

    def __init__(self, walker: Policy, skills: Sequence[Skill]) -> None:
        self.walker, self.skills, self.shows = walker, skills, list[Show]()
        self.fallen: dict[Show, _Sensed] = {}
        """These are limp, as on the robot, until they are told to rise."""

    def begin(self) -> Show:
        self.shows.append(Show(self.walker, self.skills))
        return self.shows[-1]

    def of(self, drive: Drive) -> Show:
        """Of its first robot; or the newest, before that has taken a step."""
        return self.shows[int(drive.controller_state[0, 0]) - 1]

    def rise(self, show: Show) -> None:
        if show in self.fallen and show.rise(self.fallen[show]):
            del self.fallen[show]

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        targets, numbers = [], []
        for ang_vel, gravity, command, joint_pos, joint_vel, (number,) in zip(
            *(x.tolist() for x in inputs), strict=True
        ):
            show = self.shows[int(number) - 1] if number else self.begin()
            sensed, style = _Sensed(ang_vel, gravity, joint_pos, joint_vel), command[3:] or [1]
            if show in self.fallen or show.has_fallen(sensed):
                self.fallen[show] = sensed
            targets.append(
                joint_pos if show in self.fallen else show.step(sensed, command[:3], style.index(max(style)))
            )
            numbers.append([number or len(self.shows)])
        return torch.tensor(targets), torch.tensor(numbers).float()


class Rehearsal:
    def __init__(self, walker: Policy, kinematics: Kinematics, engine: EngineSettings) -> None:
        self._walker, self._kinematics, self._engine, self._dt = walker, kinematics, engine, walker.dt
        self._walking = walker.within_ranges((_WALKS_ON_AT_M_PER_S, 0, 0))

    def of(self, skill: Skill, lying: RobotState | None = None) -> tuple[list[str], dict[str, Any]]:
        """The hand-overs that fail, and the skill's entry with what the robot's program needs to know of it.

        ``lying`` is the first state of a skill that rises.
        """
        if lying is None:
            (_, top), (_, left), (_, turn) = self._walker.facts["command_ranges"]
            asked = {
                "rest": STILL,
                "a walk": self._walking,
                "its top speed": (top, 0, 0),
                "a turn": (top / 2, left, turn),
            }
            start = exam_starts(self._kinematics, 1, len(asked))
        else:
            asked, start = {f"lying pose {1 + pose}": STILL for pose in range(_LYING_POSES)}, self._dropped(lying)
        recording, is_performing = self._perform(skill, start, [*asked.values()], rises=lying is not None)
        posture, last = Posture(recording.states, self._kinematics), slice(-round(1.5 / self._dt), None)
        has_begun, is_over = is_performing.any(1), (is_performing.cumsum(1) > 0) & ~is_performing
        off = (posture.twist_b[:, last, :2].mean(1) - torch.tensor(self._walking[:2])).norm(dim=1)
        faults = {
            "it does not come to rest": ~has_begun,
            "it falls before the skill": (recording.fallen & (is_performing.cumsum(1) == 0)).any(1),
            "it is down after the skill": (recording.fallen & is_over).any(1),
            "it does not walk on": (off > _MOST_OFF_M_PER_S) | is_performing[:, -1],
        }
        problems = [
            f"from {name}, {fault}"
            for row, name in enumerate(asked)
            for fault in [fault for fault, rows in faults.items() if rows[row]][:1]
        ]
        moments = is_performing[0].nonzero()[:: round(MOMENT_S / self._dt), 0]
        tilts = (-posture.gravity_b[0, moments, 2]).clamp(-1, 1).acos().rad2deg().round().int().tolist()
        can_break_off = self._can_break_off(recording[0, moments]) if len(moments) else []
        return problems, skill.entry | {"tilts": tilts, "can_break_off": can_break_off}

    def _perform(
        self, skill: Skill, start: RobotState, before: Sequence[Sequence[float]], rises: bool
    ) -> tuple[Recording, Tensor]:
        """With (robots, steps) flags of when the skill was in control. The sticks ask for a walk from the press on."""
        controller = ShowController(self._walker, [skill])
        shows, is_performing = [controller.begin() for _ in before], []
        pressed = 0 if rises else round(_PRESSED_AT_S / self._dt)
        seconds = _STOPS_WITHIN_S * (not rises) + skill.seconds + _WALKS_ON_S
        commands = torch.tensor(self._walking).float().repeat(len(shows), pressed + round(seconds / self._dt), 1)
        commands[:, :pressed] = torch.tensor(before)[:, None]

        def before_step(step: int) -> None:
            if step == pressed:
                for show, joint_pos in zip(shows, start.joint_pos.tolist(), strict=True):
                    if rises:
                        show.hand_over(skill, joint_pos)
                    else:
                        show.ask_for(skill)
            is_performing.append([show.skill is skill for show in shows])

        return self._recorded(controller, start, commands, before_step), torch.tensor(is_performing).T

    def _can_break_off(self, moments: Recording) -> list[bool]:
        """Where the walker takes over and comes to stand, as it does a moment sooner and later."""
        controller = ShowController(self._walker, [])
        for targets in moments.joint_targets.tolist():
            controller.begin().hand_over(None, targets)
        after = self._recorded(
            controller, moments.states, torch.zeros(len(moments.fallen), round(_RECOVERS_S / self._dt), 3)
        )
        stands = after.states.root_pos_w[:, -1, 2] > _LEAST_HEIGHT * self._kinematics.standing_height
        fails = (after.fallen.any(1) | ~stands).float()[None]
        return (torch.nn.functional.max_pool1d(fails, 3, 1, 1)[0] == 0).tolist()

    def _recorded(
        self,
        controller: ShowController,
        start: RobotState,
        commands: Tensor,
        before_step: Callable[[int], object] = lambda step: None,
    ) -> Recording:
        engine, numbers = self._engine, 1.0 + torch.arange(len(commands))[:, None]
        options = evaluation_options(engine, len(commands))
        with closing(
            Drive(controller, self._kinematics, engine.name, options, start, engine.evaluation_delay, numbers)
        ) as drive:
            return record(drive, commands, before_step)

    def _dropped(self, lying: RobotState) -> RobotState:
        """A robot that has gone limp lies with its limbs anywhere."""
        robot, start = self._kinematics.robot, RobotState(lying.packed.repeat(_LYING_POSES, 1))
        off = _LYING_OFF_RAD * torch.randn(start.joint_pos.shape, generator=torch.Generator().manual_seed(0))
        start.joint_pos[1:] += off[1:]
        start.joint_pos.clamp_(*(torch.tensor(robot.per_joint(end)) for end in ("lower", "upper")))
        start.root_pos_w[1:, 2] += _DROP * self._kinematics.standing_height
        return start
