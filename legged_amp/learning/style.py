"""The motion prior on a task's windows, as any learner trains it, and what it makes of a finished policy."""

import logging
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from legged_amp.amp.prior import MotionPrior, is_usable, least_squares_reward
from legged_amp.amp.replay import draw_rows
from legged_amp.amp.saturation import SATURATED_GAP, Giveaway, SaturationWatch, find_giveaways
from legged_amp.configs.experiment import AmpSettings, Experiment
from legged_amp.envs.mdp import with_conditions
from legged_amp.learning.networks import count_weights
from legged_amp.learning.protocol import Floats, Metrics, Trained
from legged_amp.robots.posture import Posture
from legged_amp.tasks.exam import Evaluation
from legged_amp.tasks.protocol import Task

log = logging.getLogger(__name__)

_FIRST_SHARE = 0.25
_MISLABELLED_SHARE = 0.25  # of the policy's windows
_NOT_THE_PRIORS = {
    "discriminator",
    "spacing",
    "features",
    "key_bodies",
    "conditioned",
    "stretch_clips",
    "mend_clips",
    "adapt_clips",
    "ramp_iterations",
}
_SHAPED_BY = {"frames", "spacing", "hidden", "spectral_norm", "discriminator"}
_REPLAY = "replay."
_WINDOWS, _NAMED = 512, 5
_CLOSE_GAP = 0.8


