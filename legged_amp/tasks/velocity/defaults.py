"""The settings that the velocity task takes for a biped, or for an easy trot, where none are given."""

from typing import Any

from legged_amp.configs.experiment import Experiment, RandomizationSettings
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot

# A fall takes a biped longer than a quadruped, so it looks further ahead and explores more.
_BIPED = {
    "until_passed.min_iterations": 2100,
    "until_passed.max_iterations": 4200,
    "commands.acceleration": 1.5,
    "commands.stopping_seconds": 0.3,
    "commands.hold_seconds": 4.0,
    "commands.limit_share": 0.3,
    "commands.stand_share": 0.12,
    "commands.match_among": 96,
    "commands.match_turning": 0.8,
    "physics.solver": "pgs",
    "physics.dt": 0.01,
    "physics.all_colliders": False,
    "policy.hidden": (192, 128),
    "policy.critic_hidden": (192, 128),
    "policy.estimates_velocity": True,
    "ppo.steps": 12,
    "ppo.epochs": 3,
    "ppo.gamma": 0.985,
    "ppo.gae_lambda": 0.9,
    "ppo.kl_target": 0.04,
    "noise.std": 0.5,
    "noise.floor": 0.13,
    "noise.iterations": 1800,
    "reward.rhythm_weight": 0.3,
    "reward.rhythm_lift": 0.11,
    "reward.rhythm_flight": True,
    "reward.flight_weight": 1.0,
    "reward.smoothing_seconds": 0.7,
    "reward.speed_tolerance": 0.2,
    "reward.yaw_rate_tolerance": 0.35,
    "reward.yaw_rate_weight": 0.35,
    "reward.smoothness_weight": 0.05,
    "reward.crossing_weight": 1.0,
    "reward.miss_weight": 0.9,
    "reward.progress": False,
    "reward.tapping_weight": 0.0,
    "randomization.push": 0.3,
    "warm_start.cloned_arms": True,
    "warm_start.fade_iterations": 100,
    # Captured feet float and sink by centimetres, so heights would give the policy away.
    "amp.features": ("gravity", "joint_pos", "feet"),
    "amp.gradient_penalty": 10.0,
    "amp.updates": 2,
    "amp.task_weight": 0.65,
    "amp.standardize_reward": False,
    "amp.stretch_clips": False,
    "eval.interval": 700,
}
_ROBUST_BIPED = {"randomization.push": 0.6, "randomization.friction": (0.5, 1.25), "until_passed.max_iterations": 8400}
_LIFT = 0.064  # of the standing height: 5 cm for the G1
# The clone of a synthetic trot already has the gait, so PPO has little more to learn than the commands.
_EASY_TROT = {
    "until_passed.min_iterations": 250,
    "eval.interval": 250,
    "ppo.mini_batches": 2,
    "ppo.gamma": 0.95,
    "ppo.kl_target": 0.05,
    "noise.std": 0.5,
    "noise.iterations": 250,
    "warm_start.weight": 0.3,
    "amp.updates": 2,
    "amp.ramp_iterations": 100,
}


def velocity_defaults(experiment: Experiment, robot: Robot) -> dict[str, Any]:
    if len(robot.feet) == 2:
        return _biped_defaults(robot, experiment.robust)
    return _EASY_TROT if _is_easy_trot(experiment) else {}


def _is_easy_trot(experiment: Experiment) -> bool:
    is_cloned = bool(experiment.warm_start.steps) and experiment.policy.clock and experiment.amp.uses_style
    is_hard = experiment.robust or experiment.get_up or experiment.terrain.levels
    is_randomized = experiment.randomization.model_dump() != RandomizationSettings().model_dump()
    return list(experiment.motions) == ["synthetic:trot"] and is_cloned and not (is_hard or is_randomized)


def _biped_defaults(robot: Robot, robust: bool) -> dict[str, Any]:
    own = {
        "eval.min_lift": round(_LIFT * Kinematics(robot).standing_height, 3),
        "commands.steps_on_the_spot": not any(foot.corners for foot in robot.feet),
    }
    return _BIPED | own | (_ROBUST_BIPED if robust else {})
