"""An iteration of learning through the model: one imagined rollout, the model's fit, and a few real steps.

With a core to spare, the fit runs beside the imagined rollout, and that rollout's backward pass beside the real steps.
"""

import logging
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.configs.experiment import Experiment
from legged_amp.envs.environment import Environment, Step
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.model.imagination import imagine, lambda_returns
from legged_amp.learning.model.optimizer import Optimizer
from legged_amp.learning.model.replay import Ring
from legged_amp.learning.model.world_model import Windows, WorldModel
from legged_amp.learning.networks import (
    AveragedActor,
    Controller,
    build_actor,
    build_critic,
    count_weights,
    for_many_steps,
    network_output,
)
from legged_amp.learning.protocol import Floats, Learner, Metrics, Trained, largest_weights
from legged_amp.learning.style import Style
from legged_amp.learning.symmetry import learn_from_mirror_images
from legged_amp.learning.transfer import inherit_actor, inherit_critic, of_actor
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.protocol import Task

log = logging.getLogger(__name__)

_KEPT_STARTS = 32  # iterations
_FIRST_STEPS, _FIRST_NOISE = 48, 3.0  # wide noise shows a fresh model what the actions do
_SOFT_MARGIN = 0.12
_STEPS_BETWEEN_VALUES = 4  # neighbours tell much the same
_COST_OF_ACTIONS = 0.002  # an action that is clipped has no other gradient to bring it back
_MIDDLE_VALUE, _GREATEST_VALUE = 0.5, 2.0
_LAST_SHARE_OF_RATE, _ANNEALING = 0.1, 0.625
_PARTED_BY, _WATCH_MEMORY, _QUIET_ITERATIONS = 0.15, 0.98, 2000


class _Plan(NamedTuple):
    """What an imagined rollout gives the actor, and the critic's samples of every other step."""

    loss: Tensor
    reward: Tensor
    seen: Tensor
    returns: Tensor
    reached: Tensor
    order: Tensor


