"""Measures of one steady gait, its name, and how two gaits differ. Clips and rollouts go through the same code."""

from dataclasses import dataclass

import numpy as np

from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import feet_by_leg
from legged_amp.robots.state import RobotState

STEP_HEIGHT_M = 0.01
_TRAVEL_M_PER_S = 0.15
_SLIP_HEIGHT_M = 0.005
_CADENCES_HZ = np.geomspace(0.4, 8.0, 300)
_STRIDE_SAMPLES = 32
_PAUSING_DUTY, _HOP_M, _MOST_LIMP = 0.78, 0.06, 0.15  # the last in strides


@dataclass(frozen=True)
class Gait:
    fps: float
    cadence_hz: float
    """Strides a second; 0 if no foot lifts."""
    phases: np.ndarray
    """How long after the first foot each foot moves, in strides from 0 to 1."""
    lift_times: np.ndarray
    """Strides from the first frame until each foot is at the top of its step."""
    travels: bool
    """Forwards or backwards, as opposed to sideways or on the spot."""
    keeps_rhythm: bool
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
    def is_steady(self) -> bool:
        """Whether it shows a whole stride, and keeps to one rhythm."""
        # Captured feet can bob together while the legs swing in turn. Such lifts are noise.
        lags = self.lift_times - self.lift_times[0] - self.phases
        lifts_are_steps = not self.travels or bool(np.cos(2 * np.pi * lags).min() > 0)
        if len(self.phases) == 2 and not self.travels:
            # One step to the side, between two rests, fits a slow sinusoid as well as a stride does.
            lifts_are_steps = self.duty_factor < _PAUSING_DUTY and (self.alternates or self.clearance_m > _HOP_M)
        return self.keeps_rhythm and lifts_are_steps and self.cadence_hz * len(self.contacts) / self.fps > 0.9

    @property
    def alternates(self) -> bool:
        """Whether it has two feet, which step in turn."""
        return len(self.phases) == 2 and abs(self.phases[1] - 0.5) < _MOST_LIMP

    @property
    def duty_factor(self) -> float:
        return float(self.contacts.mean())


def measure_gait(states: RobotState, fps: float, kinematics: Kinematics) -> Gait:
    posture = Posture(states, kinematics)
    soles = posture.sole_heights.numpy()
    # Captured feet often hover by a centimetre or two. A foot that sinks, as on a soft floor, is simply down.
    lifts = soles - np.clip(np.quantile(soles, 0.1, axis=0), 0, 0.02)
    stepping = bool((lifts > STEP_HEIGHT_M).any())
    fore_aft = posture.feet_b[..., 0].numpy()
    # Stepping sideways or on the spot has no fore-aft motion. Lifts then serve, though they are less like a sinusoid.
    moves_fore_aft = bool(fore_aft.std(0).mean() > lifts.std(0).mean() / 2)
    travels = moves_fore_aft and bool(posture.lin_vel_b[:, 0].mean().abs() > _TRAVEL_M_PER_S)
    # A biped that turns on the spot rocks over its feet twice a stride.
    moves_fore_aft &= travels or soles.shape[1] > 2
    signal, least_fit = (fore_aft, 0.8) if moves_fore_aft else (lifts, 0.4)
    cadence = _find_cadence(signal, fps) if stepping else 0.0
    ((peaks,), (fit,)), ((lift_times,), _) = (_fit_sinusoids(s, np.array([cadence / fps])) for s in (signal, lifts))
    speeds = np.linalg.norm(np.diff(kinematics.feet_w(states)[..., :2].numpy(), axis=0), axis=-1) * fps
    planted = np.maximum(soles[1:], soles[:-1]) < _SLIP_HEIGHT_M
    return Gait(
        fps=fps,
        cadence_hz=cadence,
        phases=(peaks - peaks[0]) % 1,
        lift_times=lift_times,
        travels=travels,
        keeps_rhythm=bool(fit >= least_fit),
        contacts=lifts <= STEP_HEIGHT_M,
        clearance_m=float(np.quantile(lifts, 0.98, axis=0).mean()),
        foot_slip=float(np.median(speeds[planted])) if planted.any() else None,
        stride=_middle_stride(states.joint_pos.numpy(), fps / cadence if stepping else len(soles)),
    )


def phase_cosine(a: Gait, b: Gait) -> float:
    """1 for the same footfall pattern, -1 when some foot is half a stride out."""
    # On the spot a foot may swing either way, so only its lift tells when it steps.
    lags = a.phases - b.phases if a.travels and b.travels else a.lift_times - b.lift_times
    return float(np.cos(2 * np.pi * (lags - lags[0])).min())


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


def _find_cadence(signal: np.ndarray, fps: float) -> float:
    """Of the sinusoid that best fits all feet. Unlike an FFT's bins, a least-squares fit works on a single stride."""
    # Less than most of a stride says nothing, and past half the frame rate frequencies alias.
    rates = np.clip(_CADENCES_HZ / fps, min(0.8 / (len(signal) - 1), 0.25), 0.4)
    for _ in range(2):
        best = rates[_fit_sinusoids(signal, rates)[1].argmax()]
        rates = best * np.linspace(0.99, 1.01, 21)
    return float(best * fps)


def _fit_sinusoids(signal: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each rate, in cycles a frame: the cycles until each column peaks, and the share of variance explained."""
    signal = signal - signal.mean(0)
    angles = 2 * np.pi * rates[:, None] * np.arange(len(signal))
    basis = np.stack([np.cos(angles), np.sin(angles)], 1)
    basis -= basis.mean(-1, keepdims=True)
    projections = basis @ signal
    weights = np.linalg.solve(basis @ basis.mT + 1e-9 * np.eye(2), projections)
    explained = (weights * projections).sum((1, 2)) / (np.square(signal).sum() + 1e-12)
    return np.arctan2(weights[:, 1], weights[:, 0]) / (2 * np.pi), explained


def _middle_stride(joint_pos: np.ndarray, stride_frames: float) -> np.ndarray:
    length = min(stride_frames, len(joint_pos) - 1)
    at = (len(joint_pos) - 1 - length) / 2 + np.linspace(0, length, _STRIDE_SAMPLES, endpoint=False)
    return np.stack([np.interp(at, np.arange(len(joint_pos)), angles) for angles in joint_pos.T], 1)


def name_gait(gait: Gait, robot: Robot, is_simulated: bool = False) -> str:
    """Captured feet hover, so a clip has to show more flight than a simulation does to be called a run."""
    if not gait.is_stepping:
        return "stand"
    if not gait.keeps_rhythm or len(robot.feet) not in (2, 4):
        return "irregular"
    phases = (gait.phases if gait.travels else gait.lift_times)[list(feet_by_leg(robot).values())]
    together = np.cos(2 * np.pi * (phases[:, None] - phases))
    if len(phases) == 2:
        flies = gait.duty_factor < (0.48 if is_simulated else 0.42)
        return "hop" if together[0, 1] > 0 else "run" if flies else "walk"
    return str(name_footfalls(together))


def name_footfalls(together: np.ndarray) -> np.ndarray:
    """From (..., 4, 4) cosines of the phase between a quadruped's legs, front pair first."""
    across, along = (together[..., 0, 1] + together[..., 2, 3]) / 2, (together[..., 0, 2] + together[..., 1, 3]) / 2
    rules = [(across > 0.8) & (along > 0.5), across > 0.8, across > -0.5, along > 0.6, along < -0.6]
    return np.select(rules, ["hop", "bound", "gallop", "pace", "trot"], "walk")
