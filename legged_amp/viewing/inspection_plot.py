"""A picture of one clip's velocities, feet, joints and faults."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from legged_amp.files import short_name, write_picture
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.robots.model import Robot


def draw_inspection(checks: ClipChecks, robot: Robot, path: Path) -> None:
    clip, findings = checks.clip, checks.findings()
    figure = Figure(figsize=(13, 11), layout="constrained")
    figure.suptitle(f"{short_name(clip.origin)}: {clip.duration:.2f} s at {clip.fps:.4g} fps", parse_math=False)
    velocity, soles, skate, body, joints, faults = figure.subplots(6, sharex=True)
    # A glitch's velocity, which reaches its neighbours too, would flatten the rest.
    shown = np.where(np.convolve(checks.glitches, np.ones(3))[1:-1] > 0, np.nan, 1)[:, None]
    feet = [foot.name.replace("$", "") for foot in robot.feet]
    velocity.plot(checks.posture.twist_b.numpy() * shown, label=["forward, m/s", "leftward, m/s", "yaw, rad/s"])
    soles.plot(checks.soles * shown, label=feet)
    soles.axhline(0, color="0.4", lw=1)
    skate.plot(np.where(checks.planted, checks.foot_speeds, np.nan), ".-", ms=2, label=feet)
    depths = np.stack([checks.body.overlap, np.maximum(-checks.body.height, 0)], 1)
    body.plot(depths * shown, label=["limb in limb", "body under the floor"])
    joints.plot(clip.joint_pos * shown, lw=0.7)
    for axes, label in (
        (velocity, "velocity"),
        (soles, "sole height, m"),
        (skate, "planted foot's speed, m/s"),
        (body, "depth, m"),
    ):
        axes.set_ylabel(label)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    joints.set_ylabel("joint angles, rad")
    for row, finding in enumerate(findings):
        bars = [(first - 0.5, last - first + 1) for first, last in finding.spans]
        faults.broken_barh(bars, (row - 0.35, 0.7), color="C3", lw=1)
    faults.set_yticks(range(len(findings)), [finding.kind.replace("_", " ") for finding in findings])
    faults.set(xlabel="frame", title="Faults" if findings else "No faults")
    write_picture(path, figure)
