"""Learners by the name that the setting ``learner`` gives. Each is loaded on first use, which takes seconds."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError, suggest

if TYPE_CHECKING:
    from legged_amp.learning.protocol import Learner

_NETWORKS = ("policy.hidden", "policy.activation", "policy.bound", "policy.critic_hidden", "policy.estimates_velocity")


class _Entry(NamedTuple):
    where: str
    shaped_by: tuple[str, ...]
    learns_noise: bool


_LEARNERS = {
    "ppo": _Entry("legged_amp.learning.ppo.learner:PpoLearner", _NETWORKS, True),
    "model": _Entry("legged_amp.learning.model.learner:ModelLearner", (*_NETWORKS, "model.hidden"), False),
}


def find_learner(name: str) -> type["Learner"]:
    return resolve_name(_entry(name).where)


def shaped_by(name: str) -> tuple[str, ...]:
    """The settings that fine-tuning cannot change."""
    return _entry(name).shaped_by


def check_learner(experiment: Experiment) -> None:
    if not _entry(experiment.learner).learns_noise and experiment.noise.kind not in ("fixed", "scheduled"):
        raise LeggedAmpError(f"'noise.kind' is {experiment.noise.kind}, which needs PPO. Use fixed or scheduled.")


def check_learner_name(name: str) -> None:
    if name not in _LEARNERS:
        raise LeggedAmpError(f"'learner': there is no learner '{name}'. {suggest(name, _LEARNERS)}")


def _entry(name: str) -> _Entry:
    check_learner_name(name)
    return _LEARNERS[name]
