"""The settings that tracking takes where none are given."""

from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.robots.model import Robot

_ANY_ROBOT = {
    "env.reference_state_init": 0.8,
    "reward.smoothness_weight": 0.1,
    "amp.ramp_iterations": 0,
    "amp.task_weight": 0.3,
    "amp.hidden": (128, 128),
    "amp.standardize_reward": False,
    "amp.gradient_penalty": 2.0,
    "ppo.steps": 8,
    "ppo.epochs": 5,
    "ppo.kl_target": 0.04,
    "ppo.gamma": 0.975,
    "ppo.gae_lambda": 0.9,
    "noise.std": 0.35,
    "noise.floor": 0.12,
    "noise.iterations": 400,
    "policy.averaging": 0.9,
    "eval.interval": 100,
    "until_passed.min_iterations": 200,
    "until_passed.max_iterations": 1500,
}
_BIPED = {
    "physics.dt": 0.01,
    "physics.solver": "pgs",
    "policy.hidden": (192, 128),
    "policy.critic_hidden": (192, 128),
    "policy.estimates_velocity": True,
    "policy.averaging": 0.97,
    "ppo.steps": 12,
    "ppo.epochs": 4,
    "ppo.gamma": 0.98,
    "reward.smoothness_weight": 0.02,
    "noise.std": 0.4,
    "noise.iterations": 1000,
    "until_passed.min_iterations": 600,
    "until_passed.max_iterations": 5000,
}
# A walker steps with a push. A dancer has to stay in its dance.
_ROBUST = {"randomization.push": 0.5, "noise.iterations": 1200, "until_passed.max_iterations": 8000}


def tracking_defaults(experiment: Experiment, robot: Robot) -> dict[str, Any]:
    defaults: dict[str, Any] = _ANY_ROBOT | (_BIPED if len(robot.feet) == 2 else {})
    if experiment.robust:
        defaults |= _ROBUST | {"until_passed.min_iterations": 3 * defaults["until_passed.min_iterations"]}
    return defaults
