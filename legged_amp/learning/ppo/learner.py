"""One iteration after another: rollout, PPO, discriminator. Knows nothing of files or clocks."""

import logging
import math
import time
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.amp.prior import MotionPrior, is_usable, least_squares_reward
from legged_amp.amp.ranks import all_reduce_sum, broadcast_from_first_rank, world_size
from legged_amp.amp.saturation import SaturationWatch
from legged_amp.configs.experiment import AmpSettings, LearnerSettings
from legged_amp.cuda_graphs import graphed_if
from legged_amp.envs.environment import Environment, Step
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.errors import DivergenceError
from legged_amp.learning.controller import Controller
from legged_amp.learning.hardware import learner_threads, spare_threads, torch_threads, uses_bf16
from legged_amp.learning.networks import AveragedActor
from legged_amp.learning.ppo.amp_ppo import AmpPpo, Rollout
from legged_amp.learning.ppo.behavior_cloning import POOL_SIZE, BehaviorCloning
from legged_amp.learning.ppo.transfer import Inheritance, inherit, unfamiliar
from legged_amp.learning.side_by_side import SideBySide
from legged_amp.robots.roles import legs_and_waist
from legged_amp.tasks.protocol import Task

log = logging.getLogger(__name__)

_FIRST_STYLE_SHARE = 0.25
_CLONING_OF_ARMS = 0.5
_MISLABELLED_SHARE = 0.25  # of the policy's windows
_LEAST_NEW_SHARE = 0.02  # of the demonstrations, for fine-tuning to begin with behavior cloning
_NOT_THE_PRIORS = {
    *("discriminator", "spacing", "features", "conditioned"),
    *("stretch_clips", "mend_clips", "ramp_iterations"),
}
_REPLAY = "replay."
_LARGEST_WEIGHT = 1e4  # those of a sound network stay below about 10
_CURES = {
    "discriminator": "Lower amp.learning_rate, or the weights of its penalties",
    "actor": "Lower ppo.learning_rate",
    "critic": "Lower ppo.learning_rate",
}
_MAY_BE_OF_NOTHING = {"reward/style", "reward/episode", "terrain/level"}


def build_prior(task: Task, settings: AmpSettings, bf16: bool) -> MotionPrior:
    return MotionPrior(len(task.window_labels), **settings.model_dump(exclude=_NOT_THE_PRIORS), bf16=bf16).to(
        task.device
    )


def _is_worth_cloning(is_new: Tensor) -> bool:
    """By the demonstrations of all ranks, so that they agree."""
    counts = torch.stack([is_new.sum(), torch.ones_like(is_new).sum()]).float()
    all_reduce_sum([counts])
    return bool(counts[0] > _LEAST_NEW_SHARE * counts[1])


def _windows_for_the_prior(rollout: Rollout) -> Tensor:
    """Always as many, so that no shape depends on data: those that count are spread evenly over all places."""
    windows = rollout.windows.flatten(0, 1)
    is_fit = is_usable(windows)
    seen = (rollout.has_style.flatten() & is_fit).cumsum(0)
    places = torch.arange(len(seen), device=seen.device) * seen[-1] // len(seen)
    rows = torch.searchsorted(seen, places, right=True).clamp(max=len(seen) - 1)
    return windows.index_select(0, rows).masked_fill_(~is_fit[rows, None, None], 0)


def _fetched(figures: dict[str, Tensor]) -> dict[str, float]:
    """In one transfer."""
    values = zip(figures, torch.stack(list(figures.values())).tolist(), strict=True)
    return {name: value for name, value in values if not (name in _MAY_BE_OF_NOTHING and math.isnan(value))}


def _check_for_divergence(figures: dict[str, float], iteration: int) -> None:
    """By what the ranks share, so that they all agree. It takes its figures out of those to log."""
    for name, fix in _CURES.items():
        if not (largest := figures.pop(f"largest_weight/{name}")) < _LARGEST_WEIGHT:
            raise DivergenceError(
                f"The {name} diverged in iteration {iteration + 1}: a weight is {largest:.3g}. {fix}."
            )
    if figures.pop("ppo/skipped") == 1:
        raise DivergenceError(
            f"PPO's loss diverged in iteration {iteration + 1}: no gradient was finite. Look for a reward term "
            "or an observation that is NaN or huge, and for a setting of an absurd size."
        )


