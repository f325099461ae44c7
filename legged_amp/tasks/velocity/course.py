"""The course: each manoeuvre holds one command from rest, and then changes it at once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.robots.posture import Posture
from legged_amp.tasks.exam import Figures, Recording
from legged_amp.tasks.velocity.trials import Manoeuvre

MAX_TILT_DEGREES, COURSE_SPEED_ERROR, COURSE_YAW_RATE_ERROR = 30, 0.2, 0.25
_POINTS_OF_A_STRIDE = 4
_CHANGE_SECONDS, _SETTLING_SECONDS = 3.0, 2.0
_USUAL_STRIDE_S, _LONGEST_STRIDE_S = 0.5, 1.2


class Course:
    def __init__(self, manoeuvres: Sequence[Manoeuvre], clips: ReferenceGaits, control_dt: float, steps: int) -> None:
        self._manoeuvres, self._kinematics = manoeuvres, clips.kinematics
        strides = torch.tensor([_stride_seconds(manoeuvre, clips) for manoeuvre in manoeuvres]).reshape(-1, 1)
        change = _CHANGE_SECONDS - strides * torch.arange(_POINTS_OF_A_STRIDE) / _POINTS_OF_A_STRIDE
        self.since_change = since_change = control_dt * torch.arange(steps) - change.reshape(-1, 1)
        """(trials, steps), s."""
        self._is_settled = (since_change >= _SETTLING_SECONDS)[..., None]
        pairs = (
            torch.tensor([(manoeuvre.before, manoeuvre.after) for manoeuvre in manoeuvres]).float().reshape(-1, 2, 3)
        )
        before, after = pairs.repeat_interleave(_POINTS_OF_A_STRIDE, 0).split(1, 1)
        self.commands: Tensor = torch.where((since_change >= 0)[..., None], after, before)
        """(trials, steps, 3)."""

    def grade(self, recording: Recording, also_needs: Tensor | bool = True) -> list[Figures]:
        """A row for each manoeuvre, with the worst of its trials. ``also_needs`` has a value for each trial."""
        if not self._manoeuvres:
            return []
        posture, settled = Posture(recording.states, self._kinematics), self._is_settled
        errors = ((posture.twist_b - self.commands) * settled).sum(1) / settled.sum(1)
        tilt = (-posture.gravity_b[..., 2]).amin(1).clamp(-1, 1).acos().rad2deg()
        speed_error, yaw_rate_error, fell = errors[:, :2].norm(dim=1), errors[:, 2].abs(), recording.fallen.any(1)
        within = (
            (tilt <= MAX_TILT_DEGREES) & (speed_error <= COURSE_SPEED_ERROR) & (yaw_rate_error <= COURSE_YAW_RATE_ERROR)
        )
        rates = {"success_rate": within & ~fell & also_needs, "fall_rate": fell}
        worst = {"tilt_degrees": tilt, "speed_error": speed_error, "yaw_rate_error": yaw_rate_error}
        return [
            {"name": manoeuvre.name, "from": [*map(float, manoeuvre.before)], "to": [*map(float, manoeuvre.after)]}
            | {"trials": _POINTS_OF_A_STRIDE}
            | {key: float(x.view(-1, _POINTS_OF_A_STRIDE)[row].double().mean()) for key, x in rates.items()}
            | {key: float(x.view(-1, _POINTS_OF_A_STRIDE)[row].max()) for key, x in worst.items()}
            for row, manoeuvre in enumerate(self._manoeuvres)
        ]


def _stride_seconds(manoeuvre: Manoeuvre, clips: ReferenceGaits) -> float:
    nearest = clips.nearest_gait(torch.tensor(manoeuvre.before))
    return min(1 / nearest.gait.cadence_hz, _LONGEST_STRIDE_S) if nearest else _USUAL_STRIDE_S
