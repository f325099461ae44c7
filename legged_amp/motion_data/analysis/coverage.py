"""Commands against the velocities that the clips show."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from legged_amp.configs.experiment import CommandSettings
from legged_amp.files import short_name
from legged_amp.motion_data.analysis.rhythm import Rhythm
from legged_amp.motion_data.analysis.segments import Segment

# A gait stretches this far without changing: forward m/s, sideways m/s, yaw rad/s.
_MARGINS = (0.1, 0.05, 0.2)
_BEYOND_MARGINS = 3
_UNITS = ("m/s", "m/s", "rad/s")
_LARGEST_GAPS = (0.6, 0.6, 2.0)


def narrow_to_clips(commands: CommandSettings, segments: Sequence[Segment | Rhythm]) -> CommandSettings:
    """Each range cut to what the clips show, or moved there if the two do not meet."""
    narrowed = {}
    for (name, asked), shown, margin in zip(commands.ranges.items(), _shown(segments), _MARGINS, strict=True):
        low, high = shown[0] - margin, shown[-1] + margin
        if low < asked[1] and asked[0] < high:
            low, high = max(low, asked[0]), min(high, asked[1])
        narrowed[name] = (round(low, 2), round(high, 2))
    return commands.model_copy(update=narrowed)


def describe_uncovered(commands: CommandSettings, segments: Sequence[Segment | Rhythm]) -> list[str]:
    """One phrase for each stretch of a command range that no clip is near."""
    phrases = []
    for (name, (low, high)), shown, margin, gap, unit in zip(
        commands.ranges.items(), _shown(segments), _MARGINS, _LARGEST_GAPS, _UNITS, strict=True
    ):
        if low == high == 0:
            continue
        if low < shown[0] - margin - 0.01 or high > shown[-1] + margin + 0.01:
            phrases.append(f"{name} {low:g} to {high:g} {unit}, where clips show {shown[0]:.2f} to {shown[-1]:.2f}")
        phrases += [
            f"{name} between {max(below, low):.2f} and {min(above, high):.2f} {unit}, which no clip keeps up for 2 s"
            for below, above in pairwise(shown)
            if above - below > gap and low < above - margin and high > below + margin
        ]
    return phrases


def unreached_clips(commands: CommandSettings, segments: Sequence[Segment]) -> list[str]:
    """The names of those whose every stretch is beyond the ranges of the commands."""
    low, high = torch.tensor(list(commands.ranges.values())).T
    names = {segment.clip: short_name(segment.source.origin) for segment in segments}
    reach = _BEYOND_MARGINS * torch.tensor(_MARGINS)
    reached = {
        segment.clip for segment in segments if ((segment.twist - segment.twist.clamp(low, high)).abs() < reach).all()
    }
    return [name for clip, name in names.items() if clip not in reached]


def _shown(segments: Sequence[Segment | Rhythm]) -> list[list[float]]:
    return torch.stack([segment.twist for segment in segments]).T.sort().values.tolist()
