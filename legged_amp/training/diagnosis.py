"""What a run's discriminator makes of its finished policy."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from legged_amp.amp.giveaways import Giveaway, find_giveaways
from legged_amp.amp.replay import draw_rows
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import with_overrides
from legged_amp.envs.task import Task
from legged_amp.evaluation.evaluator import Evaluation
from legged_amp.learning.saturation import SATURATED_GAP
from legged_amp.learning.trainer import build_prior
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

_WINDOWS, _NAMED = 512, 5
_CLOSE_GAP = 0.8


def diagnose(
    experiment: Experiment, robot: Robot, clips: Sequence[Clip], prior_state: Mapping[str, Any], evaluation: Evaluation
) -> tuple[str, list[Giveaway]]:
    """A few sentences, and the features that most give the policy away."""
    moving, amp = [sample for sample in evaluation.gaits if any(sample.command)], experiment.amp
    if not moving or amp.span > len(moving[0].states.packed):
        return "The evaluation holds no motion for the discriminator to judge.", []
    task = Task(with_overrides(experiment, {"reward.terms": {}, "commands.source": None}), robot, clips)
    prior = build_prior(task, bf16=False)
    prior.load_state_dict(prior_state)
    windows = []
    for sample in moving:
        own = task.features(Posture(sample.states, task.kinematics)).unfold(0, amp.span, 1)[..., :: amp.spacing].mT
        windows.append(task.with_command(own, torch.tensor(sample.command).float().expand(len(own), 3)))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        policy, real = draw_rows(torch.cat(windows), _WINDOWS), task.sample_clip_windows(_WINDOWS)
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
