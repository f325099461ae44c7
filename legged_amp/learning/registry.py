"""Learners by the name that the setting ``learner`` gives."""

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.learning.model.learner import ModelLearner
from legged_amp.learning.ppo.learner import PpoLearner
from legged_amp.learning.protocol import Learner

LEARNERS: dict[str, type[Learner]] = {"ppo": PpoLearner, "model": ModelLearner}


def find_learner(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise LeggedAmpError(f"'learner': there is no learner '{name}'. {suggest(name, LEARNERS)}")
    return LEARNERS[name]
