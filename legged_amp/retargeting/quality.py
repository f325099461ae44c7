"""How clean a retargeted clip is, how true to its source, and whether it is plainly wrong."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from legged_amp.motion_data.analysis.checks import OVERLAP_M, PLANTED_M, UNDER_FLOOR_M, ClipChecks
from legged_amp.motion_data.analysis.spans import describe_seconds, find_spans
from legged_amp.motion_data.clip import Clip
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.scaling import ScaledSource
from legged_amp.robots.frames import Frames

log = logging.getLogger(__name__)

_POOR_SKATE, _POOR_AGREEMENT, _POOR_HEADING_RAD = 0.03, 0.9, 0.6
_POOR_KEY_POINTS_M = (0.03, 0.07)  # on its feet, and on the floor, where the robot's own thickness adds to it
_WRONG_DEPTH_M, _WRONG_DEPTH_S = 0.05, 0.1
_WRONG_KEY_POINTS, _WRONG_KEY_POINTS_S = 0.45, 0.5  # of the leg's length
_WRONG_HEIGHT_M, _LONGEST_FLIGHT_S = 0.05, 1.5


@dataclass(frozen=True)
class Quality:
    scale: float
    foot_skate: float | None
    penetration_m: float
    under_floor_m: float
    overlap_m: float
    top_joint_speed: float
    foot_heading_error_rad: float
    frames_past_limits: int
    contact_agreement: float
    key_point_error_m: float
    is_poor: bool

    def tell(self, origin: object) -> None:
        poor = "the robot cannot follow all of this motion: " * self.is_poor
        log.log(logging.WARNING if self.is_poor else logging.INFO, "%s: retargeted: %s%s.", origin, poor, self)

    def __str__(self) -> str:
        skate = "none planted" if self.foot_skate is None else f"{self.foot_skate:.3f} m/s"
        return (
            f"foot skate {skate}, penetration {self.penetration_m * 1000:.1f} mm, body under the floor "
            f"{self.under_floor_m * 1000:.0f} mm, limbs overlap {self.overlap_m * 1000:.0f} mm, joints up to "
            f"{self.top_joint_speed:.1f} rad/s, {self.frames_past_limits} frames past a limit, contacts agree "
            f"{self.contact_agreement:.0%}, feet's heading {np.degrees(self.foot_heading_error_rad):.0f} degrees and "
            f"key points {self.key_point_error_m * 1000:.0f} mm from the source at scale {self.scale:.2f}"
        )


def key_points(clip: Clip, anatomy: Anatomy) -> dict[str, np.ndarray]:
    frames = Frames.of(anatomy.robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())
    return {role: frames.link_origin(link) for role, link in anatomy.roles.items()}


def judge(clip: Clip, scaled: ScaledSource, anatomy: Anatomy) -> tuple[Quality, list[str]]:
    """The figures, and each way in which the clip is plainly wrong."""
    checks, reached = ClipChecks(clip, anatomy.kinematics), key_points(clip, anatomy)
    findings, body = checks.findings(), checks.body
    errors = np.mean([np.linalg.norm(reached[role] - wanted, axis=1) for role, wanted in scaled.points.items()], 0)
    lying = np.mean(body.height < 2 * PLANTED_M)
    skate, agreement = checks.skate, float(np.mean((checks.soles < PLANTED_M) == clip.notes["contacts"]))
    heading = _heading_error(checks, scaled, anatomy)
    quality = Quality(
        scale=scaled.scale,
        foot_skate=skate,
        penetration_m=float(max(0, -checks.soles.min())),
        under_floor_m=float(max(0, -body.height.min())),
        overlap_m=float(body.overlap.max()),
        top_joint_speed=float(checks.joint_speeds.max()),
        foot_heading_error_rad=heading,
        frames_past_limits=int(((checks.past_range > 1e-3) | (checks.past_top_speed > 1e-3)).any(1).sum()),
        contact_agreement=agreement,
        key_point_error_m=float(errors.mean()),
        is_poor=bool(
            (not lying if skate is None else skate > _POOR_SKATE)
            or agreement < _POOR_AGREEMENT
            or heading > _POOR_HEADING_RAD
            or errors.mean() > np.interp(lying, (0, 0.3), _POOR_KEY_POINTS_M)
            or body.overlap.max() > OVERLAP_M
            or body.height.min() < -UNDER_FLOOR_M
            or any(finding.kind == "joint_snap" for finding in findings)
        ),
    )
    aloft, wrong = np.minimum(body.height, checks.soles.min(1)), []
    for frames, seconds, fault in (
        (body.overlap > _WRONG_DEPTH_M, _WRONG_DEPTH_S, f"limbs overlap by up to {quality.overlap_m:.2f} m"),
        (aloft < -_WRONG_DEPTH_M, _WRONG_DEPTH_S, f"the body is up to {-aloft.min():.2f} m under the floor"),
        (aloft > _WRONG_HEIGHT_M, _LONGEST_FLIGHT_S, "the robot hangs in the air"),
        (
            errors > _WRONG_KEY_POINTS * anatomy.leg_length,
            _WRONG_KEY_POINTS_S,
            f"the robot is up to {errors.max():.2f} m from the source's pose",
        ),
    ):
        shortest = min(seconds * clip.fps, len(frames) if seconds < 1 else np.inf)
        if spans := [(first, last) for first, last in find_spans(frames) if last - first + 1 >= shortest]:
            wrong.append(f"{fault}, at {describe_seconds(spans, clip.fps)}")
    return replace(quality, is_poor=quality.is_poor or bool(wrong)), wrong


def _heading_error(checks: ClipChecks, scaled: ScaledSource, anatomy: Anatomy) -> float:
    """Of the planted feet, in all but the worst twentieth of their frames."""
    order = list(anatomy.feet.values())
    planted = checks.clip.notes["contacts"][:, order] & anatomy.kinematics.has_flat_feet
    errors = checks.body.foot_headings[:, order] - np.stack([foot.yaw for foot in scaled.feet], 1)
    return float(np.quantile(np.abs(np.angle(np.exp(1j * errors)))[planted], 0.95)) if planted.any() else 0.0