class ModelLearner(Learner):
    """It asks no gradient of the engine. Values are in units of a step's reward."""

    cures: ClassVar[Mapping[str, str]] = {
        "discriminator": "Lower amp.learning_rate, or the weights of its penalties",
        "model": "Lower model.learning_rate",
        "actor": "Lower model.policy_learning_rate",
        "critic": "Lower model.policy_learning_rate",
    }

    def __init__(
        self, env: Environment[Task], experiment: Experiment, inheritance: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(env, experiment)
        task, interface, device = env.task, env.task.interface, self.device
        self._settings = settings = experiment.model
        self.style = Style(task, experiment.amp, self.bf16)
        self.actor = actor = build_actor(experiment.policy, experiment.noise, interface).to(device)
        self.critic = critic = build_critic(experiment.policy, env.critic_groups.size).to(device)
        kinematics = task.motion.kinematics
        self.model = WorldModel(
            kinematics, settings.hidden, env.physics.shape[1], env.control_dt, self.bf16, bool(env.ground)
        ).to(device)
        for weights in critic.mlp[-1].parameters():
            torch.nn.init.zeros_(weights)  # the actor would follow a random critic's gradient
        images = {}
        if mirror := task.symmetry:
            images = learn_from_mirror_images(actor, interface.reflection(mirror), mirror.joints)
            images |= learn_from_mirror_images(critic, env.critic_reflection(mirror), mirror.scalar)
        if inheritance:
            inherit_actor(actor, inheritance, interface, env.actor_obs)
            inherit_critic(critic, inheritance, interface, env.critic_obs)
            self.model.inherit(inheritance["model"])
            self.style.prior.load_state_dict(inheritance["prior"], strict=False)
        self._optimizers = {
            "actor": Optimizer(actor.mlp, settings.policy_learning_rate, images),
            "critic": Optimizer(critic.mlp, settings.policy_learning_rate, images),
            "model": Optimizer(self.model.mlp, settings.learning_rate, {}),
        }
        # Rollouts go through a copy, so that the model can be fitted meanwhile.
        self._frozen = deepcopy(self.model, {id(kinematics): kinematics}).requires_grad_(False)
        self._frozen.mlp.to(torch.bfloat16 if self.bf16 else torch.float32)
        self._average = AveragedActor(actor)
        self.policy = Controller(interface, self._average.module)
        self._watch = {"gap": 0.0, "quiet": 0}

        self._envs, moment = torch.arange(env.num_envs, device=device), env.moment()
        self._like = Posture(RobotState(moment["state"]), kinematics, env.ground)
        transition = {"state": moment["state"], "targets": moment["sent"][:, 0], "was_set": self._envs < 0}
        self._transitions = Ring(
            transition, max(_FIRST_STEPS, settings.window + 1, settings.replay_size // env.num_envs)
        )
        self._starts = Ring(moment, _KEPT_STARTS)
        self._rings = {"transitions": self._transitions, "starts": self._starts}

    @classmethod
    def steps_per_iteration(cls, experiment: Experiment) -> int:
        return experiment.model.steps

    @classmethod
    def estimate_floats(cls, experiment: Experiment, task: Task) -> Floats:
        observed, policy, model, envs = (
            task.interface.groups.size,
            experiment.policy,
            experiment.model,
            experiment.env.num_envs,
        )
        widths = 10 * observed + 3 * sum(policy.hidden + policy.critic_hidden + model.hidden)
        return Style.estimate_floats(experiment, task) | {
            ("env.num_envs", "model.horizon"): envs * (model.horizon * widths + 3 * _KEPT_STARTS * 2 * observed),
            ("model.replay_size",): 4 * model.replay_size * (14 + 3 * task.interface.num_joints),
            ("model.batch_size",): model.batch_size * model.window * 4 * sum(model.hidden),
            ("policy.hidden",): 10 * count_weights(observed, *policy.hidden),
            ("policy.critic_hidden",): 10 * count_weights(observed, *policy.critic_hidden),
            ("model.hidden",): 10 * count_weights(observed, *model.hidden),
        }

    @classmethod
    def inheritance(cls, old: Trained, experiment: Experiment, task: Task) -> dict[str, Any]:
        return of_actor(old.controller) | {
            "critic": {key.removeprefix("obs_"): value for key, value in old.checkpoint["critic"].items()},
            "model": dict(old.checkpoint["model"]),
            "prior": Style.inheritance(old, experiment, task),
        }

    @classmethod
    def essentials(cls, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        return {key: checkpoint[key] for key in ("critic", "model")} | {"prior": Style.weights_in(checkpoint["prior"])}

    def warm_start(self, should_stop: Callable[[], bool]) -> bool:
        """Fill the replay, also after a resume that could not keep it, and give a fresh model its first fit."""
        if self._transitions.added:
            return True
        is_fresh, seen = not self.actor.obs_normalizer.count, []
        self.actor.distribution.follow_schedule(0)
        with torch_threads(1):
            for _ in range(max(_FIRST_STEPS, self._settings.window + 1) // self._settings.steps + 1):
                self.collect(0, _FIRST_NOISE if is_fresh else 1.0)
                seen.append(self._seen)
        if is_fresh:
            self._update_statistics(*map(torch.cat, zip(*seen, strict=True)))
            self.model.measure_scales(self._windows(8192), self._like)
            self.broadcast_weights()
            self._fit_model([self._windows() for _ in range(self.experiment.warm_start.steps)], 1.0)
            self._average.follow(decay=0)
        return True

    def begin(self, progress: float) -> Callable[[], object]:
        self.actor.distribution.follow_schedule(progress)
        self._frozen.load_state_dict(self.model.state_dict())
        real, rate = [self._windows() for _ in range(self._settings.updates)], self._share_of_rate(progress)
        plan, error = self._side_by_side(
            lambda: self._imagine(self.style.share(progress)), lambda: self._fit_model(real, rate)
        )
        self._metrics = {"reward/imagined": plan.reward, "model/error": error}

        def go_backward() -> None:
            self._optimizers["actor"].differentiate(plan.loss)
            self._metrics["model/value_loss"] = self._fit_critic(plan, rate)

        return go_backward

    @torch.no_grad()
    def collect(self, progress: float = 0, noise_factor: float = 1.0) -> Step:
        env, steps = self.env, []
        self._starts.add(env.moment())
        self._seen = env.actor_obs.clone(), env.critic_obs.clone()
        for noise in noise_factor * self._noise(self._settings.steps):
            state = env.simulator.state().packed.to(self.device)
            actuation = env.actuate(self._mean_action(env.actor_obs) + noise)
            steps.append(env.advance(actuation))
            self._transitions.add({"state": state, "targets": actuation.motor_targets, "was_set": steps[-1].was_set})
        return Step(*map(torch.stack, zip(*steps, strict=True)))

    def learn(self, steps: Step, iteration: int, progress: float) -> Metrics:
        style_share, norm = self.style.share(progress), self._optimizers["actor"].descend(self._share_of_rate(progress))
        self._update_statistics(*self._seen)
        self._average.follow(min(self.experiment.policy.averaging, iteration / (iteration + 5)))

        with torch.no_grad():
            total, style, has_style = self._rewards(steps.task_reward, steps.window, steps.has_style, style_share)
        metrics = self._metrics | {"model/policy_gradient": norm}
        all_reduce_sum([value.div_(world_size()) for value in metrics.values()])
        metrics |= self.summarise(steps, total, style=self.style.logged_reward(steps.window, style, has_style))
        self._policy_windows = self.style.policy_windows(steps.window, has_style)
        networks = {"discriminator": self.style.prior, "model": self.model, "actor": self.actor, "critic": self.critic}
        return metrics | self.style.update(self._policy_windows) | largest_weights(**networks)

    def _share_of_rate(self, progress: float) -> float:
        return min(1.0, max(_LAST_SHARE_OF_RATE, (1 - progress / self._settings.annealing_iterations) / _ANNEALING))

    def _fit_model(self, batches: list[Windows], rate: float) -> Tensor:
        losses = [self._envs.new_zeros((), dtype=torch.float32)]
        for real in batches:
            self._optimizers["model"].step(loss := self.model.loss(real, self._like), rate)
            losses.append(loss.detach())
        return torch.stack(losses).sum() / max(1, len(batches))

    def _imagine(self, style_share: float) -> _Plan:
        """The actor climbs the lambda return of a rollout from each robot's recent past. The critic is fitted to it."""
        settings = self._settings
        start = tree_map(lambda values: values[0], self._starts.draw(self._envs))
        actor, bounded = for_many_steps(self.actor, self.bf16), self.actor.distribution.deterministic_output
        rollout = imagine(self.env, self._frozen, lambda x: bounded(actor(x)), start, self._noise(settings.horizon))
        valued = range(settings.horizon)[::-_STEPS_BETWEEN_VALUES]
        guesses = self._value(torch.stack([rollout.critic_obs[step] for step in valued])).clamp(0, _GREATEST_VALUE)
        values = dict(zip(valued, guesses.detach().lerp(guesses, settings.value_gradient), strict=True))
        total = self._rewards(rollout.task_reward, rollout.windows, rollout.has_style, style_share)[0]
        rewards = (1 - settings.gamma) * (total - _COST_OF_ACTIONS * rollout.mean_actions.square().mean(-1))
        survives, trace = torch.sigmoid(rollout.margin / _SOFT_MARGIN), settings.trace**_STEPS_BETWEEN_VALUES
        returns = lambda_returns(rewards, settings.gamma * survives, values, trace)

        reached = torch.cat([torch.ones_like(survives[:1]), survives[:-1].detach().cumprod(0)])
        seen = [start["episode"]["critic_obs"], *(after.detach() for after in rollout.critic_obs[:-1])]
        return _Plan(
            loss=-returns[0].mean() / (1 - settings.gamma),
            reward=(reached * total.detach()).sum() / reached.sum(),
            seen=torch.cat(seen[::2]),
            returns=returns.detach()[::2].flatten(),
            reached=reached[::2].flatten(),
            order=torch.randperm(reached[::2].numel(), device=self.device),
        )

    def _fit_critic(self, plan: _Plan, rate: float) -> Tensor:
        for rows in plan.order.chunk(2):
            errors = self._value(plan.seen.index_select(0, rows)) - plan.returns[rows]
            loss = (errors.square() * plan.reached[rows]).mean()
            self._optimizers["critic"].step(10 * loss, rate)
        return loss.detach()

    def _rewards(self, task: Tensor, windows: Tensor, has_style: Tensor, share: float) -> tuple[Tensor, Tensor, Tensor]:
        """In all, and for style. Where the prior has no say, the task stands in for the style."""
        has_style = has_style & self.style.is_on
        style = (
            torch.where(has_style, self.style.prior.reward_with_gradient(windows), task) if self.style.is_on else task
        )
        return self.style.blend(task, torch.where(has_style, share * style, style)), style, has_style

    def _mean_action(self, observation: Tensor) -> Tensor:
        return self.actor.distribution.deterministic_output(network_output(self.actor, observation, self.bf16))

    def _value(self, critic_obs: Tensor) -> Tensor:
        return network_output(self.critic, critic_obs, self.bf16)[..., 0] + _MIDDLE_VALUE

    def _noise(self, steps: int) -> Tensor:
        shape = (steps, self.env.num_envs, self.env.task.interface.num_joints)
        return self.actor.distribution.given_std * torch.randn(shape, device=self.device)

    def _windows(self, count: int | None = None) -> Windows:
        envs = torch.randint(self.env.num_envs, (count or self._settings.batch_size,), device=self.device)
        drawn = self._transitions.draw(envs, self._settings.window + 1)
        is_physical = drawn["was_set"][:-1].cumsum(0) == 0
        return Windows(drawn["state"], drawn["targets"][:-1], is_physical, self.env.physics[envs])

    def _update_statistics(self, actor_obs: Tensor, critic_obs: Tensor) -> None:
        self.actor.obs_normalizer.update(actor_obs)
        self.critic.obs_normalizer.update(critic_obs)

    def review(self, metrics: dict[str, float], iteration: int) -> None:
        super().review(metrics, iteration)
        self.style.watch(metrics, self._policy_windows)
        gap, watch = metrics["reward/imagined"] - metrics["reward/total"], self._watch
        watch["gap"], watch["quiet"] = _WATCH_MEMORY * watch["gap"] + (1 - _WATCH_MEMORY) * gap, watch["quiet"] - 1
        if abs(watch["gap"]) > _PARTED_BY and watch["quiet"] <= 0:
            watch["quiet"] = _QUIET_ITERATIONS
            log.warning(
                "Imagined and real reward have parted: a step earns %+.2f more in the model than in the engine. "
                "That passes if the model is still catching up. If not, raise model.updates, or lower model.horizon.",
                watch["gap"],
            )

    @property
    def stateful_parts(self) -> dict[str, Any]:
        networks = {"actor": self.actor, "critic": self.critic, "model": self.model, "prior": self.style.prior}
        optimizers = {f"{name}_optimizer": optimizer for name, optimizer in self._optimizers.items()}
        return networks | optimizers | {"policy": self.policy}

    def shared_tensors(self) -> list[Tensor]:
        states = [part.state_dict() for name, part in self.stateful_parts.items() if name != "prior"]
        return list(tensors_in([states, self.style.shared_state()]))

    def own_state(self) -> dict[str, Any]:
        rings = {name: ring.state_dict() for name, ring in self._rings.items() if self.stores_replays}
        return super().own_state() | self.style.own_state(self.stores_replays) | rings | {"watch": dict(self._watch)}

    def load_own_state(self, state: Mapping[str, Any]) -> None:
        super().load_own_state(state)
        self.style.load_own_state(state)
        for name in self._rings.keys() & state.keys():
            self._rings[name].load_state_dict(state[name])
        self._watch = dict(state["watch"])
