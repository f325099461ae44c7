"""What the job, checkpoints, ranks and export ask of a learning algorithm, and the bookkeeping that all share."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum, broadcast_from_first_rank
from legged_amp.configs.experiment import Experiment
from legged_amp.envs.environment import Environment, Step
from legged_amp.envs.observations import ActorInterface
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.errors import DivergenceError
from legged_amp.learning.hardware import SideBySide, learner_threads, spare_threads, torch_threads, uses_bf16
from legged_amp.learning.networks import Controller, DeterministicActor, build_actor
from legged_amp.tasks.protocol import Task

Metrics = dict[str, Tensor]
"""Numbers on the device. A mean of nothing is NaN."""
Floats = dict[tuple[str, ...], float]
"""Numbers that are held in memory at the peak, by the settings that each part depends on."""

_LARGEST_WEIGHT = 1e4  # those of a sound network stay below about 10
_TERM = "reward/terms/"


class Trained(NamedTuple):
    """A run to start from."""

    experiment: Experiment
    task: Task
    controller: Controller
    checkpoint: Mapping[str, Any]


class Learner(ABC):
    """An iteration is ``begin``, ``collect`` and ``learn``, and none reads a value from a GPU. Ranks stay identical."""

    cures: ClassVar[Mapping[str, str]] = {}
    """For each network that ``learn`` reports as ``largest_weight/NAME``: what to do if it diverges."""
    policy: Controller
    """As it would be exported now."""

    def __init__(
        self, env: Environment[Task], experiment: Experiment, inheritance: Mapping[str, Any] | None = None
    ) -> None:
        self.env, self.experiment, self.device = env, experiment, env.task.device
        self.bf16 = uses_bf16(experiment.precision, self.device)
        self._side_by_side = SideBySide(spare_threads(experiment.threads.learner, self.device))
        self._episode_rewards = torch.zeros(env.num_envs, device=self.device)
        self.stores_replays = self.device.type == "cpu"
        """On a GPU they are large, a resumed run is not exact anyway, and a few iterations fill them again."""

    # Before there is one

    @classmethod
    @abstractmethod
    def steps_per_iteration(cls, experiment: Experiment) -> int:
        """Of each environment."""

    @classmethod
    @abstractmethod
    def estimate_floats(cls, experiment: Experiment, task: Task) -> Floats: ...

    @classmethod
    @abstractmethod
    def inheritance(cls, old: Trained, experiment: Experiment, task: Task) -> dict[str, Any]:
        """What a new run takes from a trained one, as tensors, texts and numbers."""

    @classmethod
    @abstractmethod
    def essentials(cls, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        """The part of a checkpoint that ``inheritance`` reads, beside the policy."""

    @classmethod
    def build_actor(cls, experiment: Experiment, interface: ActorInterface) -> nn.Module:
        """From an observation to an action, to be given a checkpoint's weights."""
        return DeterministicActor(build_actor(experiment.policy, experiment.noise, interface))

    # Learning

    def warm_start(self, should_stop: Callable[[], bool]) -> bool:
        """Any work before the first iteration, from where it was stopped. Returns whether it is complete."""
        return True

    def begin(self, progress: float) -> Callable[[], object]:
        """Any learning that needs no new steps. What it returns may run during ``collect``, as ``SideBySide`` asks."""
        return lambda: None

    @abstractmethod
    def collect(self, progress: float) -> Step:
        """A rollout's steps, stacked. ``progress`` is how far the schedules have come, in their iterations."""

    @abstractmethod
    def learn(self, steps: Step, iteration: int, progress: float) -> Metrics: ...

    def review(self, metrics: dict[str, float], iteration: int) -> None:
        """Warn of what the iteration's metrics show, or raise ``DivergenceError``."""
        for name, fix in self.cures.items():
            if not (largest := metrics.pop(f"largest_weight/{name}")) < _LARGEST_WEIGHT:
                raise DivergenceError(
                    f"The {name} diverged in iteration {iteration + 1}: a weight is {largest:.3g}. {fix}."
                )

    def iterate(self, iteration: int, progress: float | None = None) -> dict[str, float]:
        """``iteration`` counts from 0. Returns the metrics to log, which all ranks share."""
        started, progress = time.perf_counter(), iteration if progress is None else progress
        self.env.reward_terms.follow_schedule(progress)
        with torch_threads(learner_threads(self.experiment.threads.learner)):
            meanwhile = self.begin(progress)
            collected, _ = self._side_by_side(lambda: self._timed_rollout(progress), meanwhile)
            steps, rollout = collected
            on_device = self.learn(steps, iteration, progress)
            metrics = dict(zip(on_device, torch.stack(list(on_device.values())).tolist(), strict=True))
            for key in [*(key for key in metrics if key.startswith(_TERM)), "reward/task"]:
                if not math.isfinite(metrics[key]):
                    what = f"reward term '{key.removeprefix(_TERM)}'" if key.startswith(_TERM) else "task's reward"
                    raise DivergenceError(
                        f"The {what} is {metrics[key]} in iteration {iteration + 1}. "
                        "Make it finite in every state, and look at its weight."
                    )
            self.review(metrics, iteration)
        metrics = {key: value for key, value in metrics.items() if not math.isnan(value)}
        return metrics | {"time/rollout": rollout, "time/update": time.perf_counter() - started - rollout}

    def _timed_rollout(self, progress: float) -> tuple[Step, float]:
        started = time.perf_counter()
        with torch_threads(1):  # idle torch threads spin, and would take the cores from the physics
            steps = self.collect(progress)
        self.env.simulator.check()
        return steps, time.perf_counter() - started  # a GPU's engine has caught up, since it was checked

    @torch.no_grad()
    def summarise(self, steps: Step, reward: Tensor, **means: tuple[Tensor, Tensor | int]) -> Metrics:
        """Of a rollout, over all ranks. A mean is given as a sum and a count, so that they can add both."""
        ended = steps.terminated | steps.truncated
        total = self._episode_rewards.sum() + reward.sum()
        # What is still running keeps the rewards that came after its last ending.
        after_last_end = ended.flip(0).cumsum(0).flip(0) == 0
        self._episode_rewards.mul_(after_last_end[0]).add_((reward * after_last_end).sum(0))
        levels = self.env.curriculum.level if self.env.curriculum else ended[:0]
        terms = zip(self.env.reward_terms.names, steps.reward_terms.sum((0, 1)), strict=True)
        means = {
            "reward/total": (reward.sum(), ended.numel()),
            "reward/task": (steps.task_reward.sum(), ended.numel()),
            **{_TERM + name: (term, ended.numel()) for name, term in terms},
            **{f"reward/{name}": mean for name, mean in means.items()},
            "reward/episode": ((total - self._episode_rewards.sum()) * self.env.control_dt, ended.sum()),
            "terrain/level": (levels.sum(), len(levels)),
        }
        counts = {"ended": ended, "falls": steps.terminated & ~steps.blew_up, "non_finite": steps.blew_up}
        sums, zero = torch.stack([value.float() for value, _ in means.values()]), total.new_zeros(())
        sizes = torch.stack([zero + count for _, count in means.values()])
        totals = torch.stack([happened.sum() for happened in counts.values()]).float()
        all_reduce_sum([sums, sizes, totals])
        metrics = dict(zip(means, torch.where(sizes > 0, sums / sizes, torch.nan), strict=True))
        return metrics | {f"episodes/{name}": count for name, count in zip(counts, totals, strict=True)}

    # State

    @property
    @abstractmethod
    def stateful_parts(self) -> dict[str, Any]:
        """What all ranks share, each with ``state_dict`` and ``load_state_dict``. One of them is ``policy``."""

    def shared_tensors(self) -> list[Tensor]:
        """The weights, normalizers and optimizers that must be the same on every rank."""
        return list(tensors_in([part.state_dict() for part in self.stateful_parts.values()]))

    def broadcast_weights(self) -> None:
        broadcast_from_first_rank(self.shared_tensors())

    def own_state(self) -> dict[str, Any]:
        """What each rank has to itself, on the CPU."""
        on_gpu = [torch.cuda.get_rng_state(self.device)] if self.device.type == "cuda" else []
        random = [torch.get_rng_state(), *on_gpu]
        return {"env": self.env.state_dict(), "episode_rewards": self._episode_rewards.cpu(), "random": random}

    def load_own_state(self, state: Mapping[str, Any]) -> None:
        self.env.load_state_dict(state["env"])
        self._episode_rewards.copy_(state["episode_rewards"])
        torch.set_rng_state(state["random"][0])
        for on_gpu in state["random"][1:]:
            torch.cuda.set_rng_state(on_gpu, self.device)

    def controller(self) -> Controller:
        """A copy of ``policy``, on the CPU."""
        return deepcopy(self.policy).cpu()


@torch.no_grad()
def largest_weights(**networks: nn.Module) -> Metrics:
    flat = {name: nn.utils.parameters_to_vector(network.parameters()) for name, network in networks.items()}
    return {f"largest_weight/{name}": weights.abs().max() for name, weights in flat.items()}
