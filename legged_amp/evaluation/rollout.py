"""Drive any controller from rest, one command per robot, and record what happens."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import is_sane

EPISODE_SECONDS = 8.0
MEASURED_SECONDS = 6.0


class AnyController(Protocol):
    """The inputs and outputs of ``policy.onnx``, as tensors."""

    state_size: int

    def __call__(
        self,
        base_ang_vel: Tensor,
        projected_gravity: Tensor,
        command: Tensor,
        joint_pos: Tensor,
        joint_vel: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]: ...


@dataclass(frozen=True)
class Recording:
    states: RobotState
    """(episodes, steps) over the measured time."""
    fell: Tensor
    """At any time, measured or not."""
    positive_power: Tensor
    """Mean watts that the motors put in over the measured time."""


@torch.no_grad()
def record(
    controller: AnyController,
    kinematics: Kinematics,
    engine: str,
    options: SimOptions,
    commands: Tensor,
    start_joint_pos: Tensor,
) -> Recording:
    robot = kinematics.robot
    kp, kd, limit = (torch.tensor(robot.per_joint(field)) for field in ("kp", "kd", "effort_limit"))
    rest = state = kinematics.at_rest(start_joint_pos)
    memory = torch.zeros(len(commands), controller.state_size)
    fell = torch.zeros(len(commands), dtype=torch.bool)
    states, powers = [], []
    # One call per physics step: torque jumps with each new target, so power sampled once a control step is biased.
    with closing(make_simulator(engine, robot, replace(options, control_dt=options.physics_dt))) as simulator:
        simulator.set_state(~fell, rest)
        gravity_b = Posture(state, kinematics).gravity_b
        for _ in range(round(EPISODE_SECONDS / options.control_dt)):
            targets, memory = controller(state.ang_vel_b, gravity_b, commands, state.joint_pos, state.joint_vel, memory)
            within = []
            for _ in range(options.substeps):
                simulator.step(targets)
                within.append(simulator.state().packed)
            path = RobotState(torch.stack(within).cpu())
            torque = (kp * (targets - path.joint_pos) - kd * path.joint_vel).clamp(-limit, limit)
            broken = ~is_sane(path[-1])
            powers.append((torque * path.joint_vel).clamp(min=0).sum(-1).mean(0).masked_fill(broken, 0))
            state = RobotState(torch.where(broken[:, None], rest.packed, path.packed[-1]))
            if broken.any():
                simulator.set_state(broken, rest)
            posture = Posture(state, kinematics)
            fell |= broken | posture.has_fallen
            gravity_b = posture.gravity_b
            states.append(state.packed)
    measured = round(MEASURED_SECONDS / options.control_dt)
    return Recording(RobotState(torch.stack(states[-measured:], 1)), fell, torch.stack(powers[-measured:]).mean(0))
