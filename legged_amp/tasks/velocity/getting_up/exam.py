"""The exam of a policy that gets up: the velocity exam, and then the robot is dropped in many poses."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.robots.touching import GroundTouch
from legged_amp.tasks.exam import Evaluation, Exam, Figures, Recording, Trials
from legged_amp.tasks.steering import Command
from legged_amp.tasks.velocity.commands import TWIST
from legged_amp.tasks.velocity.getting_up.lying import LyingPoses
from legged_amp.tasks.velocity.measures import follows
from legged_amp.tasks.velocity.trials import MOST_AIR_S, UP_WITHIN_S
from legged_amp.tasks.velocity.verdict import judged

_RANDOM_POSES, _DROP = 12, 0.3  # the last in standing heights
_ALOFT, _LANDS_S = 0.07, 0.3  # the first in standing heights
_UP_HEIGHT, _UP_TILT_RAD, _MEASURED_SHARE = 0.75, math.radians(30), 3 / 8


def dropped_poses(kinematics: Kinematics, count: int, seed: int) -> RobotState:
    dropped = LyingPoses(kinematics).draw(count, torch.Generator().manual_seed(seed))
    dropped.root_pos_w[:, 2] += _DROP * kinematics.standing_height
    return dropped


def measure_rises(states: RobotState, kinematics: Kinematics, dt: float) -> tuple[Tensor, Tensor, Tensor]:
    """For each of (trials, steps): whether it ends up, when it was last down, and its time off the floor till then."""
    posture, size, touch = Posture(states, kinematics), kinematics.standing_height, GroundTouch(kinematics.robot, CPU)
    is_up = (posture.height > _UP_HEIGHT * size) & (posture.gravity_b[..., 2] < -math.cos(_UP_TILT_RAD))
    steps = torch.arange(is_up.shape[1])
    seconds = dt * ((steps + 1) * ~is_up).amax(1)
    is_aloft = torch.stack([touch.lowest(posture.of(trial)) for trial in states.packed]) > _ALOFT * size
    has_landed, is_rising = (~is_aloft).cumsum(1) > 0, dt * steps < seconds[:, None] + _LANDS_S
    return is_up[:, -1], seconds, dt * (is_aloft & has_landed & is_rising).sum(1)


class GetUpExam(Exam):
    """The last trials are each set pose with a command to stand and one to move, and the random poses."""

    def __init__(
        self,
        walking: Exam,
        moving: Command,
        resting: Command,
        kinematics: Kinematics,
        control_dt: float,
        is_gentle: bool,
    ) -> None:
        self._walking, self._kinematics, self._dt = walking, kinematics, control_dt
        self._most_air_s = MOST_AIR_S if is_gentle else math.inf
        poses, dropped = LyingPoses(kinematics), dropped_poses(kinematics, _RANDOM_POSES, seed=0)
        self._starts = torch.cat([poses.set_poses().packed.repeat_interleave(2, 0), dropped.packed])
        self._names = [name for name in poses.names for _ in range(2)] + ["random poses"] * _RANDOM_POSES
        self._commands = torch.tensor([moving, resting] * len(poses.names) + [moving] * _RANDOM_POSES).float()

    def trials(self, episodes: int) -> Trials:
        walking = self._walking.trials(episodes)
        commands = self._commands[:, None].expand(-1, walking.commands.shape[1], -1)
        return Trials(
            RobotState(torch.cat([walking.start.packed, self._starts])), torch.cat([walking.commands, commands])
        )

    def stress_trials(self, episodes: int) -> Trials:
        return self._walking.stress_trials(episodes)

    def terrain_trials(self, episodes: int, metres: float) -> Trials:
        return self._walking.terrain_trials(episodes, metres)

    def terrain_outcomes(self, trials: Trials, recording: Recording, metres: Tensor) -> dict[str, Tensor]:
        return self._walking.terrain_outcomes(trials, recording, metres)

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        return self._walking.outcomes(trials, recording)

    def grade(self, trials: Trials, recording: Recording) -> Evaluation:
        first = len(trials.commands) - len(self._starts)
        walking = self._walking.grade(Trials(trials.start[:first], trials.commands[:first]), recording[:first])
        posture = Posture(recording.states[first:], self._kinematics)
        rose, seconds, aloft = measure_rises(posture.state, self._kinematics, self._dt)
        steps = posture.height.shape[1]
        errors = posture.twist_b[:, -round(_MEASURED_SHARE * steps) :].mean(1) - self._commands[:, :TWIST]
        speed_error = errors[:, :2].norm(dim=1)
        success = (
            rose & (seconds <= UP_WITHIN_S) & (aloft <= self._most_air_s) & follows(speed_error, errors[:, 2].abs())
        )

        def row(name: str) -> Figures:
            own = torch.tensor([name == other for other in self._names])
            return {
                "name": name,
                "trials": int(own.sum()),
                "success_rate": float(success[own].double().mean()),
                "seconds": float(seconds[own].max()) if rose[own].all() else None,
                "air_seconds": float(aloft[own].max()),
                "speed_error": float(speed_error[own].max()),
            }

        rising = {
            "get_up": [*map(row, dict.fromkeys(self._names))],
            "get_up_success_rate": float(success.double().mean()),
        }
        figures, score = judged(walking.figures | rising)
        return replace(walking, figures=figures, score=score)
