"""What is wrong with a clip that is readable: each fault with its frames."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import median_filter

from legged_amp.motion_data.analysis.spans import Span, describe_spans, find_spans
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.frames import ForwardKinematics, Frames, as_matrix
from legged_amp.robots.kinematics import Kinematics

PLANTED_M = 0.005
OVERLAP_M = UNDER_FLOOR_M = 0.02  # colliders are a little larger than the parts
_TWISTED_RAD, _UPRIGHT = 1.3, 0.7
_SNAP_RAD_PER_S, _SNAP_RATIO, _AROUND_A_SNAP_S = 20.0, 5, 0.5
_FRAMES_AT_ONCE = 1024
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


@dataclass(frozen=True)
class BodyTracks:
    """What the whole body does, frame by frame."""

    overlap: np.ndarray
    """The deepest that two colliders overlap, or 0."""
    overlapping: np.ndarray
    """(frames, 2): their bodies."""
    height: np.ndarray
    """Of the lowest collider that is not a foot's."""
    lowest: np.ndarray
    """Its body."""
    foot_headings: np.ndarray
    """(frames, feet), rad. It holds while a foot rolls over its toes."""
    foot_twists: np.ndarray
    """How far those are from the root's heading, or 0 where the root is not upright."""


class _BodyMeter:
    def __init__(self, kinematics: Kinematics) -> None:
        robot = kinematics.robot
        self._pose, self._collisions = ForwardKinematics(robot), Collisions(robot)
        self._feet = [foot.body for foot in robot.feet]
        self._sideways = Frames.at_default(robot).turns[0, self._feet, 1, :, None]
        # A round foot's body is the whole shin, of which only the sphere is the foot.
        self._counts = ~np.isin(self._collisions.bodies, [foot.body for foot in robot.feet if foot.corners])
        self._counts[sum(len(body.colliders) for body in robot.bodies) :] = False

    def __call__(self, clip: Clip, step: int) -> BodyTracks:
        """Every ``step``-th frame is measured, and stands for those after it."""
        tracks = clip.joint_pos[::step], clip.root_pos[::step], as_matrix(clip.root_quat_wxyz[::step])
        starts = range(0, len(tracks[0]), _FRAMES_AT_ONCE)
        parts = [self._measure(self._pose(*(track[at : at + _FRAMES_AT_ONCE] for track in tracks))) for at in starts]
        return BodyTracks(
            *(np.concatenate(part).repeat(step, 0)[: len(clip.root_pos)] for part in zip(*parts, strict=True))
        )

    def _measure(self, frames: Frames) -> tuple[np.ndarray, ...]:
        count, found = len(frames.origins), self._collisions.contacts(frames)
        overlap, bodies, deepest_last = np.zeros(count), np.zeros((count, 2), int), np.argsort(-found.distance)
        at = found.frame[deepest_last]
        overlap[at], bodies[at] = -found.distance[deepest_last], found.bodies[deepest_last]
        solids, rows = self._collisions.solids, frames.poses[self._collisions.bodies, :, 2]
        lowest = rows[..., 3] + np.vecdot(rows[..., :3], solids.centre[:, None]) - solids.reach(rows[..., :3])
        heights = np.where(self._counts, lowest.T, np.inf)
        left = (frames.turns[:, self._feet] @ self._sideways)[..., 0]
        headings = np.arctan2(-left[..., 0], left[..., 1])
        root = frames.turns[:, :1]
        apart = np.angle(np.exp(1j * (headings - np.arctan2(-root[..., 0, 1], root[..., 1, 1]))))
        twists = np.abs(apart) * (root[..., 2, 2] > _UPRIGHT)
        return overlap, bodies, heights.min(1), self._collisions.bodies[heights.argmin(1)], headings, twists


_body_meter = lru_cache(4)(_BodyMeter)  # making one takes longer than checking a short clip


