"""Which settings a resume or an evaluation may change. The others define what the run learns."""

from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import flatten

_FREE = (
    *("max_", "until_passed.", "device", "precision", "cuda_graphs", "sim", "env.num_envs"),
    *("eval.", "stress.", "threads.", "checkpoint.", "ranks.", "wandb."),
    *("physics.device", "physics.contacts_per_env", "physics.isaacgym_python", "physics.patience_seconds"),
)
FOR_EVALUATION = (
    *("sim", "stress.", "actuators.realistic", "threads.physics"),
    *(
        f"eval.{key}"
        for key in (
            "commands",
            "episodes",
            "physics_dt",
            "course_speed",
            "max_jitter",
            "max_joint_error",
            "min_lift",
            "delay",
        )
    ),
    *("physics.device", "physics.isaacgym_python", "physics.contacts_per_env", "physics.patience_seconds"),
)


def is_free_on_resume(key: str) -> bool:
    return key.startswith(_FREE)


def fixed_changes(before: Experiment, after: Experiment) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each setting that differs, and may not."""
    old, new = (flatten(experiment.model_dump(mode="json")) for experiment in (before, after))
    return {key: (old[key], new[key]) for key in old if old[key] != new[key] and not is_free_on_resume(key)}
