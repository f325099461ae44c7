"""Source and robot side by side."""

from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from legged_amp.files import short_name, write_picture
from legged_amp.motion_data.skeletons.skeleton import turn_about
from legged_amp.retargeting.pipeline import Retargeted
from legged_amp.retargeting.quality import key_points
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics

_POSES = 6
_SPAN_S = 0.8


def draw_comparison(result: Retargeted, path: Path) -> None:
    clip, anatomy, scale = result.clip, result.anatomy, result.scaled.scale
    robot, feet = anatomy.robot, list(anatomy.feet.values())
    theirs = _source_points(result)
    ours, frames = (
        key_points(clip, anatomy),
        Frames.of(robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix()),
    )
    for leg, index in anatomy.feet.items() if anatomy.is_biped else ():
        ours[f"{leg}_toe"] = frames.point(robot.feet[index].body, max(robot.feet[index].spheres))
    figure = Figure(figsize=(14, 8), layout="constrained")
    figure.suptitle(
        f"{short_name(clip.origin)} on {robot.name}\n{fill(str(result.quality), 170)}", parse_math=False, fontsize=10
    )
    grid = figure.add_gridspec(1 + len(feet), 2, height_ratios=[3] + [4 / len(feet)] * len(feet))
    start = max(0, min(len(clip.root_pos) // 2, len(clip.root_pos) - 1 - round(_SPAN_S * clip.fps)))
    moments = np.linspace(start, min(start + _SPAN_S * clip.fps, len(clip.root_pos) - 1), _POSES).astype(int)
    left = figure.add_subplot(grid[0, 0], title=f"Source, at scale {scale:.2f}", ylabel="height, m")
    right = figure.add_subplot(grid[0, 1], title="Robot (left limbs blue, right orange)", sharex=left, sharey=left)
    for axes, points in ((left, theirs), (right, ours)):
        _draw_poses(axes, points, moments, result)
    times, soles = np.arange(len(clip.root_pos)) / clip.fps, clip.posture(Kinematics(robot)).sole_heights
    for row, (leg, index) in enumerate(anatomy.feet.items(), 1):
        axes, end = figure.add_subplot(grid[row, :], ylabel=f"{leg.replace('_', ' ')}, m"), f"{leg}_{anatomy.end}"
        axes.plot(times, result.scaled.points[end][:, 2], "0.5", label=f"source's {anatomy.end}")
        axes.plot(times, ours[end][:, 2], "C0", label=f"robot's {anatomy.end}")
        axes.plot(times, soles[:, index], "C2", label="robot's sole")
        down = clip.notes["contacts"][:, index]
        axes.fill_between(
            times, 0, 1, down, color="0.9", transform=axes.get_xaxis_transform(), label="source's contact"
        )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    axes.set_xlabel("seconds")
    write_picture(path, figure)


def source_bones(result: Retargeted) -> np.ndarray:
    """(frames, bones, 2, 3): the source as a stick figure."""
    points, legs = _source_points(result), result.source.legs
    chains = [chain for leg in legs for chain in _chains(points, leg)]
    girdles = [girdle for girdle in _girdles(legs) if all(role in points for role in girdle)]
    ends = [(points[start], points[end]) for chain in chains + girdles for start, end in pairwise(chain)]
    ends += pairwise(np.mean([points[role] for role in girdle], 0) for girdle in girdles)
    return np.array(ends).transpose(2, 0, 1, 3)


def _source_points(result: Retargeted) -> dict[str, np.ndarray]:
    """With its own proportions, and only its size changed."""
    points = dict(result.source.points)
    for leg, tracks in () if result.source.is_biped else result.source.leg_joints.items():
        points |= {f"{leg}_joint {index}": track for index, track in enumerate(tracks[-2:0:-1])}
    return {role: result.scaled.scale * (at - (0, 0, result.floor)) for role, at in points.items()}


def _chains(points: Collection[str], leg: str) -> list[list[str]]:
    between = [role.removeprefix(f"{leg}_") for role in points if role.startswith(f"{leg}_joint")]
    limbs = (("hip", *(between or ["knee"]), "ankle", "toe", "foot"), ("shoulder", "elbow", "hand"))
    return [[f"{leg}_{part}" for part in limb if f"{leg}_{part}" in points] for limb in limbs]


def _girdles(legs: tuple[str, ...]) -> list[list[str]]:
    return [[f"{leg}_hip" for leg in legs[:2]], [f"{leg}_hip" for leg in legs[2:]] or [f"{s}_shoulder" for s in legs]]


def _draw_poses(axes: Axes, points: dict[str, np.ndarray], moments: np.ndarray, result: Retargeted) -> None:
    legs, pitch = result.source.legs, 1.3 * result.anatomy.leg_length * (1 if result.anatomy.is_biped else 1.5)
    girdles = _girdles(legs)
    for place, frame in enumerate(moments):
        turn = result.scaled.root_turn[frame]
        facing = turn_about("z", np.arctan2(turn[1, :1], turn[0, :1]))[:, 0]
        middle = np.mean([points[f"{leg}_hip"][frame] for leg in legs], 0)
        flat = {role: ((at[frame] - middle) @ facing + place * pitch, at[frame, 2]) for role, at in points.items()}
        if all(role in flat for girdle in girdles for role in girdle):
            axes.plot(*np.array([np.mean([flat[role] for role in girdle], 0) for girdle in girdles]).T, "k", lw=3)
        for leg in legs:
            for chain in _chains(flat, leg):
                line = [flat[role] for role in chain]
                axes.plot(*np.reshape(line, (-1, 2)).T, "C0" if "left" in leg else "C1", marker=".")
    axes.axhline(0, color="0.6", lw=1)
    axes.set_xticks(pitch * np.arange(len(moments)), [f"{frame / result.clip.fps:.2f} s" for frame in moments])
    axes.set_aspect("equal")
