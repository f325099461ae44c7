import pytest
import torch

from legged_amp import register_reward
from legged_amp.envs.reward_terms import PENALTIES, REWARDS
from legged_amp.robots.state import RobotState
from tests.envs.test_environment import Puppet
from tests.support import tiny_env, tiny_learner

PLAIN = {"reward__smoothness_weight": 0, "env__reference_state_init": 0}


@pytest.fixture(autouse=True)
def _nothing_registered(monkeypatch):
    monkeypatch.setattr(REWARDS, "_functions", {})


def costs(robot, trot, states, actions):
    """Each built-in penalty, of one robot that is put through the states."""
    settings = {"env__num_envs": 1, "env__episode_seconds": 1e4, "reward__terms": dict.fromkeys(PENALTIES, -1)}
    env = tiny_env(robot, [trot], Puppet, **settings, **PLAIN)
    for env.simulator.pose, action in zip(states, actions, strict=True):
        step = env.step(torch.full((1, 12), action))
    return dict(zip(PENALTIES, (-step.reward_terms[0]).tolist(), strict=True))


def test_each_penalty_has_its_hand_computed_value(robot, kinematics, trot):
    rest = kinematics.at_rest(kinematics.default_joint_pos[None])
    moving = RobotState(rest.packed.clone())
    moving.lin_vel_w[0, 0], moving.joint_vel[0, 1] = 0.5, 2
    # Targets lead by 0.09 rad at kp 60, and one thigh turns against kd 1.5. It sweeps its foot backwards.
    torque, swept = 0.09 * 60, 2 * (kinematics.standing_height - 0.02)
    assert costs(robot, trot, [rest, rest, moving], [0.0, 0.1, 0.3]) == pytest.approx(
        {
            "action_rate": 12 * 0.2**2,
            "target_smoothness": 12 * (0.3 * 0.1) ** 2,
            "level_smoothness": 12 * (0.3 * 0.1) ** 2,
            "torques": 11 * torque**2 + (torque - 3) ** 2,
            "dof_acc": (2 / 0.02) ** 2,
            "dof_pos_limits": 0,
            "collision": 0,
            "feet_slip": 3 * 0.5**2 + (0.5 - swept) ** 2,
            "power": 2 * (torque - 3),
        },
        rel=1e-3,
    )


def test_limits_and_collisions_are_counted(robot, kinematics, trot):
    kneeling = kinematics.at_rest(kinematics.default_joint_pos[None].clone())
    kneeling.joint_pos[0, 0], kneeling.root_pos_w[0, 2] = 0.8, 0.3
    assert costs(robot, trot, [kneeling], [0.0])["dof_pos_limits"] == pytest.approx(0.8 - 0.9 * 0.80285, abs=1e-4)
    kneeling.root_pos_w[0, 2], kneeling.joint_pos[0, 0] = 0.1, 0  # the knees are under the floor, and the trunk is not
    assert costs(robot, trot, [kneeling], [0.0])["collision"] == 8


def test_a_registered_term_wins_and_each_has_its_curve(robot, trot):
    seen = []
    register_reward("torques", lambda robots: seen.append(robots) or torch.ones(8))
    terms = {"torques": 0.25, "power": -1e-3}
    learner = tiny_learner(robot, [trot], reward__terms=terms, randomization__stiffness=[2, 2], amp__task_weight=1)
    figures = learner.iterate(0)
    assert figures["reward/terms/torques"] == 0.25 and figures["reward/terms/power"] < 0
    assert figures["reward/total"] == pytest.approx(figures["reward/task"])
    robots = seen[0]
    assert robots.joint_names == robot.joint_names and (robots.kp == 120).all() and robots.contacts.shape == (8, 4)
    assert robots.joint_vel_limits[0] == 21 and robots.effort_limits[0, 0] == 33.5 and robots.kd[0, 0] == 1.5
    assert robots.default_joint_pos[1] == pytest.approx(0.8)


def test_a_late_term_grows_with_the_square_of_the_noises_schedule(robot, trot):
    register_reward("one", lambda robots: torch.ones(8))
    learner = tiny_learner(robot, [trot], reward__late_terms={"one": -2}, noise__iterations=10)
    assert [learner.iterate(0, progress)["reward/terms/one"] for progress in (0, 5, 30)] == [0, -0.5, -2]


def test_a_late_weight_is_added_to_the_same_terms_steady_one(robot, trot):
    register_reward("one", lambda robots: torch.ones(8))
    learner = tiny_learner(
        robot, [trot], reward__terms={"one": -1}, reward__late_terms={"one": -2}, noise__iterations=10
    )
    assert [learner.iterate(0, progress)["reward/terms/one"] for progress in (0, 5, 30)] == [-1, -1.5, -3]


def test_a_rewarded_cost_is_warned_of(robot, trot, caplog):
    tiny_env(robot, [trot], reward__terms={"action_rate": 0.01})
    assert "Add a minus" in caplog.text
