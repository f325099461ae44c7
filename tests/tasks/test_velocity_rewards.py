import pytest
import torch

from legged_amp.configs.experiment import RewardSettings
from legged_amp.tasks.velocity.rewards import Tapping, tracking


@pytest.mark.parametrize(("progress", "has_slope"), [(True, True), (False, False)])
def test_far_below_a_fast_command_more_speed_still_pays(progress, has_slope):
    twists = torch.tensor([[0.0, 0, 0], [0.5, 0, 0], [2.5, 0, 0], [3, 0, 0]])
    still, slow, exact, fast = tracking(twists[2], twists, RewardSettings(progress=progress, miss_weight=0))
    assert (slow - still > 0.05) == has_slope and exact == pytest.approx(1) and fast < 0.7


@pytest.mark.parametrize(
    ("heights", "taps"),
    [
        ([0] * 9 + [0.05] * 9 + [0] * 9 + [0.05] * 9, False),
        ([0.05] * 9 + [0] * 5 + [0.02] + [0] * 9, True),
        ([0.05] * 9 + [0] + [0.05] * 9, True),
        ([0] * 9 + [0.005] + [0] * 9, False),
        ([0.05] + [0] * 9, False),
    ],
    ids=["strides", "bounce", "graze", "tremor", "start in the air"],
)
def test_only_a_short_swing_or_stance_costs(heights, taps):
    tapping, soles = Tapping(0.3, 0.02), torch.tensor(heights).float()[:, None, None]
    air_time, cost = tapping.settled_air_time(soles[0]), 0
    for now in soles:
        step_cost, air_time = tapping(now, air_time, torch.ones(1))
        cost += step_cost
    assert cost > 0.7 if taps else cost == 0


def test_progress_counts_a_missed_turn_and_not_a_gaits_own_yaw():
    speed_alone = RewardSettings(yaw_rate_weight=0)
    straight, turning = torch.tensor([1.0, 0, 0]), torch.tensor([1.0, 0, 1])
    assert tracking(straight, turning, speed_alone) == 1 and tracking(turning, straight, speed_alone) < 0.7


@pytest.mark.parametrize(("speed", "costs"), [(0.3, True), (2.0, False)])
def test_a_gallops_brief_stance_is_a_tap_at_a_slow_command(speed, costs):
    air_time = torch.tensor([[-0.1]])
    assert (Tapping(0.3, 0.02)(torch.tensor([[0.05]]), air_time, torch.tensor([speed]))[0] > 0.4) == costs
