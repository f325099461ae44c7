"""What is wrong with a clip that is readable: each fault with its frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from legged_amp.motion_data.analysis.spans import Span, describe_spans, find_spans
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics

PLANTED_M = 0.005
_SKATE_M_PER_S = 0.05
_PENETRATION_M = 0.01
_FLOATING_M = 0.02
_LONGEST_FLIGHT_S = 0.5
_LIMIT_SLACK_RAD = 1e-3
_SEAM_RAD = 0.1
_LONGEST_GLITCH_S = 0.1
# A jump is a step that is this large, and several times its neighbours: standing heights, root rad, joint rad.
_LEAST_JUMPS = (0.1, 0.2, 0.4)
_JUMP_RATIO = 4


@dataclass(frozen=True)
class Finding:
    kind: str
    spans: list[Span]
    worst: float
    unit: str
    text: str

    def __str__(self) -> str:
        return f"{self.text}, in {describe_spans(self.spans)}"


class ClipChecks:
    """Frames count from 0. A rate or a speed belongs to the frame that its step ends in."""

    def __init__(self, clip: Clip, kinematics: Kinematics) -> None:
        self.clip, self._robot, self._size = clip, kinematics.robot, kinematics.standing_height
        self.posture = clip.posture(kinematics)
        self.soles = self.posture.sole_heights.numpy()
        self._joint_steps = np.abs(np.diff(clip.joint_pos, axis=0, prepend=clip.joint_pos[:1]))
        self._jump_sizes = self._find_jumps()
        self.glitches = self._find_glitches()
        self._is_smooth = ~self.glitches & (self._jump_sizes == 0)
        feet = kinematics.feet_w(self.posture.state)[..., :2].numpy()
        self.foot_velocities = np.diff(feet, axis=0, prepend=feet[:1]) * clip.fps
        """(frames, feet, 2), horizontal."""
        self.foot_speeds = np.linalg.norm(self.foot_velocities, axis=-1)
        down = self.soles < PLANTED_M
        self.planted = down & np.roll(down, 1, 0) & self._is_smooth[:, None]
        self.planted[0] = False

    @property
    def skate(self) -> float | None:
        """Median horizontal speed of a foot whose sole is within 5 mm of the floor."""
        return float(np.median(self.foot_speeds[self.planted])) if self.planted.any() else None

    @cached_property
    def penetration(self) -> float:
        return float(max(0, -self.soles[~self.glitches].min(initial=0)))

    @cached_property
    def seam(self) -> float:
        """How much further a joint moves from the last frame to the first than in the steps on either side."""
        gap = np.abs(self.clip.joint_pos[0] - self.clip.joint_pos[-1])
        return float(gap.max()) if (gap - self._joint_steps[[1, -1]].max(0)).max() > _SEAM_RAD else 0.0

    @cached_property
    def floating(self) -> np.ndarray:
        aloft, long = self.soles.min(1) > _FLOATING_M, np.zeros_like(self.glitches)
        for first, last in find_spans(aloft):
            long[first : last + 1] = last - first >= min(_LONGEST_FLIGHT_S * self.clip.fps, len(aloft) - 1)
        return long & ~self.glitches

    @property
    def past_range(self) -> np.ndarray:
        """(frames, J), rad. Not above 0 within the range."""
        lower, upper = (np.array(self._robot.per_joint(end)) for end in ("lower", "upper"))
        return np.maximum(lower - self.clip.joint_pos, self.clip.joint_pos - upper) * ~self.glitches[:, None]

    @property
    def past_top_speed(self) -> np.ndarray:
        fastest = np.array([limit or np.inf for limit in self._robot.per_joint("velocity_limit")])
        return np.maximum(self._joint_steps * self.clip.fps - fastest, 0) * self._is_smooth[:, None]

    def findings(self) -> list[Finding]:
        found = [self._glitch(), self._skating(), self._sinking(), self._floating(), *self._limits(), self._loop_seam()]
        return [finding for finding in found if finding.spans]

    def _glitch(self) -> Finding:
        text = "the pose jumps"
        return Finding("glitch", find_spans(self.glitches), float(self._jump_sizes.max()), "m or rad", text)

    def _skating(self) -> Finding:
        skate = self.skate or 0.0
        slides = (self.planted & (self.foot_speeds > _SKATE_M_PER_S)).any(1) & (skate > _SKATE_M_PER_S)
        return Finding(
            "foot_skate", find_spans(slides), skate, "m/s", f"planted feet slide at a median {skate:.2f} m/s"
        )

    def _sinking(self) -> Finding:
        spans = find_spans((self.soles.min(1) < -_PENETRATION_M) & ~self.glitches)
        text = f"a foot sinks up to {self.penetration * 1000:.0f} mm into the floor"
        return Finding("penetration", spans, self.penetration, "m", text)

    def _floating(self) -> Finding:
        height = float(self.soles.min(1)[self.floating].max(initial=0))
        return Finding(
            "floating", find_spans(self.floating), height, "m", f"all feet float, up to {height * 1000:.0f} mm"
        )

    def _limits(self) -> list[Finding]:
        findings = []
        for kind, excess, unit, what in (
            ("joint_limit", self.past_range, "rad", "its range"),
            ("joint_velocity", self.past_top_speed, "rad/s", "its top speed"),
        ):
            by_joint = excess.max(0)
            others = int((by_joint > _LIMIT_SLACK_RAD).sum()) - 1
            name, worst = self._robot.joint_names[by_joint.argmax()], float(by_joint.max())
            text = f"{name} passes {what} by {worst:.3g} {unit}" + f" (and {others} more by less)" * (others > 0)
            findings.append(Finding(kind, find_spans(excess.max(1) > _LIMIT_SLACK_RAD), worst, unit, text))
        return findings

    def _loop_seam(self) -> Finding:
        last = len(self.soles) - 1
        spans = [(last, last), (0, 0)] if self.clip.loops and self.seam else []
        return Finding(
            "loop_seam", spans, self.seam, "rad", f"marked as a loop, but jumps {self.seam:.2f} rad at the seam"
        )

    def _find_jumps(self) -> np.ndarray:
        """For each frame, the size of the jump into it, or 0."""
        quat = self.posture.state.root_quat_w.numpy()
        steps = (
            np.linalg.norm(np.diff(self.clip.root_pos, axis=0), axis=1),
            2 * np.linalg.norm(np.diff(quat, axis=0), axis=1),
            self._joint_steps[1:].max(1),
        )
        sizes = np.zeros(len(quat))
        for step, least in zip(steps, np.multiply(_LEAST_JUMPS, (self._size, 1, 1)), strict=True):
            if step.max() > least:
                jumps = (step > least) & (step > _JUMP_RATIO * median_filter(step, 9, mode="reflect"))
                sizes[1:] = np.maximum(sizes[1:], step * jumps)
        return sizes

    def _find_glitches(self) -> np.ndarray:
        """A few frames that jumps part from the rest. Where a take jumps and stays, the first frame after it."""
        jumps = np.flatnonzero(self._jump_sizes)
        edges = np.concatenate([[0], jumps, [len(self.soles)]])
        is_short = np.diff(edges) <= max(3, _LONGEST_GLITCH_S * self.clip.fps)
        glitches = np.repeat(is_short & bool(len(jumps)), np.diff(edges))
        glitches[jumps[~is_short[:-1] & ~is_short[1:]]] = True
        return glitches
