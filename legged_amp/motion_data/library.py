"""All of a run's clips, stored once, and sampled by time and weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import torch
from torch import Tensor

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.rhythm import find_rhythms
from legged_amp.motion_data.analysis.segments import TURN_TO_SPEED, split_into_segments, twist_distance
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.state import ROOT_SIZE, RobotState

_TIE_M_PER_S = 0.1  # clips about this close in velocity take turns
_SLOWEST_HZ = 0.1


@dataclass(frozen=True)
class Moments:
    """A batch of places in the library."""

    clip: Tensor
    time: Tensor
    mirrored: Tensor
    phase: Tensor
    """Place in the stride, from 0 to 1."""
    cadence: Tensor
    """Strides a second there, or 0."""


def by_style(clips: Sequence[Clip], styles: Sequence[str]) -> list[Sequence[Clip]]:
    """All the clips for each style, with no weight on those of another. A clip with no label serves every style."""
    return [[c if c.label in (None, style) else replace(c, weight=0) for c in clips] for style in styles] or [clips]


class MotionLibrary:
    """A clip is drawn in proportion to its weight, whatever its length, and then a time in it uniformly."""

    def __init__(
        self,
        clips: Sequence[Clip],
        kinematics: Kinematics,
        mirror: Mirror | None,
        device: torch.device = CPU,
        styles: Sequence[str] = (),
    ) -> None:
        if not sum(clip.weight for clip in clips) > 0:
            raise LeggedAmpError(f"{clips[0].origin}: every clip has weight 0. Give at least one a weight above 0.")
        lengths = torch.tensor([len(clip.root_pos) for clip in clips])
        self._first = (lengths.cumsum(0) - lengths).to(device)
        self._frames = torch.empty(int(lengths.sum()), ROOT_SIZE + 2 * len(kinematics.robot.joints), device=device)
        for rows, clip in zip(self._frames.split(lengths.tolist()), clips, strict=True):
            rows.copy_(clip.posture(kinematics).state.packed)
        self._last_interval = (lengths - 2).to(device)
        # Times are doubles: a few minutes into a clip, single precision is off by a good part of a frame's motion.
        timing = [(clip.fps, clip.duration) for clip in clips]
        self._fps, self._duration = torch.tensor(timing, dtype=torch.float64, device=device).T
        self._reflect: Reflection | None = mirror.state.to(device) if mirror else None

        groups = [split_into_segments(own, kinematics, mirror) for own in by_style(clips, styles)]
        self.rhythms = [find_rhythms(group, kinematics, mirror) for group in groups]
        """For each style."""
        segments, rhythms = list(chain(*groups)), list(chain(*self.rhythms))
        self._segment_rhythm = torch.tensor([(r.cadence_hz, r.start_phase) for r in rhythms], device=device)
        self._segment_clip = torch.tensor([segment.clip for segment in segments], device=device)
        self._segment_mirrored = torch.tensor([segment.mirrored for segment in segments], device=device)
        self._segment_ends = torch.tensor([segment.ends for segment in segments], device=device)
        self._segment_twist = torch.stack([segment.twist for segment in segments]).to(device)
        weights = (torch.tensor([[segment.weight for segment in group]], dtype=torch.float64) for group in groups)
        chances = torch.block_diag(*weights)
        steady = chances * torch.tensor([rhythm.cadence_hz > 0 for rhythm in rhythms])
        self._odds, self._steady_odds = (
            (shares.cumsum(1) / shares.cumsum(1)[:, -1:]).float()[:, :-1].contiguous().to(device)
            for shares in (chances, torch.where(steady.any(1, keepdim=True), steady, chances))
        )

    def sample(self, count: int, after: float = 0.0, style: Tensor | None = None) -> Moments:
        """Moments at least ``after`` seconds into their clips. ``style`` is (count, styles), one-hot."""
        return self._moments(_of_style(self._draw_segments(count), style), after)

    def sample_near(
        self,
        commands: Tensor,
        after: float = 0.0,
        steady: bool = False,
        among: int = 32,
        turn_to_speed: float = TURN_TO_SPEED,
    ) -> Moments:
        """For each command, the moment nearest in velocity ``among`` some that are drawn by weight.

        A command is a velocity, and then any one-hot style. ``steady`` draws only moments with a rhythm, if any have.
        """
        pool, style = self._draw_segments(len(commands) + among - 1, steady), commands[:, 3:]
        candidates = _of_style(pool.unfold(1, among, 1), style)
        twists = _of_style(self._segment_twist[pool].unfold(1, among, 1), style).mT
        distance = twist_distance(twists, commands[:, None, :3], turn_to_speed)
        nearest = (distance + _TIE_M_PER_S * torch.rand_like(distance)).argmin(1, keepdim=True)
        return self._moments(candidates.gather(1, nearest)[:, 0], after)

    def states(self, moments: Moments, offsets: Tensor) -> RobotState:
        """(moments, offsets) states, interpolated. Times outside a clip take its first or last frame."""
        clip = moments.clip[:, None]
        position = (moments.time[:, None] + offsets).clamp(min=0) * self._fps[clip]
        interval = torch.minimum(position.long(), self._last_interval[clip])
        rows = (self._first[clip] + interval).flatten()
        blend = (position - interval).clamp(max=1).reshape(-1, 1).float()
        packed = torch.lerp(self._frames.index_select(0, rows), self._frames.index_select(0, rows + 1), blend)
        state = RobotState(packed.unflatten(0, position.shape))
        state.root_quat_w.div_(state.root_quat_w.norm(dim=-1, keepdim=True))
        if self._reflect is None:
            return state
        return RobotState(torch.where(moments.mirrored[:, None, None], self._reflect(state.packed), state.packed))

    def looped(self, moments: Moments, seconds: Tensor) -> RobotState:
        """(moments, seconds): the stride at each moment, over and over. The root jumps back with each."""
        stride = 1 / moments.cadence.double().clamp(min=_SLOWEST_HZ)[:, None]
        return self.states(moments, seconds % stride - stride * (moments.time[:, None] >= stride))

    def _draw_segments(self, count: int, steady: bool = False) -> Tensor:
        """(styles, count)"""
        draws = torch.rand(len(self._odds), count, device=self._frames.device)
        return torch.searchsorted(self._steady_odds if steady else self._odds, draws, right=True)

    def _moments(self, segments: Tensor, after: float) -> Moments:
        clip = self._segment_clip[segments]
        start, end = self._segment_ends[segments].unbind(-1)
        share = torch.lerp(start, end, torch.rand_like(start))
        duration, (cadence, start_phase) = self._duration[clip], self._segment_rhythm[segments].unbind(-1)
        time = after + share * (duration - after)
        phase = (start_phase + cadence * (time - start * duration)) % 1
        return Moments(clip, time, self._segment_mirrored[segments], phase.float(), cadence.float())


def _of_style(values: Tensor, style: Tensor | None) -> Tensor:
    """From (styles, rows, ...) to each row's own."""
    if style is None or len(values) == 1:
        return values[0]
    return values[style.argmax(1), torch.arange(len(style), device=style.device)]
