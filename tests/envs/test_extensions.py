import runpy

import numpy as np
import pytest
import torch

from legged_amp import LeggedAmpError, PolicyRunner, register_observation, register_reward
from legged_amp.envs import extensions, reward_terms
from legged_amp.robots.mirror import Mirror
from tests.support import REPOSITORY, TINY_FLAGS, tiny_env, tiny_learner, tiny_task

EXAMPLE = REPOSITORY / "examples" / "extensions.py"


@pytest.fixture(autouse=True)
def _nothing_registered(monkeypatch):
    for registry in (reward_terms.REWARDS, extensions.OBSERVATIONS, extensions.COMMAND_SOURCES):
        monkeypatch.setattr(registry, "_functions", {})


def test_the_example_trains_and_its_observation_is_inside_the_policy_file(tmp_path, run):
    words = ["train", EXAMPLE.with_suffix(".yaml"), "--out", tmp_path / "run", "--max-iterations", 2, *TINY_FLAGS]
    code, _, said = run(*words)
    assert code == 2 and "--plugin FILE.py" in said and not (tmp_path / "run").exists()
    assert run(*words, "--plugin", EXAMPLE)[0] == 0
    policy = PolicyRunner(tmp_path / "run" / "policy.onnx")
    assert np.isfinite(policy.step([0, 0, 0.1], [0, 0, -1], [0.5, 0, 0.3], np.zeros(12), np.zeros(12))).all()


def test_a_term_is_added_by_its_weight_and_a_source_gives_the_commands(robot, trot):
    runpy.run_path(str(EXAMPLE))
    register_reward("height", lambda robots: robots.height)
    rewards = []
    for terms in ({}, {"height": 2}, {"smoothness": 1}):
        torch.manual_seed(0)
        env = tiny_env(
            robot,
            [trot],
            reward__terms=terms,
            commands__source="like_a_car",
            env__reference_state_init=0,
        )
        rewards.append(env.step(torch.ones(8, 12)).task_reward)
        assert not env.actor_obs[:, 1].any() and env.actor_obs[:, 2].any()
    assert torch.allclose(rewards[1] - rewards[0], 2 * env.simulator.state().root_pos_w[:, 2], atol=1e-5)
    assert torch.allclose(rewards[2] - rewards[0], torch.tensor(-(0.3**2)), atol=1e-5)


def test_a_lopsided_observation_mirrors_exactly(robot, trot):
    register_observation("one knee", lambda sensors: sensors.joint_pos[:, 2:3].exp() + sensors.command[:, 1:2])
    interface = tiny_task(robot, [trot], policy__observations=["one knee"], policy__history=1).interface
    reflect, parts = interface.reflection(Mirror(robot)), [11, interface.frame.size, 0, 2]

    def observe(values):
        return interface.observe(values[:, :3], *values.split(parts, 1)[:3])

    image = reflect(observe(torch.randn(5, interface.groups.size)))
    assert torch.allclose(observe(image), image, atol=1e-5)


def test_a_shape_that_would_broadcast_is_refused(robot, trot):
    register_reward("column", lambda robots: robots.height[:, None])
    with pytest.raises(LeggedAmpError, match=r"'column' returned \(8, 1\).*\(8,\)"):
        tiny_learner(robot, [trot], reward__terms={"column": 1}).iterate(0)
