"""Does a robot stand, when its motors hold the standing pose?"""

import math
from contextlib import closing
from dataclasses import dataclass, replace

import torch

from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import RandomizedPhysics, SimOptions

_SECONDS, _CONTROL_DT, _PHYSICS_DT = 3.0, 0.1, 0.0005
_LEAST_HEIGHT_SHARE, _MOST_TILT_DEGREES, _MOST_SPEED_M_PER_S = 0.85, 8.0, 0.05
_BIPED_STIFFNESS, _BIPED_DAMPING = 20, 10


@dataclass(frozen=True)
class Standing:
    stands: bool
    description: str


def try_standing(robot: Robot) -> Standing:
    """Walking gains cannot balance a biped without a policy, so there stiffer ones try the pose and the motors."""
    kinematics, randomized, is_biped = Kinematics(robot), RandomizedPhysics.nominal(1), len(robot.feet) < 3
    if is_biped:
        randomized = replace(
            randomized, stiffness=_BIPED_STIFFNESS * randomized.stiffness, damping=_BIPED_DAMPING * randomized.damping
        )
    pose = kinematics.default_joint_pos[None]
    with closing(
        make_simulator("mujoco", robot, SimOptions(1, _CONTROL_DT, _PHYSICS_DT, randomized=randomized))
    ) as simulator:
        simulator.set_state(torch.ones(1, dtype=torch.bool), kinematics.at_rest(pose))
        for _ in range(round(_SECONDS / _CONTROL_DT)):
            simulator.step(pose)
        end = Posture(simulator.state(), kinematics)
    height, speed = float(end.height), float(end.lin_vel_b.norm())
    tilt = math.degrees(float((-end.gravity_b[0, 2]).clamp(-1, 1).acos()))
    upright = height > _LEAST_HEIGHT_SHARE * kinematics.standing_height > 0 and tilt < _MOST_TILT_DEGREES
    return Standing(
        upright and speed < _MOST_SPEED_M_PER_S,
        f"after {_SECONDS:g} s{' with stiffened gains' * is_biped} the root is at {height:.3f} m of "
        f"{kinematics.standing_height:.3f} m, tilted by {tilt:.1f} degrees, and moving at {speed:.2f} m/s",
    )
