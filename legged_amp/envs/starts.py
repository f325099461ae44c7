"""How episodes begin: in a clip that suits the command, or at rest."""

from dataclasses import dataclass

import torch
from torch import Tensor

from legged_amp.envs.observations import critic_observation
from legged_amp.envs.task import Task
from legged_amp.motion_data.library import Moments
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_REST_JITTER_RAD = 0.05


@dataclass(frozen=True)
class Starts:
    """All that an episode needs for its first step, one row per environment."""

    moments: Moments
    state: RobotState
    feature_history: Tensor
    smoothed_twist: Tensor
    beat: Tensor
    next_phase: Tensor
    actor_obs: Tensor
    critic_obs: Tensor


def draw_starts(task: Task, count: int, span: int) -> Starts:
    """``span`` is the number of steps of features to supply, the first step's included."""
    device, kinematics = task.device, task.kinematics
    command = task.commands.sample(count)
    moments = task.library.sample_near(command, task.experiment.window_seconds, steady=task.has_clock)
    in_clip = torch.rand(count, 1, 1, device=device) < task.experiment.env.clip_start_share

    default = kinematics.default_joint_pos.expand(count, 1, -1)
    # Cubed, so that many starts are as good as exact: policies can learn to walk only when disturbed.
    jitter = _REST_JITTER_RAD * torch.rand(count, 1, 1, device=device) ** 3 * torch.randn_like(default)
    rest = kinematics.at_rest(default + jitter)
    played = task.clip_postures(moments, torch.arange(1 - span, 1, device=device))
    history = Posture(RobotState(torch.where(in_clip, played.state.packed, rest.packed)), kinematics)

    state = RobotState(history.state.packed[:, -1].clone())
    state.root_pos_w[:, :2] = 0
    state.root_pos_w[:, 2] -= history.sole_heights[:, -1].amin(-1).clamp(max=0)  # captured feet sink into the floor
    if task.ground:
        state = state.turned(2 * torch.pi * torch.rand(count, device=device))
    frames = task.clip_frames(moments)[0] * in_clip
    smoothed_twist = history.twist_b.mean(1)
    beat = task.interface.clock.beat(command)
    goal, next_phase = task.interface.goal(command, moments.phase[:, None] * in_clip[:, 0], beat)
    return Starts(
        moments=moments,
        state=state,
        feature_history=task.features(history),
        smoothed_twist=smoothed_twist,
        beat=beat,
        next_phase=next_phase,
        actor_obs=task.interface.observe(goal, frames[:, 0], frames[:, 1:].flatten(1)),
        critic_obs=critic_observation(goal, frames[:, 0], Posture(state, kinematics), smoothed_twist, task.scan),
    )
