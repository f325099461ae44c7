"""How episodes can begin: at rest, or in a clip, which is reference state initialization."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.motion_data.library import Moments
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_REST_JITTER_RAD, _EXAM_JITTER_RAD = 0.05, 0.02


@dataclass(frozen=True)
class Starts:
    """All that an episode needs for its first step, one row for each environment."""

    history: Posture
    """(envs, span): the robot's past, oldest first and ending at the start, on a flat floor."""
    frames: Tensor
    """(envs, history, frame size): its sensor frames, newest first."""
    command: Tensor
    goal_state: Tensor
    memory: dict[str, Tensor] = field(default_factory=dict)
    position: Tensor | float = 0.0
    """(envs, 2), on the floor."""

    @property
    def state(self) -> RobotState:
        state = RobotState(self.history.state.packed[:, -1].clone())
        state.root_pos_w[:, :2] = self.position
        state.root_pos_w[:, 2] -= self.history.sole_heights[:, -1].amin(-1).clamp(max=0)  # captured feet sink
        return state


def history_at_rest(motion: ExpertMotion, count: int) -> Posture:
    """Near the default pose, where the sensor frames are zeros."""
    default = motion.kinematics.default_joint_pos.expand(count, 1, -1)
    # Cubed, so that many starts are as good as exact: policies can learn to walk only when disturbed.
    jitter = _REST_JITTER_RAD * torch.rand(count, 1, 1, device=motion.device) ** 3 * torch.randn_like(default)
    rest = motion.kinematics.at_rest(default + jitter)
    return Posture(RobotState(rest.packed.expand(-1, motion.span, -1)), motion.kinematics)


def history_in_clips(motion: ExpertMotion, moments: Moments, in_clip: Tensor) -> Posture:
    """Up to the moments where the (envs,) mask is true, and at rest elsewhere."""
    rest = history_at_rest(motion, len(in_clip))
    played = motion.postures(moments, torch.arange(1 - motion.span, 1, device=motion.device))
    packed = torch.where(in_clip[:, None, None], played.state.packed, rest.state.packed)
    return Posture(RobotState(packed), motion.kinematics)


def exam_starts(kinematics: Kinematics, groups: int, episodes: int) -> RobotState:
    """At rest. Each group's first episode starts in the default pose exactly. Repeats of it would add nothing."""
    default = kinematics.default_joint_pos
    draws = torch.rand(groups, episodes, len(default), generator=torch.Generator().manual_seed(0))
    jitter = _EXAM_JITTER_RAD * (2 * draws - 1)
    jitter[:, 0] = 0
    return kinematics.at_rest((default + jitter).flatten(0, 1))