class Trainer:
    def __init__(self, env: Environment, settings: LearnerSettings, inheritance: Inheritance | None = None) -> None:
        self.env, self._task, self._settings = env, env.task, settings
        task, bf16 = env.task, uses_bf16(settings.precision, env.task.device)
        self._threads = learner_threads(settings.threads)
        self._side_by_side = SideBySide(spare_threads(settings.threads, task.device))
        self.prior = build_prior(task, settings.amp, bf16)
        self.ppo = AmpPpo(env, self.prior, settings, bf16, self._side_by_side)
        if inheritance:
            inherit(self.ppo.actor, self.ppo.critic, inheritance, task.interface, (env.actor_obs, env.critic_obs))
            self.prior.load_state_dict(inheritance.prior, strict=False)
        self._averaged_actor = AveragedActor(self.ppo.actor)
        self._controller = Controller(task.interface, self._averaged_actor.module)
        self._warm_start: BehaviorCloning | None = None
        if settings.warm_start.steps and settings.amp.uses_style and (pool := task.demonstrations(POOL_SIZE)):
            is_new = unfamiliar(pool, task.interface, inheritance) if inheritance else None
            if is_new is None or _is_worth_cloning(is_new):
                self._warm_start = BehaviorCloning(
                    settings.warm_start, pool, task.interface, self.ppo.actor, self.ppo.images, bf16, is_new
                )
        learned = legs_and_waist(task.robot) if self._warm_start and settings.warm_start.cloned_arms else []
        self._clones_arms = 0 < len(learned) < len(task.robot.joints)
        if self._clones_arms:
            self.ppo.explore_only(learned)
        self._saturation = SaturationWatch(self.prior, task.sample_expert_windows, task.window_labels)
        self._episode_rewards = torch.zeros(env.num_envs, device=task.device)
        self._scheduled_update = graphed_if(env.cuda_graphs and world_size() == 1, self._update)

    @property
    def stateful_parts(self) -> dict[str, Any]:
        """What all ranks share, each with ``state_dict`` and ``load_state_dict``."""
        parts = {"ppo": self.ppo, "prior": self.prior, "policy": self._controller}
        return parts | ({"warm_start": self._warm_start} if self._warm_start else {})

    def shared_tensors(self) -> list[Tensor]:
        """The weights, normalizers and optimisers that must be the same on every rank."""
        state = {name: part.state_dict() for name, part in self.stateful_parts.items() if part is not self._warm_start}
        state["prior"] = {key: value for key, value in state["prior"].items() if not key.startswith(_REPLAY)}
        return list(tensors_in(state))

    def broadcast_weights(self) -> None:
        broadcast_from_first_rank(self.shared_tensors())

    def own_state(self) -> dict[str, Any]:
        """What each rank has to itself, on the CPU."""
        device = self._task.device
        replay = {key: value for key, value in self.prior.state_dict().items() if key.startswith(_REPLAY)}
        return {
            "env": self.env.state_dict(),
            "replay": {key: value.cpu() if isinstance(value, Tensor) else value for key, value in replay.items()},
            "saturation": self._saturation.state_dict(),
            "episode_rewards": self._episode_rewards.cpu(),
            "random": [torch.get_rng_state(), *([torch.cuda.get_rng_state(device)] if device.type == "cuda" else [])],
        }

    def load_own_state(self, state: dict[str, Any]) -> None:
        self.env.load_state_dict(state["env"])
        self.prior.load_state_dict(state["replay"], strict=False)
        self._saturation.load_state_dict(state["saturation"])
        self._episode_rewards.copy_(state["episode_rewards"])
        torch.set_rng_state(state["random"][0])
        for on_gpu in state["random"][1:]:
            torch.cuda.set_rng_state(on_gpu, self._task.device)

    def controller(self) -> Controller:
        """A copy, on the CPU, of the policy as it would be exported now."""
        return deepcopy(self._controller).cpu()

    def warm_start(self, should_stop: Callable[[], bool]) -> bool:
        """Returns whether it is complete."""
        if self._warm_start is None or self._warm_start.is_done:
            return True
        with torch_threads(1):
            self._warm_start.clone(should_stop)
        self._averaged_actor.follow(decay=0)
        self.broadcast_weights()
        return self._warm_start.is_done

    def iterate(self, iteration: int) -> dict[str, float]:
        """``iteration`` counts from 0. Returns the figures to log."""
        started = time.perf_counter()
        self.ppo.actor.distribution.follow_schedule(iteration)
        with torch_threads(1):  # idle torch threads spin, and would take the cores from the physics
            steps = self.ppo.collect()
        self.env.simulator.check()
        collected = time.perf_counter()  # a GPU's engine has caught up, since it was checked
        with torch_threads(self._threads):
            on_device, windows = self.learn(steps, iteration)
            figures = _fetched(on_device)
            _check_for_divergence(figures, iteration)
            self._watch_saturation(figures, windows)
        return figures | {"time/rollout": collected - started, "time/update": time.perf_counter() - collected}

    def learn(self, steps: Step, iteration: int) -> tuple[dict[str, Tensor], Tensor]:
        """The figures, where a mean of nothing is NaN, and the policy's windows. It reads no value from a GPU."""
        style_share = self._episode_rewards.new_full((), self._style_share(iteration))
        learned = self._scheduled_update(steps, style_share, self._cloning_weights(iteration))
        # Early on the policy changes fast, and an average that reached far back would only lag.
        self._averaged_actor.follow(min(self._settings.policy.averaging, iteration / (iteration + 7)))
        return learned

    def _update(self, steps: Step, style_share: Tensor, cloning: Tensor | None) -> tuple[dict[str, Tensor], Tensor]:
        rollout = self.ppo.compute_rewards(steps, style_share)
        warm_start, count = self._warm_start, self.ppo.num_mini_batches
        batches = self.ppo.mini_batches(
            warm_start.examples(count, cloning) if warm_start and cloning is not None else ()
        )
        windows = _windows_for_the_prior(rollout)
        of_ppo, figures = self._side_by_side(
            lambda: self.ppo.update(batches), lambda: self._summarise(rollout) | self._update_prior(windows)
        )
        figures |= {f"ppo/{name}": value for name, value in of_ppo.items()}
        networks = {"discriminator": self.prior, "actor": self.ppo.actor, "critic": self.ppo.critic}
        with torch.no_grad():
            for name, network in networks.items():
                figures[f"largest_weight/{name}"] = nn.utils.parameters_to_vector(network.parameters()).abs().max()
        return figures, windows

    def _watch_saturation(self, figures: dict[str, float], windows: Tensor) -> None:
        amp, scores = self._settings.amp, {name.removeprefix("amp/"): value for name, value in figures.items()}
        if amp.discriminator and amp.uses_style and (warning := self._saturation.check(scores, windows)):
            log.warning(warning)

    def _style_share(self, iteration: int) -> float:
        """At full weight from the start, a robot that steps on the spot in good style is slow to set off."""
        ramp = self._settings.amp.ramp_iterations
        return _FIRST_STYLE_SHARE + (1 - _FIRST_STYLE_SHARE) * iteration / ramp if iteration < ramp else 1.0

    def _cloning_weights(self, iteration: int) -> Tensor | None:
        """For each joint, or None once all have faded."""
        fading = self._warm_start.weight(iteration) if self._warm_start else 0.0
        if not (fading or self._clones_arms):
            return None
        return self._episode_rewards.new_full((), fading).where(self.ppo.is_explored, _CLONING_OF_ARMS)

    def _update_prior(self, windows: Tensor) -> dict[str, Tensor]:
        if not self._settings.amp.discriminator:
            return {}
        mislabelled = self._task.sample_mislabelled_windows(1 + int(_MISLABELLED_SHARE * len(windows)))
        fakes = windows if mislabelled is None else torch.cat([windows, mislabelled])
        clips = self._task.sample_expert_windows(self._settings.amp.updates * self._settings.amp.batch_size)
        return {f"amp/{name}": value for name, value in self.prior.learn(fakes, clips).items()}

    @torch.no_grad()
    def _logged_style(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """A sum and a count. A standardized reward stays near a half, so the last step's plain one stands for it."""
        amp, style, counts = self._settings.amp, rollout.style_reward, rollout.has_style
        if amp.standardize_reward and amp.discriminator:
            style, counts = amp.reward_coef * least_squares_reward(self.prior.score(rollout.windows[-1])), counts[-1]
        return (style * counts).sum(), counts.sum()

    def _summarise(self, rollout: Rollout) -> dict[str, Tensor]:
        ended = rollout.terminated | rollout.truncated
        total = self._episode_rewards.sum() + rollout.reward.sum()
        # What is still running keeps the rewards that came after its last ending.
        after_last_end = ended.flip(0).cumsum(0).flip(0) == 0
        self._episode_rewards.mul_(after_last_end[0]).add_((rollout.reward * after_last_end).sum(0))
        levels = self.env.curriculum.level if self.env.curriculum else ended[:0]
        terms = zip(self.env.reward_terms.names, rollout.reward_terms.sum((0, 1)), strict=True)
        # Each mean is a sum and a count, so that ranks can add both.
        means: dict[str, tuple[Tensor, Tensor | int]] = {
            "reward/total": (rollout.reward.sum(), ended.numel()),
            "reward/task": (rollout.task_reward.sum(), ended.numel()),
            **{f"reward/terms/{name}": (term, ended.numel()) for name, term in terms},
            "reward/style": self._logged_style(rollout),
            "reward/episode": ((total - self._episode_rewards.sum()) * self.env.control_dt, ended.sum()),
            "terrain/level": (levels.sum(), len(levels)),
        }
        counts = {"ended": ended, "falls": rollout.terminated & ~rollout.blew_up, "non_finite": rollout.blew_up}
        sums, zero = torch.stack([value.float() for value, _ in means.values()]), total.new_zeros(())
        sizes = torch.stack([zero + count for _, count in means.values()])
        totals = torch.stack([happened.sum() for happened in counts.values()]).float()
        all_reduce_sum([sums, sizes, totals])
        figures = dict(zip(means, torch.where(sizes > 0, sums / sizes, torch.nan), strict=True))
        return figures | {f"episodes/{name}": count for name, count in zip(counts, totals, strict=True)}
