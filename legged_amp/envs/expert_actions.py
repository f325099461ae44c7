"""The sensor frames and actions of a robot that follows the clips, for starts and for behavior cloning."""

import torch
from torch import Tensor

from legged_amp.configs.experiment import WarmStartSettings
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.observations import ActorInterface
from legged_amp.motion_data.library import Moments
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.posture import Posture

_UNLOADED_AT_M = 0.015
_NUDGE_RAD = 1e-3


class ExpertActions:
    def __init__(self, motion: ExpertMotion, interface: ActorInterface, settings: WarmStartSettings) -> None:
        self._motion, self._interface = motion, interface
        self._lead_steps = settings.lead_seconds / motion.control_dt
        self._compensation = settings.gravity_compensation
        self._kp = torch.tensor(motion.robot.per_joint("kp"), device=motion.device)

    def __call__(self, moments: Moments) -> tuple[Tensor, Tensor]:
        """The (moments, history, frame size) frames, newest first, and the action that goes on from them."""
        motion, interface = self._motion, self._interface
        steps = -torch.arange(interface.history + 1, device=motion.device)
        ahead = motion.postures(moments, steps + self._lead_steps)
        targets = ahead.state.joint_pos
        if self._compensation:
            targets = targets + self._compensation * sag(ahead, motion.kinematics, self._kp)
        actions = interface.action_for(targets, ahead.gravity_b)
        return interface.frame_of(motion.postures(moments, steps[:-1]), actions[:, 1:]), actions[:, 0]


def sag(posture: Posture, kinematics: Kinematics, kp: Tensor) -> Tensor:
    """How far the targets must lead for the planted feet to carry the robot: Jacobian times load, over kp."""
    planted = (1 - posture.sole_heights.clamp(min=0) / _UNLOADED_AT_M).clamp(min=0)
    load = kinematics.robot.mass * GRAVITY * planted / planted.sum(-1, keepdim=True).clamp(min=1)
    nudged = posture.state.joint_pos[..., None, :] + _NUDGE_RAD * torch.eye(len(kp), device=load.device)
    jacobian = (kinematics.feet_b(nudged) - posture.feet_b[..., None, :, :])[..., 2] / _NUDGE_RAD
    return -(jacobian * load[..., None, :]).sum(-1) / kp
