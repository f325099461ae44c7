import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from legged_amp.configs.experiment import TrustRegionSettings
from legged_amp.learning.ppo.trust_region import TrustRegion
from tests.support import tiny_learner


def region(dimensions=12, epsilon=0.2, **settings):
    return TrustRegion(TrustRegionSettings(**settings), epsilon, dimensions, torch.device("cpu"))


def bounds(trust_region, deviation, dimensions=12):
    mean, std = torch.randn(1, dimensions), 0.5 + torch.rand(1, dimensions)
    return [float(bound) for bound in trust_region.bounds(mean - deviation * std, mean, std)]


def test_known_values():
    trust_region = region()
    assert trust_region.delta == pytest.approx(0.00274, abs=5e-6)
    for deviation, expected in ((0, [0.835, 1.200]), (1, [0.772, 1.289]), (2, [0.466, 2.079])):
        assert bounds(trust_region, deviation) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("direction", ["new_old", "old_new"])
@pytest.mark.parametrize(("std", "deviation"), [("free", 0), ("shared", 1)])
def test_delta_follows_from_epsilon(direction, std, deviation):
    assert bounds(region(epsilon=0.3, direction=direction, std=std), deviation)[1] == pytest.approx(1.3, abs=1e-4)


@given(
    st.sampled_from(["new_old", "old_new"]),
    st.sampled_from(["free", "shared"]),
    st.floats(0.002, 0.1),
    st.floats(0, 3),
    st.sampled_from([1, 12]),
)
def test_bounds_match_a_general_optimiser(direction, std, delta, b, dimensions):
    def slack(point):
        m, v = point
        twice_kl = v - np.log(v) + m**2 - 1 if direction == "new_old" else np.log(v) + (1 + m**2) / v - 1
        return 1 - twice_kl / (2 * delta / dimensions)

    def signed_log_ratio(point, sign):
        return sign * (b**2 / 2 - (b - point[0]) ** 2 / (2 * point[1]) - np.log(point[1]) / 2)

    limits = [(-1, 1), (0.2, 5) if std == "free" else (1, 1)]
    expected = []
    for sign in (1, -1):
        results = [
            minimize(
                signed_log_ratio,
                start,
                (sign,),
                "SLSQP",
                bounds=limits,
                constraints={"type": "ineq", "fun": slack},
                tol=1e-12,
            )
            for start in ((0.01, 0.99), (-0.01, 1.01), (0.01, 1.01), (-0.01, 0.99))
        ]
        expected.append(sign * dimensions * min(result.fun for result in results if slack(result.x) > -1e-5))
    found = bounds(region(dimensions, direction=direction, std=std, delta=delta), b, dimensions)
    assert np.log(found) == pytest.approx(expected, abs=1e-3)


def test_the_setting_changes_the_update(robot, trot):
    weights = []
    for enabled in (False, False, True):
        torch.manual_seed(0)
        learner = tiny_learner(robot, [trot], trust_region__enabled=enabled, trust_region__delta=1e-4)
        learner.iterate(0)
        weights.append(learner.actor.mlp[0].weight)
    assert torch.equal(weights[0], weights[1]) and not torch.allclose(weights[0], weights[2])
