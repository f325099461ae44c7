"""Synthetic clips: of one velocity, or of many that span the commands."""

import numpy as np
import torch

from legged_amp.configs.experiment import CommandSettings, SyntheticSettings
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.motion_data.clip import MAX_FRAMES, Clip
from legged_amp.motion_data.stepping import Twist, command_grid
from legged_amp.motion_data.synthetic.biped import BipedGait
from legged_amp.motion_data.synthetic.quadruped import QuadrupedGait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.roles import feet_by_leg

_FRAMES_PER_STRIDE = 40
_LEAST_FPS, _COVERING_SECONDS = {2: 50.0, 4: 100.0}, {2: 2.2, 4: 1.5}  # by the number of legs


def gaits_of(robot: Robot) -> type[BipedGait] | type[QuadrupedGait]:
    try:
        return BipedGait if len(feet_by_leg(robot)) == 2 else QuadrupedGait
    except LeggedAmpError as error:
        raise LeggedAmpError(f"{error} It has no synthetic gait, so give clips with --motions.") from error


def generate_gait(
    robot: Robot,
    gait: str,
    twist: Twist = (0, 0, 0),
    seconds: float = 2.0,
    cadence_hz: float | None = None,
    lift: float = SyntheticSettings().lift,
) -> Clip:
    """A steady gait at ``twist``: forward m/s, leftward m/s and yaw rad/s."""
    kind = gaits_of(robot)
    if gait not in kind.names:
        raise LeggedAmpError(
            f"There is no synthetic gait '{gait}' for {len(robot.feet)} legs. {suggest(gait, kind.names)}"
        )
    plan = kind(Kinematics(robot, dtype=torch.float64), gait, twist)
    name = "synthetic {} {:.2f} {:+.2f} {:+.2f}".format(plan.name, *twist)
    if gait == "stand" and any(twist):
        raise LeggedAmpError(f"{name}: a robot that stands has no speed. Choose another gait.")
    cadence = cadence_hz or plan.natural_cadence
    fps = max(_LEAST_FPS[len(robot.feet)], _FRAMES_PER_STRIDE * cadence)
    if not 1 <= seconds * fps < MAX_FRAMES:
        raise LeggedAmpError(f"{name}: {seconds} s is not 2 to {MAX_FRAMES:,} frames. Change the length or the speed.")
    poses = plan.poses(torch.arange(round(seconds * fps) + 1, dtype=torch.float64) / fps, cadence, lift)
    if poses.miss:
        raise LeggedAmpError(
            f"{name}: the feet of '{robot.name}' fall {poses.miss * 1000:.1f} mm short of this gait. "
            "Lower the speed, raise the cadence, or give the robot a standing pose with more bend in the knees."
        )
    root_pos, root_quat, joint_pos = (track.numpy() for track in (poses.root_pos, poses.root_quat, poses.joint_pos))
    notes = {"contacts": poses.contacts.numpy(), "source": np.array(name)}
    return Clip(name, robot.name, fps, robot.joint_names, root_pos, root_quat, joint_pos, notes=notes)


def cover_commands(robot: Robot, gait: str, commands: CommandSettings, lift: float) -> list[Clip]:
    """One gait at a grid of velocities that spans the commands."""
    return (
        [generate_gait(robot, gait)] if gait == "stand" else cover_velocities(robot, gait, command_grid(commands), lift)
    )


def cover_velocities(robot: Robot, gait: str, twists: list[Twist], lift: float) -> list[Clip]:
    seconds = _COVERING_SECONDS.get(len(robot.feet), 0)
    return [generate_gait(robot, gait, twist, seconds, lift=lift) for twist in twists]
