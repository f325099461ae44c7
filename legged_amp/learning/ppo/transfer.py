"""Fine-tuning: another run's networks, carried over to inputs that may have grown."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.envs.observations import ActorInterface
from legged_amp.tasks.protocol import Demonstrations

_CONSTANT_BELOW_STD, _LEAST_NEW_STD = 1e-4, 0.1
_MOST_COUNTED = 300_000  # so that the statistics can still follow, if slowly
_FAMILIAR_QUANTILE, _HELD_OUT = 0.995, 2048


@dataclass(frozen=True)
class Inheritance:
    """What a new run takes from a trained one. It holds only tensors, texts and numbers."""

    actor: dict[str, Tensor]
    critic: dict[str, Tensor]
    prior: dict[str, Tensor]
    """Empty if the discriminator's shape or input has changed."""
    labels: list[str]
    """Of the old actor's observation."""
    action_scale: float
    demonstrated: Tensor
    """(samples, values): goals and poses that the old clips and commands gave, by ``demonstrated_moments``."""


def demonstrated_moments(pool: Demonstrations, interface: ActorInterface) -> Tensor:
    """The goal, and then the joint angles."""
    return torch.cat([pool.goal, pool.frames[:, 0].split(interface.frame_widths, -1)[2]], 1)


def unfamiliar(pool: Demonstrations, interface: ActorInterface, old: Inheritance) -> Tensor:
    """Which demonstrations lie further from the old run's than those do from each other: new commands and gaits."""
    known, joints = old.demonstrated.to(pool.goal), interface.num_joints
    if not len(known):
        return torch.ones_like(pool.goal[:, 0], dtype=torch.bool)
    old_goal, new_goal = old.labels[: known.shape[1] - joints], interface.goal.labels
    shared = [label for label in new_goal if label in old_goal]
    known, asked = (
        moments[:, [*map(goal.index, shared), *range(-joints, 0)]]
        for moments, goal in ((known, old_goal), (demonstrated_moments(pool, interface), new_goal))
    )
    spread = known.std(0).clamp(min=_LEAST_NEW_STD)
    held_out, known, asked = known[:_HELD_OUT] / spread, known[_HELD_OUT:] / spread, asked / spread
    distances = torch.cat([torch.cdist(rows, known).amin(1) for rows in torch.cat([held_out, asked]).split(_HELD_OUT)])
    return distances[_HELD_OUT:] > distances[:_HELD_OUT].quantile(_FAMILIAR_QUANTILE)


@torch.no_grad()
def inherit(
    actor: MLPModel, critic: MLPModel, old: Inheritance, interface: ActorInterface, samples: Sequence[Tensor]
) -> None:
    """Afterwards both answer as the old ones did. ``samples`` are observations of each, to scale new inputs by."""
    ratio, joints = old.action_scale / interface.action_scale, interface.num_joints
    last_action = range(interface.frame_size - joints, interface.frame_size)
    factors = {f"frame {age} {index}": ratio for age in range(interface.history) for index in last_action}
    _carry_over(actor, old.actor, old.labels, interface.labels, factors, samples[0], joints)
    for values in actor.mlp[-1].parameters():
        values[:joints] *= ratio
    old_labels = _critic_labels(old.labels, interface.frame_size, old.critic["mlp.0.weight"].shape[1])
    new_labels = _critic_labels(interface.labels, interface.frame_size, samples[1].shape[1])
    _carry_over(critic, old.critic, old_labels, new_labels, factors, samples[1], 1)


def _critic_labels(actor_labels: list[str], frame_size: int, size: int) -> list[str]:
    """It sees the goal and the newest frame, and then what only a simulator knows, the ground's heights last."""
    seen = actor_labels[: actor_labels.index("frame 0 0") + frame_size]
    return [*seen, *(f"privileged {index}" for index in range(size - len(seen)))]


def _carry_over(
    model: MLPModel,
    old: dict[str, Tensor],
    old_labels: list[str],
    labels: list[str],
    factors: dict[str, float],
    sample: Tensor,
    outputs: int,
) -> None:
    """A new input gets no weight, and neither does one that never varied, since its weights are untrained."""
    places = {label: index for index, label in enumerate(old_labels)}
    source = torch.tensor([places.get(label, 0) for label in labels])
    mean, std = (old[f"normalizer.{name}"][0, source].to(sample) for name in ("mean", "std"))
    is_kept = sample.new_tensor([label in places for label in labels]).bool() & (std > _CONSTANT_BELOW_STD)
    factor, normalizer = sample.new_tensor([factors.get(label, 1.0) for label in labels]), model.obs_normalizer
    sample = normalizer.with_images(sample)
    new_std = torch.where(is_kept, std * factor, sample.std(0).clamp(min=_LEAST_NEW_STD))
    count = old["normalizer.count"].clamp(max=_MOST_COUNTED)
    new_mean = torch.where(is_kept, mean * factor, sample.mean(0))
    normalizer.load_state_dict(
        {"mean": new_mean[None], "std": new_std[None], "variance": new_std[None].square(), "count": count}
    )
    weights = {name: old[f"mlp.{name}"].to(sample) for name in model.mlp.state_dict()}
    rescaling = (new_std + normalizer.eps) / (factor * (std + normalizer.eps))
    weights["0.weight"] = weights["0.weight"][:, source] * is_kept * rescaling
    for name, values in model.mlp.state_dict().items():
        rows = outputs if name.startswith(f"{len(model.mlp) - 1}.") else None  # any others are the noise's
        values[:rows] = weights[name][:rows]