class Style:
    def __init__(self, task: Task, settings: AmpSettings, bf16: bool) -> None:
        self._task, self._settings, self.is_on = task, settings, settings.discriminator and task.has_prior
        options = settings.model_dump(exclude=_NOT_THE_PRIORS)
        self.prior = MotionPrior(
            len(task.window_labels), **options, bf16=bf16, penalize_policy_gradient=task.has_one_real_window
        ).to(task.device)
        self._saturation = SaturationWatch(self.prior, task.sample_expert_windows, task.window_labels)
        if self.is_on:  # some clips' windows are made on first use, and an iteration must not wait for the host
            with torch.random.fork_rng(devices=[task.device] if task.device.type == "cuda" else []):
                task.sample_expert_windows(1)
        # The additive blend is stated for a task reward that is multiplied by the control period.
        self._task_unit = task.motion.control_dt if settings.blend == "additive" else 1.0

    @staticmethod
    def estimate_floats(experiment: Experiment, task: Task) -> Floats:
        amp, window = experiment.amp, experiment.amp.frames * len(task.window_labels)
        return {
            ("env.num_envs",): experiment.env.num_envs * amp.span * 12 * len(task.window_labels),
            ("amp.replay_size",): 3 * amp.replay_size * window,
            ("amp.batch_size",): amp.batch_size * (12 * amp.updates * window + 8 * sum(amp.hidden)),
            ("amp.hidden",): 10 * count_weights(window, *amp.hidden),
        }

    @staticmethod
    def inheritance(old: Trained, experiment: Experiment, task: Task) -> dict[str, Tensor]:
        """Nothing, if the discriminator's shape or input has changed."""
        shapes = [settings.amp.model_dump(include=_SHAPED_BY) for settings in (old.experiment, experiment)]
        if task.window_labels != old.task.window_labels or shapes[0] != shapes[1]:
            log.info("The discriminator's input or shape has changed, so a new one is trained.")
            return {}
        return {
            key: x for key, x in old.checkpoint["prior"].items() if key.startswith(("normalizer.", "discriminator."))
        }

    @staticmethod
    def weights_in(state: Mapping[str, Any]) -> dict[str, Tensor]:
        return {key: value for key, value in state.items() if not key.startswith((_REPLAY, "training_state"))}

    def share(self, progress: float) -> float:
        """At full weight from the start, a robot that steps on the spot in good style is slow to set off."""
        ramp = self._settings.ramp_iterations
        return _FIRST_SHARE + (1 - _FIRST_SHARE) * progress / ramp if progress < ramp else 1.0

    def blend(self, task_reward: Tensor, style_reward: Tensor) -> Tensor:
        return self.prior.blend(task_reward * self._task_unit, style_reward) / self._task_unit

    def policy_windows(self, windows: Tensor, has_style: Tensor) -> Tensor:
        """Always as many, so that no shape depends on data: those that count are repeated evenly over all places."""
        windows = windows.flatten(0, 1)
        is_fit = is_usable(windows)
        seen = (has_style.flatten() & is_fit).cumsum(0)
        places = torch.arange(len(seen), device=seen.device) * seen[-1] // len(seen)
        rows = torch.searchsorted(seen, places, right=True).clamp(max=len(seen) - 1)
        return windows.index_select(0, rows).masked_fill_(~is_fit[rows, None, None], 0)

    def update(self, windows: Tensor) -> Metrics:
        if not self.is_on:
            return {}
        mislabelled = self._task.sample_mislabelled_windows(1 + int(_MISLABELLED_SHARE * len(windows)))
        fakes = windows if mislabelled is None else torch.cat([windows, mislabelled])
        clips = self._task.sample_expert_windows(self._settings.updates * self._settings.batch_size)
        return {f"amp/{name}": value for name, value in self.prior.learn(fakes, clips).items()}

    @torch.no_grad()
    def logged_reward(self, windows: Tensor, style: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """A sum and a count. A standardized reward stays near a half, so the last step's plain one stands for it."""
        if self._settings.standardize_reward and self.is_on:
            style, counts = self._settings.reward_coef * least_squares_reward(self.prior.score(windows[-1])), counts[-1]
        return (style * counts).sum(), counts.sum()

    def watch(self, metrics: Mapping[str, float], windows: Tensor) -> None:
        scores = {name.removeprefix("amp/"): value for name, value in metrics.items()}
        if self.is_on and self._settings.uses_style and (warning := self._saturation.check(scores, windows)):
            log.warning(warning)

    def shared_state(self) -> dict[str, Any]:
        return {key: value for key, value in self.prior.state_dict().items() if not key.startswith(_REPLAY)}

    def own_state(self, with_replay: bool) -> dict[str, Any]:
        replay = {key: x for key, x in self.prior.state_dict().items() if with_replay and key.startswith(_REPLAY)}
        replay = {key: value.cpu() if isinstance(value, Tensor) else value for key, value in replay.items()}
        return {"replay": replay, "saturation": self._saturation.state_dict()}

    def load_own_state(self, state: Mapping[str, Any]) -> None:
        self.prior.load_state_dict(state["replay"], strict=False)
        self._saturation.load_state_dict(state["saturation"])


def diagnose(
    task: Task, amp: AmpSettings, prior_state: Mapping[str, Any], evaluation: Evaluation
) -> tuple[str, list[Giveaway]]:
    """A few sentences, and the features that most give the policy away."""
    if not (amp.discriminator and task.has_prior and prior_state):
        return "This run trained no discriminator.", []
    windows = []
    for command, states in evaluation.styled:
        if amp.span <= len(states.packed):
            frames = task.features(Posture(states, task.motion.kinematics))
            own = frames.unfold(0, amp.span, 1)[..., :: amp.spacing].mT
            windows.append(with_conditions(own, task.conditions(command.expand(len(own), -1))))
    if not windows:
        return "The evaluation holds no motion for the discriminator to score.", []
    prior = Style(task, amp, bf16=False).prior
    prior.load_state_dict(prior_state, strict=False)  # a pretrained policy has no replay
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        policy, real = draw_rows(torch.cat(windows), _WINDOWS), task.sample_expert_windows(_WINDOWS)
    with torch.no_grad():
        clip_score, policy_score = (float(prior.score(batch).mean()) for batch in (real, policy))
    scores = (
        f"On a scale from -1 to +1, the clips score {clip_score:+.2f} and the evaluated policy {policy_score:+.2f}."
    )
    if not amp.uses_style:
        meaning = "This run did not learn from that: it trained on the task reward alone."
    elif clip_score - policy_score >= SATURATED_GAP:
        meaning = (
            "It is saturated, so the style reward teaches little. Correct the features below in the clips, take them "
            "out of amp.features, or raise amp.gradient_penalty."
        )
    elif clip_score - policy_score > _CLOSE_GAP:
        meaning = (
            "It can tell them apart, as is usual where physics cannot follow clips exactly, but it is not saturated."
        )
    else:
        meaning = "It can barely tell them apart."
    return f"{scores} {meaning}", find_giveaways(prior, policy, real, task.window_labels)[:_NAMED]
