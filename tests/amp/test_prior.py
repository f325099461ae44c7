import inspect
import io
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import MotionPrior
from legged_amp.amp.discriminator import Normalizer
from legged_amp.amp.replay import Replay
from legged_amp.amp.saturation import find_giveaways
from legged_amp.configs.experiment import AmpSettings
from tests.support import REPOSITORY

NO_PENALTIES = {"gradient_penalty": 0, "weight_decay": 0, "output_penalty": 0}


def linear_prior(slope, offset, **options):
    """score = slope . normalised window + offset: one hidden unit, held far on its linear side."""
    prior = MotionPrior(slope.shape[1], slope.shape[0], hidden=[1], **options).double()
    hidden, output = prior._discriminator.layers
    with torch.no_grad():
        hidden.weight[:], hidden.bias[:] = slope.flatten() / 2, 500
        output.weight[:], output.bias[:] = 2, offset - 1000
    return prior


def gaussian(mean, std=1.0, shape=(2, 3)):
    return lambda count: mean + std * torch.randn(count, *shape)


def test_loss_is_the_closed_form_with_the_penalty_in_normalised_space():
    slope = torch.randn(2, 3)
    prior = linear_prior(slope, 0.3, gradient_penalty=5, weight_decay=0.01, output_penalty=0.2)
    prior._normalizer.mean[:], prior._normalizer.variance[:] = 7, 100
    policy, clips = gaussian(5, 10)(50).double(), gaussian(9, 10)(70).double()
    policy_scores, clip_scores = (((windows - 7) / 10 * slope).sum((1, 2)) + 0.3 for windows in (policy, clips))
    squared_slope = slope.square().sum().item()  # on raw inputs it would be 100 times smaller
    least_squares = (clip_scores - 1).square().mean() / 2 + (policy_scores + 1).square().mean() / 2
    terms = prior._loss_terms(policy, clips)
    assert terms["gradient_penalty"].item() == pytest.approx(squared_slope)
    expected = least_squares.item() + 5 * squared_slope + 0.01 * (squared_slope / 4 + 4) + 0.2 * 4
    assert terms["loss"].item() == pytest.approx(expected)


@pytest.mark.parametrize(("both", "at_clips", "at_policy"), [(False, 1, 0), (True, 0.5, 0.5)])
def test_where_the_penalty_is_taken(both, at_clips, at_policy):
    prior = linear_prior(torch.ones(1, 1), 0, penalize_policy_gradient=both)
    prior._discriminator.layers[0].bias.data[:] = 0  # flat below zero
    above, below = torch.ones(4, 1, 1).double(), -torch.ones(4, 1, 1).double()
    assert prior._loss_terms(below, above)["gradient_penalty"] == at_clips
    assert prior._loss_terms(above, below)["gradient_penalty"] == at_policy


@pytest.mark.parametrize(("score", "reward"), [(1, 1), (0, 0.75), (-1, 0), (-3, 0), (2, 0.75), (4, 0)])
def test_style_reward(score, reward):
    prior = linear_prior(torch.zeros(2, 3), score, reward_coef=2, standardize_reward=False)
    assert prior.style_reward(torch.zeros(1, 2, 3)).tolist() == [2 * reward]


