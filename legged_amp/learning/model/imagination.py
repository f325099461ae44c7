"""A rollout in the world model, and its return. All of it can be differentiated by the actor's weights."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from legged_amp.envs.environment import Environment
from legged_amp.envs.mdp import with_conditions
from legged_amp.learning.model.world_model import WorldModel
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_MOST_OVER_MEDIAN = 4.0
# A usual error in each part of a state, by which gradients of different units are compared.
_UNITS = {"root_pos": 0.05, "root_quat": 0.05, "lin_vel": 0.3, "ang_vel": 0.7, "joint_pos": 0.15, "joint_vel": 2.0}


class Imagined(NamedTuple):
    """(horizon, robots, ...)."""

    task_reward: Tensor
    margin: Tensor
    mean_actions: Tensor
    windows: Tensor
    has_style: Tensor
    critic_obs: Sequence[Tensor]
    """After each step."""


def imagine(
    env: Environment,
    model: WorldModel,
    actor: Callable[[Tensor], Tensor],
    start: Mapping[str, Any],
    noise: Tensor,
) -> Imagined:
    """From ``start``, a moment of each of the environment's robots, with (horizon, robots, J) noise on the actions.

    Rewards, sensor noise, delay and observations are the environment's own. The commands stay as they are.
    """
    task, motion = env.task, env.task.motion
    episode, memory = start["episode"], start["memory"]
    sent, frames = start["sent"].transpose(0, 1), [*start["frames"].unbind(1)]
    posture, steps = Posture(RobotState(start["state"]), motion.kinematics, env.ground), []
    widths = (3, 4, 3, 3, task.interface.num_joints, task.interface.num_joints)
    units = torch.cat([noise.new_full([width], unit) for width, unit in zip(widths, _UNITS.values(), strict=True)])
    for step_noise in noise:
        mean = actor(episode["actor_obs"])
        actuation, sent = env.actuation(episode, sent, mean + step_noise)
        posture = posture.of(_ClippedGradient.apply(model(posture, actuation.motor_targets, env.physics), units))
        outcome, _ = env.outcome(episode, memory, actuation, posture)
        memory = {**memory, **outcome.memory}
        episode = env.observe(episode, memory, episode["command"], actuation.actions, posture)
        frames = [*frames[1:], task.features(posture)]
        window = with_conditions(torch.stack(frames[:: motion.spacing], 1), outcome.conditions)
        steps.append((outcome.reward, outcome.margin, mean, window, outcome.has_style, episode["critic_obs"]))
    *columns, critic_obs = zip(*steps, strict=True)
    reward, margin, means, windows, has_style = map(torch.stack, columns)
    return Imagined(reward, margin, means, windows, has_style, critic_obs)


def lambda_returns(rewards: Tensor, discounts: Tensor, values: Mapping[int, Tensor], trace: float) -> Tensor:
    """Of the state before each step, from (horizon, robots) rewards and discounts.

    ``values`` are of the states after some steps, the last included. ``trace`` is the lambda from one to the next.
    """
    returns = [values[len(rewards) - 1]]
    for step, (reward, discount) in reversed(list(enumerate(zip(rewards, discounts, strict=True)))):
        later = values[step].lerp(returns[-1], trace) if step in values else returns[-1]
        returns.append(torch.addcmul(reward, discount, later))
    return torch.stack(returns[:0:-1])


def clipped_to_the_median(gradient: Tensor, units: Tensor) -> Tensor:
    """No one imagined robot may rule the update, as one that is about to fall would."""
    gradient = gradient.nan_to_num(0, 0, 0)
    norms = (gradient * units).norm(dim=-1, keepdim=True)
    return gradient * (_MOST_OVER_MEDIAN * norms.median() / (norms + 1e-20)).clamp(max=1)


class _ClippedGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, packed: Tensor, units: Tensor) -> Tensor:
        context.units = units
        return packed.view_as(packed)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return clipped_to_the_median(gradient, context.units), None
