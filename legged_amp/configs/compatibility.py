"""What keeps files and command lines of earlier releases working."""

from typing import Any

RENAMED = {"worlds": "randomization", "env.clip_start_share": "env.reference_state_init"}

AS_FIRST_RELEASED: dict[str, Any] = {
    "commands.acceleration": None,
    "reward.smoothness_weight": 0.0,
    "reward.progress": False,
    "reward.tapping_weight": 0.0,
    "amp.stretch_clips": False,
    "amp.mend_clips": False,
    "amp.standardize_reward": False,
    "retarget.add_travel": False,
    "policy.clip_targets": False,
    "warm_start.gravity_compensation": 0.0,
}
"""For a stored run that lacks them: settings that came later, and whose default is not the earlier behaviour."""


def current_key(key: str) -> str:
    return next((new + key.removeprefix(old) for old, new in RENAMED.items() if _is_under(key, old)), key)


def former_keys(key: str) -> list[str]:
    return [old + key.removeprefix(new) for old, new in RENAMED.items() if _is_under(key, new)]


def _is_under(key: str, name: str) -> bool:
    return key == name or key.startswith(f"{name}.")