def test_scores_reach_the_least_squares_optimum_with_labels_of_plus_and_minus_one():
    """Where the densities are p and q, the optimum is (p - q) / (p + q)."""
    points = torch.eye(3)[:, None]
    prior = MotionPrior(3, 1, hidden=[32], learning_rate=3e-3, updates=300, batch_size=512, **NO_PENALTIES)
    prior.update(
        points[[1, 2, 2, 2]].repeat(500, 1, 1),
        lambda count: points[torch.tensor([0, 1, 1, 1]).repeat(count // 4)[torch.randperm(count)]],
    )
    assert prior.score(points).tolist() == pytest.approx([1, 0.5, -1], abs=0.08)


@pytest.mark.parametrize(("task_weight", "expected"), [(0, 0.2), (0.25, 0.35), (1, 0.8)])
def test_lerp_with_both_ends(task_weight, expected):
    prior = MotionPrior(3, task_weight=task_weight)
    assert prior.blend(torch.tensor([0.8]), torch.tensor([0.2])).item() == pytest.approx(expected)


def test_additive_blend():
    blended = MotionPrior(3, blend="additive").blend(torch.tensor([0.8]), torch.tensor([0.5]))
    assert blended.item() == pytest.approx(0.81)


def test_statistics_are_fed_raw_data():
    prior = MotionPrior(3, 2)
    for _ in range(5):
        prior.update(gaussian(100, 5)(2000), gaussian(100, 5))
    assert prior._normalizer.mean.tolist() == pytest.approx([100] * 3, abs=0.3)
    assert prior._normalizer.variance.sqrt().tolist() == pytest.approx([5] * 3, abs=0.3)


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6).filter(sum), st.floats(-100, 100))
def test_normalizer_matches_the_statistics_of_everything_seen(sizes, mean):
    batches = [mean + 3 * torch.randn(size, 2, 4) for size in sizes]
    normalizer = Normalizer(4)
    for batch in batches:
        normalizer.update(batch)
    rows = torch.cat(batches).flatten(0, 1)
    assert torch.allclose(normalizer.mean, rows.mean(0), atol=1e-3)
    assert torch.allclose(normalizer.variance, rows.var(0, correction=0), atol=1e-2)


@pytest.mark.parametrize("leading", [(), (1,), (1, 1), (5, 1)])
def test_no_dimension_is_squeezed_away(leading):
    prior = MotionPrior(1, 1)
    windows = torch.randn(*leading, 1, 1)
    assert prior.style_reward(windows).shape == leading
    assert prior.update(windows, gaussian(0, shape=(1, 1)))["loss"] > 0


def test_wrong_shapes_and_options_are_refused():
    prior = MotionPrior(3, 2)
    with pytest.raises(ValueError, match=r"\(2, 3\)"):
        prior.style_reward(torch.zeros(4, 6))
    with pytest.raises(ValueError, match="shapes differ"):
        prior.blend(torch.zeros(4), torch.zeros(4, 1))
    with pytest.raises(ValueError, match="all finite"):
        prior.update(torch.zeros(4, 2, 3), gaussian(torch.nan))
    with pytest.raises(ValueError, match="task_weight"):
        MotionPrior(3, task_weight=1.5)


@pytest.mark.parametrize("good_rows", [0, 5])
def test_non_finite_windows_reach_nothing(good_rows):
    prior = MotionPrior(3, 2)
    bad = torch.tensor([torch.nan, torch.inf, 1e30])[:, None, None].expand(3, 2, 3)
    prior.update(torch.cat([bad, torch.randn(good_rows, 2, 3)]), gaussian(0))
    assert all(values.abs().max() < 1e4 for values in (*prior.parameters(), *prior.buffers()))
    assert prior.state_dict()["replay.added"] == good_rows
    assert prior.style_reward(bad).isfinite().all()


def test_spectral_norm_holds_on_every_layer():
    prior = MotionPrior(3, 2, hidden=[16, 16], spectral_norm=True, updates=200, batch_size=32, **NO_PENALTIES)
    prior.update(gaussian(-3)(100), gaussian(3))
    norms = [torch.linalg.matrix_norm(layer.weight, 2).item() for layer in prior._discriminator.layers]
    assert norms == pytest.approx([1, 1, 1], abs=0.05)
    windows = torch.randn(5, 2, 3)
    assert torch.equal(prior.score(windows), prior.score(windows))


def test_replay_keeps_the_newest():
    replay = Replay(4, 1, 1)
    for batch in ([1, 2, 3], [4, 5, 6]):
        replay.add(torch.tensor(batch).float()[:, None, None])
    assert set(replay.sample(200).flatten().tolist()) == {3, 4, 5, 6}


