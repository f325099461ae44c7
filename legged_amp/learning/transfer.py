"""Fine-tuning: another run's networks, carried over to inputs that may have grown."""

from collections.abc import Mapping
from typing import Any

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.envs.observations import ActorInterface
from legged_amp.learning.networks import Controller

_CONSTANT_BELOW_STD, _LEAST_NEW_STD = 1e-4, 0.1
_MOST_COUNTED = 300_000  # so that the statistics can still follow, if slowly


def of_actor(old: Controller) -> dict[str, Any]:
    """Its part of an inheritance."""
    interface = old.interface
    return {"actor": dict(old.actor.state_dict()), "labels": interface.labels, "action_scale": interface.action_scale}


@torch.no_grad()
def inherit_actor(actor: MLPModel, old: Mapping[str, Any], interface: ActorInterface, sample: Tensor) -> None:
    """Afterwards it answers as the old one did. ``sample`` holds observations, to scale new inputs by."""
    joints = interface.num_joints
    _carry_over(actor, old["actor"], old["labels"], interface.labels, _factors(old, interface), sample, joints)
    for values in actor.mlp[-1].parameters():
        values[:joints] *= old["action_scale"] / interface.action_scale


@torch.no_grad()
def inherit_critic(critic: MLPModel, old: Mapping[str, Any], interface: ActorInterface, sample: Tensor) -> None:
    old_labels = _critic_labels(old["labels"], interface.frame.size, old["critic"]["mlp.0.weight"].shape[1])
    labels = _critic_labels(interface.labels, interface.frame.size, sample.shape[1])
    _carry_over(critic, old["critic"], old_labels, labels, _factors(old, interface), sample, 1)


def _factors(old: Mapping[str, Any], interface: ActorInterface) -> dict[str, float]:
    """Under another action scale, the same joint target is another last action."""
    indices, ratio = (
        range(interface.frame.size)[interface.frame.columns["last_action"]],
        old["action_scale"] / interface.action_scale,
    )
    return {f"frame {age} {index}": ratio for age in range(interface.history) for index in indices}


def _critic_labels(actor_labels: list[str], frame_size: int, size: int) -> list[str]:
    """It sees the goal and the newest frame, and then what only a simulator knows, the ground's heights last."""
    seen = actor_labels[: actor_labels.index("frame 0 0") + frame_size]
    ground = [label for label in actor_labels if label.startswith("ground ")]
    return [*seen, *(f"privileged {index}" for index in range(size - len(seen) - len(ground))), *ground]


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
