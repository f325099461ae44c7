"""What earlier releases stored in a run, as this one reads it. No other module knows of an earlier format."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

_RENAMED_SETTINGS = {"worlds.": "randomization.", "env.clip_start_share": "env.reference_state_init"}
_REMOVED_SETTINGS = (
    *(f"warm_start.{name}" for name in ("lead_seconds", "gravity_compensation", "cloned_arms")),
    *(f"reward.{name}" for name in ("rhythm_flight", "rhythm_weight", "rhythm_lift", "crossing_weight")),
    "synthetic.fill_gaps",
)
# Settings that came later, and whose default is not what a run without them did.
_ABSENT_SETTINGS = {
    "commands.acceleration": None,
    "gait.reference": False,
    "track.starts_lying": False,
    "reward.smoothness_weight": 0.0,
    "reward.progress": False,
    "reward.tapping_weight": 0.0,
    "reward.miss_weight": 0.0,
    "amp.stretch_clips": False,
    "amp.mend_clips": False,
    "amp.standardize_reward": False,
    "retarget.add_travel": False,
    "policy.clip_targets": False,
    "env.schedule_envs": None,
}
_RENAMED_WEIGHTS = {
    "interface.clock._": "interface.goal.clock.",
    "normalizer._mean": "normalizer.mean",
    "normalizer._var": "normalizer.variance",
    "normalizer._std": "normalizer.std",
    "_replay._extra_state": "replay.added",
    "._u": ".left_vector",
    "._v": ".right_vector",
    "_extra_state": "training_state",
}


def current_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run's settings of any format, by dotted key. A format is told by the keys that it has."""
    renamed = {_replaced(key, _RENAMED_SETTINGS): value for key, value in stored.items()}
    if renamed.get("task") == "track" and "learner" not in renamed:  # track.reward used to switch this too
        renamed["amp.discriminator"] = True
    if renamed.get("task") == "track":
        renamed.setdefault("track.sees_time", True)
    return _ABSENT_SETTINGS | {key: value for key, value in renamed.items() if key not in _REMOVED_SETTINGS}


def checkpoint_of_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Its keys were attributes' names, and its task was velocity. It recorded no settings, and no exam."""
    new = old | {"policy": _renamed(old["policy"])}
    del new["policy"]["interface.goal.clock.to_speed"]  # a constant
    if "ppo" not in old:
        return new
    ppo = old["ppo"] | {name: _renamed(old["ppo"][name]) for name in ("actor", "critic")}
    ranks = [own | {"env": _environment(own["env"]), "replay": _renamed(own["replay"])} for own in old["ranks"]]
    return new | {"ppo": ppo, "prior": _renamed(old["prior"]), "ranks": ranks}


def current_layout(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """One that names no ground had a height field for its terrain, where its robots stood in other places."""
    return {"ground": "a height field" if checkpoint["ranks"][0]["env"]["curriculum"] else "flat"} | checkpoint[
        "layout"
    ]


def _replaced(key: str, names: Mapping[str, str]) -> str:
    for old, new in names.items():
        key = key.replace(old, new)
    return key


def _renamed(state: Mapping[str, Any]) -> dict[str, Any]:
    return {_replaced(key, _RENAMED_WEIGHTS).removeprefix("_"): value for key, value in state.items()}


def _environment(old: Mapping[str, Any]) -> dict[str, Any]:
    episodes, windows, disturbances = old["episodes"], old["windows"], old["disturbances"]
    now = [episodes[key] for key in ("_order", "_next_phase", "_smoothed_twist", "actor_obs", "critic_obs")]
    state, feature_history = old["starts"]
    drawn = {"state": state, "feature_history": feature_history, "next_command": episodes["_spare_order"][:, :3]}
    randomization = {"sensor_bias": "_bias", "delay_shares": "_delay_shares", "sent_targets": "_sent"}
    earlier_action = 0 * disturbances["_sent"][0]  # only terms that came later read it
    return _episode(*now, earlier_action) | {
        "drawn": drawn | _episode(*episodes["_first_rows"], earlier_action),
        "age": episodes["_age"],
        "feature_history": windows["_ring"].roll(-windows["_oldest"], 0).transpose(0, 1),
        "randomization": {new: disturbances[key] for new, key in randomization.items()},
        "curriculum": _renamed(old.get("curriculum", {})),
        "steps": episodes["_steps"],
        "simulator": old["simulator"],
    }


def _episode(*rows: "Tensor") -> dict[str, Any]:
    command, phase, twist, *others = rows
    episode = dict(zip(("actor_obs", "critic_obs", "earlier_action"), others, strict=True))
    return {"episode": episode | {"command": command[:, :3], "goal_state": phase}, "memory": {"smoothed_twist": twist}}