@pytest.mark.parametrize(("replay_size", "old_share"), [(1000, 0.25), (0, 0)])
def test_policy_batches_mix_fresh_and_replayed_windows(monkeypatch, replay_size, old_share):
    prior = MotionPrior(3, 2, updates=1, batch_size=100, replay_size=replay_size, replay_share=0.25)
    prior.update(torch.ones(50, 2, 3), gaussian(0))
    batches = []
    monkeypatch.setattr(prior, "_step", lambda policy, clips: batches.append(policy) or {})
    prior.update(torch.zeros(50, 2, 3), gaussian(0))
    assert batches[0].shape == (100, 2, 3)
    assert batches[0].mean() == old_share


def test_state_dict_carries_on_exactly():
    first, second = MotionPrior(3, 2, spectral_norm=True), MotionPrior(3, 2, spectral_norm=True)
    first.update(gaussian(1)(300), gaussian(0))
    stored = io.BytesIO()
    torch.save(first.state_dict(), stored)
    second.load_state_dict(torch.load(io.BytesIO(stored.getvalue()), weights_only=True))
    results = []
    for prior in (first, second):
        torch.manual_seed(1)
        results.append(prior.update(gaussian(2)(300), gaussian(0)))
    assert results[0] == results[1]


def test_an_offset_feature_is_named_as_the_giveaway():
    prior = MotionPrior(3, 2, updates=100, batch_size=64)
    clips, policy = gaussian(torch.tensor([0, 4.0, 0])), gaussian(0)(500)
    prior.update(policy, clips)
    first = find_giveaways(prior, policy, clips(500), ["a", "b", "c"])[0]
    assert (first.label, round(first.clips[0]), round(first.policy[0])) == ("b", 4, 0)
    assert first.share > 0.8


def test_the_example_learns_its_clips_with_torch_alone():
    script = (
        "import runpy, sys, torch; torch.set_num_threads(1); torch.manual_seed(0)\n"
        "sys.modules.update(dict.fromkeys(['mujoco', 'rsl_rl', 'pydantic', 'scipy', 'ruamel']))\n"
        "print(runpy.run_path('examples/own_trainer.py')['train']())"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY, capture_output=True, text=True, check=True)
    assert float(result.stdout) == pytest.approx(0.3, abs=0.06)


def test_the_defaults_are_those_of_the_settings():
    defaults = {name: p.default for name, p in inspect.signature(MotionPrior).parameters.items()}
    settings = {name: value for name, value in AmpSettings() if name in defaults}
    assert len(settings) > 10 and settings.items() <= defaults.items()
    assert MotionPrior.tuned(3, frames=2).score(torch.randn(7, 2, 3)).shape == (7,)


def test_a_state_that_the_first_release_stored_loads():
    stored = torch.load(REPOSITORY / "tests/stored/run_1/checkpoints/iteration_0000002.pt")["prior"]
    capacity, frames, features = stored["_replay.windows"].shape
    hidden = [len(value) for key, value in stored.items() if key.endswith("bias")][:-1]
    prior = MotionPrior(features, frames, hidden=hidden, replay_size=capacity, standardize_reward=False)
    prior.load_state_dict(stored)
    assert torch.equal(prior.state_dict()["normalizer.mean"], stored["_normalizer.mean"])
    assert prior.state_dict()["replay.added"] == stored["_replay._extra_state"] > 0


def test_a_standardized_reward_ranks_windows_where_the_plain_one_is_flat():
    plain, standardized = (
        linear_prior(torch.ones(2, 3), -9, learning_rate=0, standardize_reward=flag) for flag in (False, True)
    )
    policy = gaussian(0)(1024).double()
    for prior in (plain, standardized):
        prior.update(policy, gaussian(0))
    rewards, scores = standardized.style_reward(policy), standardized.score(policy)
    assert plain.style_reward(policy).median() == 0
    assert torch.allclose(rewards, ((scores - scores.mean()) / scores.std()).sigmoid(), atol=0.04)
    assert torch.allclose(standardized.style_reward(policy[:1]), rewards[:1])
    standardized.update(policy[:0], gaussian(0))
    assert torch.allclose(standardized.style_reward(policy), rewards, atol=0.04)
