"""A trainer with no run folder around it."""

from legged_amp.envs.environment import Environment
from legged_amp.learning.ppo.learner import Trainer
from legged_amp.training.assembly import build_environment, build_simulator
from legged_amp.training.preparation import Prepared


def environment_of(prepared: Prepared) -> Environment:
    simulator = build_simulator(prepared.experiment, prepared.task.robot)
    return build_environment(prepared.experiment, prepared.task, simulator)


def trainer_of(prepared: Prepared) -> Trainer:
    return Trainer(environment_of(prepared), prepared.experiment.learner)
