"""The one owner of the adversarial maths: normalisation, loss, penalties, replay and reward."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from legged_amp.amp.discriminator import Discriminator, Normalizer
from legged_amp.amp.ranks import all_reduce_sum, broadcast_from_first_rank, world_size
from legged_amp.amp.replay import Replay, draw_rows
from legged_amp.amp.stored_names import store_as

_LARGEST_FEATURE = 1e6
_LEAST_SCORE_STD = 0.05  # below this, differences between scores are noise
_STORED_NAMES = {
    "_normalizer": "normalizer",
    "_discriminator": "discriminator",
    "_replay": "replay",
    "_policy_scores": "policy_scores",
    "_extra_state": "training_state",
    "_u": "left_vector",
    "_v": "right_vector",
}


class MotionPrior(nn.Module):
    """An adversarial motion prior for any trainer.

    Every method takes raw windows of shape (..., frames, num_features), oldest frame first, in any units that the clips
    and the policy share. ``state_dict`` holds everything, the optimizer and the replay included. Under
    torch.distributed, ranks that all call ``update`` stay identical.

    The defaults are those of the ``amp.*`` settings, and may improve from release to release.

    Args:
        num_features: Values in one frame.
        frames: Frames in one window.
        hidden: The discriminator's layer widths.
        spectral_norm: Spectral normalisation on every layer.
        gradient_penalty: Weight of the squared gradient at the clips' windows, in normalised space.
        weight_decay: Weight of the squared weights of all layers.
        output_penalty: Weight of the squared weights of the output layer.
        learning_rate: Of the discriminator's own Adam.
        updates: Gradient steps in each call of ``update``.
        batch_size: Windows of each kind, clip and policy, in a step.
        replay_size: Past policy windows that are kept. 0 turns replay off.
        replay_share: Share of a step's policy windows that come from the replay, from 0 to 1.
        reward_coef: The greatest style reward.
        blend: ``"lerp"`` is ``(1 - task_weight) style + task_weight task``; ``"additive"`` is
            ``task + style_scale style``.
        task_weight: For lerp, from 0 to 1.
        style_scale: For additive.
        bf16: Run the hidden layers in bfloat16.
        standardize_reward: Reward a window by how it scores beside the policy's windows of the last ``update``.
        penalize_policy_gradient: Take half of the gradient penalty at the policy's windows. That is needed where the
            real ones are all alike, as in ADD, or the penalty would constrain one point.

    Raises:
        ValueError: An argument is out of its range.
    """

    _policy_scores: Tensor | None  # their mean and standard deviation

    def __init__(
        self,
        num_features: int,
        frames: int = 4,
        *,
        hidden: Sequence[int] = (256, 128),
        spectral_norm: bool = False,
        gradient_penalty: float = 1.0,
        weight_decay: float = 1e-4,
        output_penalty: float = 0.01,
        learning_rate: float = 5e-4,
        updates: int = 3,
        batch_size: int = 512,
        replay_size: int = 30_000,
        replay_share: float = 0.5,
        reward_coef: float = 1.0,
        blend: Literal["lerp", "additive"] = "lerp",
        task_weight: float = 0.55,
        style_scale: float = 0.02,
        bf16: bool = False,
        standardize_reward: bool = True,
        penalize_policy_gradient: bool = False,
    ) -> None:
        super().__init__()
        if blend not in ("lerp", "additive"):
            raise ValueError(f"blend is {blend!r}; use 'lerp' or 'additive'")
        if not (0 <= task_weight <= 1 and 0 <= replay_share <= 1):
            raise ValueError("task_weight and replay_share must each lie between 0 and 1")
        if min(num_features, frames, updates, batch_size) < 1:
            raise ValueError("num_features, frames, updates and batch_size must each be at least 1")
        if min(gradient_penalty, weight_decay, output_penalty, replay_size, reward_coef, style_scale) < 0:
            raise ValueError("the penalties, replay_size, reward_coef and style_scale must not be negative")
        self._normalizer = Normalizer(num_features)
        self._discriminator = Discriminator(frames * num_features, hidden, spectral_norm, bf16)
        self._replay = Replay(replay_size, frames, num_features)
        self.register_buffer("_policy_scores", torch.tensor([0.0, 1.0]) if standardize_reward else None)
        self._optimizer = torch.optim.Adam(self._discriminator.parameters(), learning_rate, fused=True)
        self._window_shape = (frames, num_features)
        self._penalties = (gradient_penalty, weight_decay, output_penalty)
        self._updates, self._batch_size, self._replay_share = updates, batch_size, replay_share
        self._reward_coef = reward_coef
        self._blend_weights = (task_weight, 1 - task_weight) if blend == "lerp" else (1.0, style_scale)
        self._ranks_agree, self._penalizes_both = False, penalize_policy_gradient
        store_as(self, _STORED_NAMES)

    @classmethod
    def tuned(cls, num_features: int, **options: Any) -> Self:
        """A prior with the tuned values, which are the constructor's defaults.

        They go with ``FrameWindows(num_envs, num_features, frames=4, spacing=3)`` at 50 control steps a second.

        Args:
            num_features: Values in one frame.
            **options: Any of the constructor's other arguments, which beat the tuned values.
        """
        return cls(num_features, **options)

    def score(self, windows: Tensor) -> Tensor:
        """The discriminator's opinion: towards +1 for clips, and -1 for the policy.

        Args:
            windows: (..., frames, num_features), raw.

        Returns:
            (...,) scores.
        """
        self._discriminator.eval()  # asking must not advance the spectral norm's power iteration
        return self._discriminator(self._normalizer(self._checked(windows)))

    @torch.no_grad()
    def style_reward(self, windows: Tensor) -> Tensor:
        """``reward_coef * max(0, 1 - (score - 1)^2 / 4)``; 0 for a window that holds NaN.

        With ``standardize_reward`` it is ``reward_coef * sigmoid((score - mean) / std)``, by the policy's own scores.

        Args:
            windows: (..., frames, num_features), raw.

        Returns:
            (...,) rewards for one step, from 0 to ``reward_coef``.
        """
        return self.reward_with_gradient(windows)

    def reward_with_gradient(self, windows: Tensor) -> Tensor:
        """``style_reward``, for a learner that differentiates it by the windows.

        Args:
            windows: (..., frames, num_features), raw.
        """
        scores = self.score(windows)
        if self._policy_scores is None:
            return self._reward_coef * least_squares_reward(scores)
        mean, std = self._policy_scores
        return self._reward_coef * ((scores - mean) / std).sigmoid().nan_to_num(0)

    def blend(self, task_reward: Tensor, style_reward: Tensor) -> Tensor:
        """The reward to learn from, in the shape of the two that are given.

        Args:
            task_reward: Of any shape. For lerp about 0 to 1 a step; for additive, already multiplied by the control
                period in seconds.
            style_reward: Of the same shape, from ``style_reward``.
        """
        if task_reward.shape != style_reward.shape:
            raise ValueError(f"the rewards' shapes differ: {tuple(task_reward.shape)} and {tuple(style_reward.shape)}")
        return self._blend_weights[0] * task_reward + self._blend_weights[1] * style_reward

    def update(self, policy_windows: Tensor, sample_clip_windows: Callable[[int], Tensor]) -> dict[str, float]:
        """Train the discriminator and its normalizer. Call it once an iteration.

        Args:
            policy_windows: (..., frames, num_features), raw, of a rollout. Those that are not finite are left out.
            sample_clip_windows: From a count to (count, frames, num_features) raw windows of the expert motion.

        Returns:
            The mean ``loss``, ``gradient_penalty``, ``clip_score`` and ``policy_score``.
        """
        fresh = self._checked(policy_windows).detach().reshape(-1, *self._window_shape)
        clips = self._checked(sample_clip_windows(self._updates * self._batch_size)).detach()
        if clips.shape[:-2] != (self._updates * self._batch_size,) or not is_usable(clips).all():
            raise ValueError("sample_clip_windows(count) must return that many windows, all finite")
        return {name: float(value) for name, value in self.learn(fresh[is_usable(fresh)], clips).items()}

    def learn(self, policy_windows: Tensor, clip_windows: Tensor) -> dict[str, Tensor]:
        """``update`` for a GPU that must not wait: it reads no value, so it cannot check that windows are finite.

        Args:
            policy_windows: (count, frames, num_features), raw and finite.
            clip_windows: Likewise, ``updates * batch_size`` of them.

        Returns:
            The metrics of ``update``, on the device.
        """
        fresh, clips = self._checked(policy_windows).detach(), self._checked(clip_windows).detach()
        if not self._ranks_agree:
            broadcast_from_first_rank(self._discriminator.state_dict().values())
            self._ranks_agree = True

        sample = draw_rows(fresh, len(clips))
        self._normalizer.update(torch.cat([clips, sample]))
        replayed = 0 if self._replay.is_empty else round(self._batch_size * self._replay_share)
        steps = []
        for clip_batch in clips.split(self._batch_size):
            policy_batch = torch.cat([draw_rows(fresh, self._batch_size - replayed), self._replay.sample(replayed)])
            steps.append(self._step(policy_batch, clip_batch))
        self._replay.add(sample[: len(fresh)])
        if self._policy_scores is not None:
            self._policy_scores.copy_(_mean_and_std(self.score(sample).detach(), otherwise=self._policy_scores))
        return {name: torch.stack([step[name].detach() for step in steps]).mean() for name in steps[0]}

    def get_extra_state(self) -> dict[str, Any]:
        """The optimizer's part of ``state_dict``. torch calls this."""
        return {"format_version": 2, "optimizer": self._optimizer.state_dict()}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """Take ``state`` as ``get_extra_state`` gave it. ``load_state_dict`` calls this."""
        self._optimizer.load_state_dict(state["optimizer"])

    @torch.enable_grad()
    def _step(self, policy_windows: Tensor, clip_windows: Tensor) -> dict[str, Tensor]:
        terms = self._loss_terms(policy_windows, clip_windows)
        self._optimizer.zero_grad()
        (terms["loss"] / world_size()).backward()
        all_reduce_sum([weights.grad for weights in self._discriminator.parameters() if weights.grad is not None])
        self._optimizer.step()
        return terms

    def _loss_terms(self, policy_windows: Tensor, clip_windows: Tensor) -> dict[str, Tensor]:
        self._discriminator.train()
        # The gradient is taken in the normalised space that the network sees.
        inputs = self._normalizer(torch.cat([policy_windows, clip_windows]))
        policy_inputs, clip_inputs = inputs[: len(policy_windows)], inputs[len(policy_windows) :].requires_grad_()
        policy_inputs.requires_grad_(self._penalizes_both)
        with parametrize.cached():
            squared_weights = self._discriminator.squared_weights()
            clip_scores = self._discriminator(clip_inputs)
            policy_scores = self._discriminator(policy_inputs)
        (gradient,) = torch.autograd.grad(clip_scores.sum(), clip_inputs, create_graph=True)
        gradient_penalty, policy_count = _squared_distance(gradient, 0) / len(gradient), max(1, len(policy_scores))
        if self._penalizes_both:
            (gradient,) = torch.autograd.grad(policy_scores.sum(), policy_inputs, create_graph=True)
            gradient_penalty = (gradient_penalty + _squared_distance(gradient, 0) / policy_count) / 2
        loss = _squared_distance(clip_scores, 1) / (2 * len(clip_scores))
        terms = (_squared_distance(policy_scores, -1), gradient_penalty, squared_weights.sum(), squared_weights[-1])
        for weight, term in zip((0.5 / policy_count, *self._penalties), terms, strict=True):
            loss = loss.add(term, alpha=weight)
        return {
            "loss": loss,
            "gradient_penalty": gradient_penalty,
            "clip_score": clip_scores.mean(),
            "policy_score": policy_scores.sum() / policy_count,
        }

    def _checked(self, windows: Tensor) -> Tensor:
        if windows.shape[-2:] != self._window_shape:
            raise ValueError(
                f"windows have shape {tuple(windows.shape)}; it must end in (frames, features) = {self._window_shape}"
            )
        return windows.to(self._normalizer.mean)


def least_squares_reward(scores: Tensor) -> Tensor:
    return (1 - (scores - 1).square() / 4).clamp(min=0).nan_to_num(0)


def _squared_distance(values: Tensor, target: float) -> Tensor:
    return nn.functional.mse_loss(values, torch.full_like(values, target), reduction="sum")


def _mean_and_std(scores: Tensor, otherwise: Tensor) -> Tensor:
    """Over all ranks, which may have no scores between them."""
    sums = torch.stack([torch.ones_like(scores), scores, scores.square()]).sum(1)
    all_reduce_sum([sums])
    mean, mean_square = sums[1:] / sums[0]
    std = (mean_square - mean.square()).clamp(min=_LEAST_SCORE_STD**2).sqrt()
    return torch.where(sums[0] > 0, torch.stack([mean, std]), otherwise)


def is_usable(windows: Tensor) -> Tensor:
    return windows.abs().amax((-2, -1)) < _LARGEST_FEATURE