class ClipChecks:
    """Frames count from 0. A rate or a speed belongs to the frame that its step ends in."""

    def __init__(self, clip: Clip, kinematics: Kinematics) -> None:
        self.clip, self._robot, self._size = clip, kinematics.robot, kinematics.standing_height
        self._kinematics, self.posture = kinematics, clip.posture(kinematics)
        self._body_step = 1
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
    def body(self) -> BodyTracks:
        return _body_meter(self._kinematics)(self.clip, self._body_step)

    def glanced_at(self) -> "ClipChecks":
        """With the whole body measured three times a second, since in every frame it is slow for hours of clips."""
        checks = copy(self)
        checks._body_step = max(1, round(self.clip.fps / 3))
        return checks

    @property
    def joint_speeds(self) -> np.ndarray:
        """(frames, J), rad/s, and 0 in a glitch."""
        return self._joint_steps * self.clip.fps * self._is_smooth[:, None]

    @property
    def foot_twists(self) -> np.ndarray:
        """(frames, feet), rad: how far each flat, planted foot is turned from an upright root's heading, or else 0."""
        is_down = (self.soles < _FLOATING_M) & ~self.glitches[:, None] & self._kinematics.has_flat_feet
        return self.body.foot_twists * is_down

    @cached_property
    def seam(self) -> float:
        """How much further a joint moves from the last frame to the first than in the steps on either side."""
        gap = np.abs(self.clip.joint_pos[0] - self.clip.joint_pos[-1])
        return float(gap.max()) if (gap - self._joint_steps[[1, -1]].max(0)).max() > _SEAM_RAD else 0.0

    @cached_property
    def floating(self) -> np.ndarray:
        aloft, long = self.soles.min(1) > _FLOATING_M, np.zeros_like(self.glitches)
        if aloft.sum() >= min(_LONGEST_FLIGHT_S * self.clip.fps, len(aloft)):
            aloft &= self.body.height > _FLOATING_M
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
        return np.maximum(self.joint_speeds - fastest, 0)

    def findings(self) -> list[Finding]:
        feet = [self._skating(), self._sinking(), self._floating(), self._twisting()]
        joints = [*self._limits(), self._snapping()]
        found = [self._glitch(), *feet, self._colliding(), self._under_floor(), *joints, self._loop_seam()]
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

    def _twisting(self) -> Finding:
        twists = self.foot_twists.max(1)
        text = f"a planted foot is turned up to {np.degrees(twists.max()):.0f} degrees from the body"
        return Finding("foot_heading", find_spans(twists > _TWISTED_RAD), float(twists.max()), "rad", text)

    def _colliding(self) -> Finding:
        depths = self.body.overlap * ~self.glitches
        one, other = (self._robot.bodies[body].name for body in self.body.overlapping[depths.argmax()])
        text = f"limbs collide: {other} is up to {depths.max() * 1000:.0f} mm inside {one}"
        return Finding("self_collision", find_spans(depths > OVERLAP_M), float(depths.max()), "m", text)

    def _under_floor(self) -> Finding:
        depths = np.maximum(-self.body.height, 0) * ~self.glitches
        name = self._robot.bodies[self.body.lowest[depths.argmax()]].name
        text = f"{name} is up to {depths.max() * 1000:.0f} mm under the floor"
        return Finding("under_floor", find_spans(depths > UNDER_FLOOR_M), float(depths.max()), "m", text)

    def _snapping(self) -> Finding:
        """One joint that is far quicker than any is in the time around it."""
        speeds = self.joint_speeds
        fastest = speeds.max(1)
        if (snaps := fastest > _SNAP_RAD_PER_S).any():
            snaps &= fastest > _SNAP_RATIO * median_filter(fastest, round(_AROUND_A_SNAP_S * self.clip.fps) | 1)
        worst = (speeds * snaps[:, None]).max(0)
        text = f"{self._robot.joint_names[worst.argmax()]} snaps at {worst.max():.0f} rad/s"
        return Finding("joint_snap", find_spans(snaps), float(worst.max()), "rad/s", text)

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
