"""Defaults that follow the task, robot, machine, ``robust`` or ``init``. They never replace what was given."""

import logging
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import flatten, with_overrides
from legged_amp.learning.hardware import learner_device
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.sim.engines import can_shift_centre_of_mass, engine_device
from legged_amp.tasks.registry import task_of
from legged_amp.training.fine_tuning import Origin

log = logging.getLogger(__name__)

_GPU_ENVS = {"env.num_envs": 4096}
_GPU_NETWORKS = {
    "policy.hidden": (512, 256, 128),
    "policy.critic_hidden": (512, 256, 128),
    "amp.hidden": (1024, 512),
    "amp.batch_size": 4096,
    "amp.replay_size": 250_000,
}
_ROBUST: dict[str, Any] = {
    "randomization.friction": (0.25, 1.25),
    "randomization.stiffness": (0.85, 1.15),
    "randomization.damping": (0.7, 1.3),
    "randomization.strength": (0.85, 1.1),
    "randomization.joint_offset": 0.02,
    "randomization.delay": (0.0, 0.03),
    "randomization.sensor_noise": 1.0,
    "randomization.push": 1.6,
    "actuators.realistic": True,
    "actuators.deployed_gains": True,
    "eval.max_jitter": 0.02,
    "eval.delay": 0.01,
    "policy.history": 4,
    "reward.smoothness_weight": 0.7,
    "noise.std": 0.3,
    "noise.iterations": 1400,
    "until_passed.min_iterations": 1600,  # the exam has no pushes or slippery floors, which take longer to learn
    "until_passed.max_iterations": 6000,
}
# What a robust policy's smoothness and its success on real motors were measured with.
_GENTLER_PRIOR = {
    "amp.standardize_reward": False,
    "amp.mend_clips": False,
    "amp.gradient_penalty": 2.0,
    "amp.updates": 2,
    "amp.task_weight": 0.65,
    "reward.progress": False,
    "reward.tapping_weight": 0.0,
    "reward.yaw_rate_weight": 0.25,
}
_SOFT_GAINS = {"policy.action_scale": 0.4}
_ROBUST_COURSE_M_PER_S = {"go2": 1.5}  # its knees run out of torque at speed


def with_defaults(experiment: Experiment, robot: Robot, origin: Origin | None = None) -> Experiment:
    given = flatten(experiment.model_dump(exclude_unset=True))

    def filled(defaults: dict[str, Any]) -> Experiment:
        return with_overrides(experiment, {key: value for key, value in defaults.items() if key not in given})

    asked = filled(origin.kind if origin else {})
    defaults = _robust(asked, robot) if asked.robust else {}
    defaults |= task_of(asked).defaults(asked, robot) | gpu_sizes(asked)
    return filled(defaults | (origin.defaults(filled(defaults)) if origin else {}))


def gpu_sizes(experiment: Experiment) -> dict[str, Any]:
    if engine_device(experiment.engine) == "cpu":
        return {}
    return _GPU_ENVS | (_GPU_NETWORKS if learner_device(experiment.engine).type == "cuda" else {})


def _robust(experiment: Experiment, robot: Robot) -> dict[str, Any]:
    lightest = -min(0.05 * robot.mass, robot.bodies[0].mass / 2)
    settings = _ROBUST | _GENTLER_PRIOR | {"randomization.payload": (round(lightest, 2), round(0.27 * robot.mass, 2))}
    if not any(foot.corners for foot in robot.feet):  # a flat sole resists turning by its corners
        settings["randomization.twist_friction"] = (0.0, round(1.2 * robot.feet[0].radius, 3))
    if any(robot.per_joint("deployed_kp")):
        settings |= _SOFT_GAINS
    if robot.name in _ROBUST_COURSE_M_PER_S:
        settings["eval.course_speed"] = _ROBUST_COURSE_M_PER_S[robot.name]
    if can_shift_centre_of_mass(experiment.engine):
        return settings | {"randomization.centre_of_mass": round(0.1 * Kinematics(robot).standing_height, 3)}
    log.warning("Isaac Gym's GPU pipeline cannot move a centre of mass, so this robust run varies all but that.")
    return settings
