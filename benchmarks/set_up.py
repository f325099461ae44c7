"""A learner with no run folder around it."""

from typing import Any

from legged_amp.configs.loading import read_layers
from legged_amp.envs.environment import Environment
from legged_amp.learning.protocol import Learner
from legged_amp.learning.registry import find_learner
from legged_amp.resources import keep_freed_memory
from legged_amp.training.assembly import build_environment, build_simulator
from legged_amp.training.preparation import Prepared, prepare_new


def prepare(preset: str, settings: dict[str, Any]) -> Prepared:
    keep_freed_memory()  # as the command line does
    return prepare_new(read_layers(preset, settings))


def environment_of(prepared: Prepared) -> Environment:
    simulator = build_simulator(prepared.experiment, prepared.task)
    return build_environment(prepared.experiment, prepared.task, simulator)


def learner_of(prepared: Prepared) -> Learner:
    inheritance = (prepared.init or {}).get("inheritance")
    return find_learner(prepared.experiment.learner)(environment_of(prepared), prepared.experiment, inheritance)
