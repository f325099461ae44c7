"""The reference gait as a clip."""

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot
from legged_amp.tasks.velocity.reference_gait.goal import GaitGoal


def played(goal: GaitGoal, commands: Tensor, robot: Robot, control_dt: float, name: str) -> Clip:
    """What the actor is shown under (steps, command size) commands, from rest. Its velocities give the path."""
    state, rows = torch.zeros(1, goal.state_size), []
    for command in commands:
        seen, state = goal(command[None], state)
        rows.append(seen[0, : goal.rows.groups.size])
    local = goal.rows.states(torch.stack(rows).double())
    turning = rotations.rotate(local.root_quat_w, local.ang_vel_b)[:, 2]
    states = local.turned(control_dt * (turning.cumsum(0) - turning / 2))
    states.root_pos_w[:, :2] = control_dt * (states.lin_vel_w.cumsum(0) - states.lin_vel_w / 2)[:, :2]
    root_pos, quat, joint_pos = (track.numpy() for track in (states.root_pos_w, states.root_quat_w, states.joint_pos))
    return Clip(name, robot.name, 1 / control_dt, tuple(robot.joint_names), root_pos, quat, joint_pos)
