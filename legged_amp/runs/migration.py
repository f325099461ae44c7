"""Checkpoints of format 1, whose keys were attributes' names and whose task was always velocity, as format 2."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

_NAMES = {
    "interface.clock._": "interface.goal.clock.",
    "normalizer._mean": "normalizer.mean",
    "normalizer._var": "normalizer.variance",
    "normalizer._std": "normalizer.std",
    "_replay._extra_state": "replay.added",
    "._u": ".left_vector",
    "._v": ".right_vector",
    "_extra_state": "training_state",
}


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It recorded no settings, and ``best.pt`` not the exam that its score is of."""
    new = old | {"policy": _renamed(old["policy"])}
    del new["policy"]["interface.goal.clock.to_speed"]  # a constant
    if "ppo" not in old:
        return new
    ppo = old["ppo"] | {name: _renamed(old["ppo"][name]) for name in ("actor", "critic")}
    ranks = [own | {"env": _environment(own["env"]), "replay": _renamed(own["replay"])} for own in old["ranks"]]
    return new | {"ppo": ppo, "prior": _renamed(old["prior"]), "ranks": ranks}


def _renamed(state: Mapping[str, Any]) -> dict[str, Any]:
    def name(key: str) -> str:
        for old, new in _NAMES.items():
            key = key.replace(old, new)
        return key.removeprefix("_")

    return {name(key): value for key, value in state.items()}


def _environment(old: Mapping[str, Any]) -> dict[str, Any]:
    episodes, windows, disturbances = old["episodes"], old["windows"], old["disturbances"]
    now = [episodes[key] for key in ("_order", "_next_phase", "_smoothed_twist", "actor_obs", "critic_obs")]
    state, feature_history = old["starts"]
    drawn = {"state": state, "feature_history": feature_history, "next_command": episodes["_spare_order"][:, :3]}
    randomization = {"sensor_bias": "_bias", "delay_shares": "_delay_shares", "sent_targets": "_sent"}
    earlier_action = torch.zeros_like(disturbances["_sent"][0])  # only terms that came later read it
    return _episode(*now, earlier_action) | {
        "drawn": drawn | _episode(*episodes["_first_rows"], earlier_action),
        "age": episodes["_age"],
        "feature_history": torch.roll(windows["_ring"], -windows["_oldest"], 0).transpose(0, 1),
        "randomization": {new: disturbances[key] for new, key in randomization.items()},
        "curriculum": _renamed(old.get("curriculum", {})),
        "steps": episodes["_steps"],
        "simulator": old["simulator"],
    }


def _episode(*rows: Tensor) -> dict[str, Any]:
    command, phase, twist, *others = rows
    episode = dict(zip(("actor_obs", "critic_obs", "earlier_action"), others, strict=True))
    return {"episode": episode | {"command": command[:, :3], "goal_state": phase}, "memory": {"smoothed_twist": twist}}
