"""What a run's discriminator makes of its finished policy."""

from collections.abc import Mapping
from typing import Any

import torch

from legged_amp.amp.giveaways import Giveaway, find_giveaways
from legged_amp.amp.replay import draw_rows
from legged_amp.amp.saturation import SATURATED_GAP
from legged_amp.configs.experiment import AmpSettings
from legged_amp.learning.ppo.learner import build_prior
from legged_amp.robots.posture import Posture
from legged_amp.tasks.exam import Evaluation
from legged_amp.tasks.protocol import Task, with_conditions

_WINDOWS, _NAMED = 512, 5
_CLOSE_GAP = 0.8


def diagnose(
    task: Task, amp: AmpSettings, prior_state: Mapping[str, Any], evaluation: Evaluation
) -> tuple[str, list[Giveaway]]:
    """A few sentences, and the features that most give the policy away."""
    if not amp.discriminator:
        return "This run trained no discriminator.", []
    windows = []
    for command, states in evaluation.styled:
        if amp.span <= len(states.packed):
            frames = task.motion.features(Posture(states, task.motion.kinematics))
            own = frames.unfold(0, amp.span, 1)[..., :: amp.spacing].mT
            windows.append(with_conditions(own, task.conditions(command.expand(len(own), -1))))
    if not windows:
        return "The evaluation holds no motion for the discriminator to score.", []
    prior = build_prior(task, amp, bf16=False)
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
