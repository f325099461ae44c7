"""How clean a retargeted clip is, and how true to its source."""

import logging
from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.analysis.checks import PLANTED_M, ClipChecks
from legged_amp.motion_data.clip import Clip
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.scaling import ScaledSource
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Quality:
    scale: float
    foot_skate: float | None
    penetration_m: float
    frames_past_limits: int
    contact_agreement: float
    key_point_error_m: float

    def tell(self, origin: object) -> None:
        log.log(logging.WARNING if self.is_poor else logging.INFO, "%s: retargeted: %s.", origin, self)

    def __str__(self) -> str:
        skate = "none planted" if self.foot_skate is None else f"{self.foot_skate:.3f} m/s"
        return (
            f"foot skate {skate}, penetration {self.penetration_m * 1000:.1f} mm, {self.frames_past_limits} frames "
            f"past a limit, contacts agree {self.contact_agreement:.0%}, key points "
            f"{self.key_point_error_m * 1000:.0f} mm from the source at scale {self.scale:.2f}"
        )

    @property
    def is_poor(self) -> bool:
        return (
            self.foot_skate is None
            or self.foot_skate > 0.03
            or self.contact_agreement < 0.9
            or self.key_point_error_m > 0.03
        )


def key_points(clip: Clip, anatomy: Anatomy) -> dict[str, np.ndarray]:
    frames = Frames.of(anatomy.robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())
    return {role: frames.link_origin(link) for role, link in anatomy.roles.items()}


def measure_quality(clip: Clip, scaled: ScaledSource, anatomy: Anatomy) -> Quality:
    checks, reached = ClipChecks(clip, Kinematics(anatomy.robot)), key_points(clip, anatomy)
    past_limits = [span for finding in checks.findings() if finding.kind.startswith("joint") for span in finding.spans]
    errors = [np.linalg.norm(reached[role] - wanted, axis=1) for role, wanted in scaled.points.items()]
    return Quality(
        scale=scaled.scale,
        foot_skate=checks.skate,
        penetration_m=float(max(0, -checks.soles.min())),
        frames_past_limits=sum(last - first + 1 for first, last in past_limits),
        contact_agreement=float(np.mean((checks.soles < PLANTED_M) == clip.notes["contacts"])),
        key_point_error_m=float(np.mean(errors)),
    )
