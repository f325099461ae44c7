"""The terms that ``reward.terms`` adds to any task's reward."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from legged_amp.envs.extensions import REWARDS
from legged_amp.envs.penalties import PENALTIES
from legged_amp.envs.reward_inputs import RewardInputs
from legged_amp.robots.actuators import Motors
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.touching import CONTACT_HEIGHT_M, GroundTouch

log = logging.getLogger(__name__)

_NUDGE_S = 1e-3


@dataclass(frozen=True)
class Transition:
    command: Tensor
    after: Posture
    actions: tuple[Tensor, ...]
    targets: tuple[Tensor, ...]
    """Of this step and of the two before."""
    motor_targets: Tensor
    """After any delay and offset."""
    last_joint_vel: Tensor


class Body:
    """What stays the same from step to step."""

    def __init__(self, kinematics: Kinematics, motors: Motors, control_dt: float) -> None:
        self.kinematics, self.motors, self.control_dt = kinematics, motors, control_dt
        joints, like = kinematics.robot.joints, kinematics.default_joint_pos
        self.joint_pos_limits = like.new_tensor([(joint.lower, joint.upper) for joint in joints])
        self.joint_vel_limits = like.new_tensor([joint.velocity_limit or math.inf for joint in joints])
        self.touch = GroundTouch(kinematics.robot, like.device)


class StepDetails:
    """Worked out at most once, for the terms that ask."""

    def __init__(self, body: Body, transition: Transition) -> None:
        self.body, self.transition, self._posture = body, transition, transition.after

    @cached_property
    def torques(self) -> Tensor:
        state = self._posture.state
        return self.body.motors.torques(self.transition.motor_targets, state.joint_pos, state.joint_vel)

    @cached_property
    def contacts(self) -> Tensor:
        return self._posture.sole_heights < CONTACT_HEIGHT_M

    @cached_property
    def foot_velocities(self) -> Tensor:
        state, feet, move = self._posture.state, self._posture.feet_b, _NUDGE_S * self._posture.state.joint_vel
        later, earlier = self.body.kinematics.feet_b(torch.stack([state.joint_pos + move, state.joint_pos - move]))
        carried = self._posture.lin_vel_b[:, None] + torch.linalg.cross(state.ang_vel_b[:, None], feet)
        return carried + (later - earlier) / (2 * _NUDGE_S)

    @cached_property
    def collisions(self) -> Tensor:
        return self.body.touch(self._posture)


class RewardTerms:
    def __init__(self, weights: Mapping[str, float], body: Body) -> None:
        self.names, self._body = list(weights), body
        self._terms = [(name, REWARDS.find(name, PENALTIES), weight) for name, weight in weights.items()]
        for name, term, weight in self._terms:
            if term is PENALTIES.get(name) and weight > 0:
                log.warning("'reward.terms': '%s' is a cost, and a weight of %g rewards it. Add a minus.", name, weight)

    def __call__(self, transition: Transition) -> Tensor:
        """(robots, terms), weighted."""
        posture, state = transition.after, transition.after.state
        inputs = RewardInputs(
            *(transition.command, state.ang_vel_b, posture.gravity_b, state.joint_pos, state.joint_vel),
            *(posture.lin_vel_b, posture.height, posture.sole_heights, transition.targets[0], transition.targets[1]),
            StepDetails(self._body, transition),
        )
        shape = (len(state.packed),)
        return torch.stack(
            [weight * REWARDS.checked(name, term(inputs), shape) for name, term, weight in self._terms], 1
        )
