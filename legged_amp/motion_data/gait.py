"""Measures of one steady gait, and of how two gaits differ. Clips and rollouts go through the same code."""

from dataclasses import dataclass

import numpy as np

from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

STEP_HEIGHT_M = 0.01
_SLIP_HEIGHT_M = 0.005
_CADENCES_HZ = np.geomspace(0.4, 8.0, 300)
_STRIDE_SAMPLES = 32


@dataclass(frozen=True)
class Gait:
    fps: float
    cadence_hz: float
    """Strides a second; 0 if no foot lifts."""
    phases: np.ndarray
    """How long after the first foot each foot moves, in strides from 0 to 1."""
    contacts: np.ndarray
    """(frames, feet): whether the sole is within 1 cm of the floor."""
    clearance_m: float
    """Height of a step, averaged over the feet."""
    foot_slip: float | None
    stride: np.ndarray
    """Joint angles at even times through one stride."""

    @property
    def is_stepping(self) -> bool:
        return self.cadence_hz > 0

    @property
    def duty_factor(self) -> float:
        return float(self.contacts.mean())


def measure_gait(states: RobotState, fps: float, kinematics: Kinematics) -> Gait:
    posture = Posture(states, kinematics)
    soles = posture.sole_heights.numpy()
    # Captured feet often hover or sink by a centimetre or two, so each is judged against its own lowest.
    lifts = soles - np.clip(np.quantile(soles, 0.1, axis=0), -0.02, 0.02)
    stepping = bool((lifts > STEP_HEIGHT_M).any())
    cadence, phases = _fit_rhythm(posture.feet_b[..., 0].numpy(), fps) if stepping else (0.0, np.zeros(soles.shape[1]))
    speeds = np.linalg.norm(np.diff(kinematics.feet_w(states)[..., :2].numpy(), axis=0), axis=-1) * fps
    planted = np.maximum(soles[1:], soles[:-1]) < _SLIP_HEIGHT_M
    return Gait(
        fps=fps,
        cadence_hz=cadence,
        phases=phases,
        contacts=lifts <= STEP_HEIGHT_M,
        clearance_m=float(np.quantile(lifts, 0.98, axis=0).mean()),
        foot_slip=float(np.median(speeds[planted])) if planted.any() else None,
        stride=_middle_stride(states.joint_pos.numpy(), fps / cadence if stepping else len(soles)),
    )


def phase_cosine(a: Gait, b: Gait) -> float:
    """1 for the same footfall pattern, -1 when some foot is half a stride out."""
    return float(np.cos(2 * np.pi * (a.phases - b.phases)).min())


def warped_joint_error(a: Gait, b: Gait) -> float:
    """RMS joint distance, rad, averaged along the best time warp between one stride of each, from any start."""
    distance = np.sqrt(np.square(a.stride[:, None] - b.stride).mean(-1))
    size = len(distance)
    shifted = distance[:, (np.arange(size)[:, None] + np.arange(size)) % size]  # (a, b, start)
    cost = np.full((size + 1, size + 1, size), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(size, size):
        # A diagonal step counts twice, so that every path has the same total weight.
        sideways = np.minimum(cost[i, j + 1], cost[i + 1, j]) + shifted[i, j]
        cost[i + 1, j + 1] = np.minimum(sideways, cost[i, j] + 2 * shifted[i, j])
    return float(cost[-1, -1].min() / (2 * size))


def _fit_rhythm(fore_aft: np.ndarray, fps: float) -> tuple[float, np.ndarray]:
    """The sinusoid that best fits all feet. Unlike an FFT's bins, a least-squares fit works on a single stride."""
    times = np.arange(len(fore_aft)) / fps
    signal = fore_aft - fore_aft.mean(0)
    # Less than most of a stride says nothing, and past half the frame rate frequencies alias.
    cadences = np.clip(_CADENCES_HZ, min(0.8 / times[-1], fps / 4), fps / 2.5)
    for _ in range(2):
        angles = 2 * np.pi * cadences[:, None] * times
        basis = np.stack([np.cos(angles), np.sin(angles)], 1)
        basis -= basis.mean(-1, keepdims=True)
        projections = basis @ signal
        weights = np.linalg.solve(basis @ basis.mT + 1e-9 * np.eye(2), projections)
        best = int((weights * projections).sum((1, 2)).argmax())
        cadence, cadences = float(cadences[best]), cadences[best] * np.linspace(0.99, 1.01, 21)
    delays = np.arctan2(weights[best, 1], weights[best, 0]) / (2 * np.pi)
    return cadence, (delays - delays[0]) % 1


def _middle_stride(joint_pos: np.ndarray, stride_frames: float) -> np.ndarray:
    length = min(stride_frames, len(joint_pos) - 1)
    at = (len(joint_pos) - 1 - length) / 2 + np.linspace(0, length, _STRIDE_SAMPLES, endpoint=False)
    return np.stack([np.interp(at, np.arange(len(joint_pos)), angles) for angles in joint_pos.T], 1)
