from contextlib import closing
from dataclasses import replace

import pytest
import torch

from legged_amp import LeggedAmpError
from legged_amp.configs.experiment import ENGINES, CommandSettings
from legged_amp.envs.mdp import with_conditions
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.motion_data.library import Moments, MotionLibrary
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.velocity.commands import CommandSampler, is_zero
from tests.amp.test_windows import ALL_FEATURES
from tests.support import Wrapped, tiny_env, tiny_task


class Puppet(Wrapped):
    """In place of physics, each step puts the real engine in the state that is given to it."""

    pose = None

    def step(self, targets):
        self.inner.set_state(torch.ones(len(targets), dtype=torch.bool), self.pose)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("frames", "spacing"), [(2, 1), (4, 3)])
def test_a_clip_played_through_an_engine_gives_the_librarys_windows(robot, trot, engine, frames, spacing, monkeypatch):
    clips = [trot, generate_gait(robot, "pace", (1.2, 0, -0.5))]
    settings = {"amp__frames": frames, "amp__spacing": spacing, "amp__features": ALL_FEATURES, "device": "cpu"}
    drawn, sample = [], MotionLibrary.sample_near
    monkeypatch.setattr(MotionLibrary, "sample_near", lambda *a, **k: drawn.append(sample(*a, **k)) or drawn[-1])
    env = tiny_env(robot, clips, Puppet, sim=engine, env__reference_state_init=1, env__episode_seconds=0.3, **settings)
    with closing(env.simulator) as puppet:
        task, now, partial_resets = env.task, drawn[-1], 0
        for _ in range(60):
            now = replace(now, time=now.time + 0.02)
            puppet.pose = task.motion.library.states(now, torch.zeros(1))[:, 0]
            command = env.actor_obs[:, :3].clone()
            step = env.step(torch.zeros(8, 12))
            assert torch.allclose(step.window, with_conditions(task.motion.windows(now), command), rtol=0, atol=1e-4)
            partial_resets += 0 < step.truncated.sum() < 8
            fields = zip(vars(drawn[-1]).values(), vars(now).values(), strict=True)
            now = Moments(*(torch.where(step.truncated, fresh, old) for fresh, old in fields))
    assert partial_resets > 10


def test_episodes_start_in_clips_and_at_rest(robot, kinematics, trot):
    starts = tiny_task(robot, [trot], env__reference_state_init=0.7).draw_starts(2000)
    at_rest = ~starts.state.packed[:, 7:13].any(1)
    assert at_rest.float().mean() == pytest.approx(0.3, abs=0.04)
    assert not starts.frames[at_rest].any() and not starts.goal_state[at_rest].any()
    soles = Posture(starts.state, kinematics).sole_heights.amin(1)
    assert soles.min() > -1e-6 and soles[at_rest].max() < 1e-6
    assert torch.allclose(Posture(starts.state[~at_rest], kinematics).twist_b[:, 0], torch.tensor(0.8), atol=0.01)


def test_commands_keep_to_their_ranges_and_include_zero():
    commands = CommandSampler(CommandSettings(forward=(0.5, 1), stand_share=0.2), torch.device("cpu")).sample(5000)
    assert is_zero(commands).float().mean() == pytest.approx(0.2, abs=0.02)
    low, high = commands[~is_zero(commands)].aminmax(dim=0)
    assert [*low.tolist(), *high.tolist()] == pytest.approx([0.5, -0.3, -1, 1, 0.3, 1], abs=0.01)


def test_reward_peaks_at_the_command_and_at_stillness(robot, trot, kinematics):
    task = tiny_task(
        robot, [trot], commands__acceleration=None, reward__smoothing_seconds=1e9, reward__tapping_weight=0
    )
    default = kinematics.default_joint_pos
    lifted = default.clone()
    lifted[2] -= 0.3

    def reward(command, twist, joint_pos=default):
        goal = task.goal(torch.tensor([command]).float(), torch.zeros(1, task.goal.state_size))[0]
        posture = Posture(kinematics.at_rest(joint_pos[None]), kinematics)
        return float(task.outcome(goal[:, :3], goal, posture, {"smoothed_twist": torch.tensor([twist]).float()}).reward)

    assert reward([1.0, 0.2, 0.5], [1.0, 0.2, 0.5], lifted) == 1
    assert all(reward([1.0, 0, 0], twist) < 0.9 for twist in ([0.7, 0, 0], [1, 0.3, 0], [1, 0, 0.4]))
    assert reward([0.0, 0, 0], [0.0, 0, 0]) == pytest.approx(1, abs=1e-4)
    assert reward([0.0, 0, 0], [0.0, 0, 0], lifted) < 0.6


def test_a_fall_terminates_and_hands_back_its_own_last_frame(robot, kinematics, trot):
    env = tiny_env(robot, [trot], Puppet, env__episode_seconds=0.02, amp__features=["height"])
    puppet = env.simulator
    puppet.pose = kinematics.at_rest(kinematics.default_joint_pos.repeat(8, 1))
    puppet.pose.root_pos_w[0, 2] = 0.14
    puppet.pose.root_quat_w[1] = torch.tensor([0.85, 0.527, 0, 0])  # 64 degrees
    step = env.step(torch.zeros(8, 12))
    assert step.terminated.tolist() == [True] * 2 + [False] * 6
    assert torch.equal(step.truncated, ~step.terminated)
    assert step.window[0, -1, 0] == pytest.approx(0.14)
    assert torch.equal(env.actor_obs, env.tensors["drawn"]["episode"]["actor_obs"])


def test_the_actor_sees_only_what_a_robot_measures(robot, kinematics, trot):
    steps = []
    for change in (0.0, 0.05):
        torch.manual_seed(0)
        env = tiny_env(robot, [trot], Puppet, env__episode_seconds=1e4)
        puppet = env.simulator
        puppet.pose = RobotState(trot.states().packed[:8].float())
        puppet.pose.root_pos_w.add_(change)
        puppet.pose.lin_vel_w.add_(change)
        env.step(torch.zeros(8, 12))
        steps.append(env)
    assert torch.equal(steps[0].actor_obs, steps[1].actor_obs)
    assert not torch.equal(steps[0].critic_obs, steps[1].critic_obs)


@pytest.mark.parametrize("estimates", [False, True])
def test_mirrored_observations_are_those_of_the_mirrored_world(robot, trot, estimates):
    unchanging = {"env__episode_seconds": 1e4, "commands__hold_seconds": 1e5}
    env = tiny_env(robot, [trot], Puppet, env__num_envs=2, policy__estimates_velocity=estimates, **unchanging)
    task, mirror, puppet = env.task, env.task.motion.mirror, env.simulator
    for values in (env.actor_obs, *env.tensors["memory"].values()):
        values.zero_()
    env.command[:] = torch.tensor([[0.5, 0.2, 0.7], [0.5, -0.2, -0.7]])
    phases = torch.tensor([[0.1], [0.6]])  # a trot's mirror image is half a stride on
    env.tensors["episode"]["goal_state"][:] = task.goal.state_of(phases, env.command)
    for packed in trot.states().packed[:10].float():
        packed[3:7] = torch.nn.functional.normalize(packed[3:7] + 0.05 * torch.randn(4), dim=0)
        packed[7:13] += torch.randn(6)
        puppet.pose, action = RobotState(torch.stack([packed, mirror.state(packed)])), torch.randn(12)
        env.step(torch.stack([action, mirror.joints(action)]))
    assert torch.allclose(task.interface.reflection(mirror)(env.actor_obs[0]), env.actor_obs[1], atol=1e-5)
    assert torch.allclose(env.critic_reflection(mirror)(env.critic_obs[0]), env.critic_obs[1], atol=1e-5)


def test_a_clip_shorter_than_the_window_is_named(robot):
    with pytest.raises(LeggedAmpError, match=r"synthetic trot.*0.100 s.*shorter than"):
        tiny_task(robot, [generate_gait(robot, "trot", seconds=0.1)])


@pytest.mark.parametrize("still", [("sideways",), ("forward", "sideways"), ("forward", "yaw_rate")])
def test_a_command_to_move_is_never_zero(still):
    sampler = CommandSampler(CommandSettings(**dict.fromkeys(still, (0, 0))), torch.device("cpu"))
    assert not is_zero(sampler.moving(2000)).any()


def test_state_is_written_in_place_through_steps_draws_and_loading(robot, trot):
    hard = {"terrain__levels": 1, "randomization__delay": [0, 0.03], "env__episode_seconds": 0.2}
    env = tiny_env(robot, [trot], commands__acceleration=2, **hard)

    def places():
        return [tensor.data_ptr() for tensor in (*tensors_in(env.tensors), env.actor_obs, env.critic_obs, env.command)]

    before, saved, first = places(), env.state_dict(), env.actor_obs.clone()
    for _ in range(50):
        env.step(torch.randn(8, 12))
    assert places() == before and not torch.equal(env.actor_obs, first)
    env.load_state_dict(saved)
    assert places() == before and torch.equal(env.actor_obs, first)
    assert len(set(before[:-3])) == len(before) - 3


def test_a_sudden_zero_is_eased_in_while_the_clock_runs(robot, trot):
    goal = tiny_task(robot, [trot], commands__acceleration=2).goal
    state, seen = goal.state_of(torch.zeros(1, 1), torch.tensor([[1.0, 0, -0.4]])), []
    for _ in range(30):
        observation, state = goal(torch.zeros(1, 3), state)
        seen.append(observation[0])
    seen = torch.stack(seen)
    assert seen[:, 0].tolist() == pytest.approx([max(0, 1 - 0.04 * step) for step in range(1, 31)], abs=1e-5)
    assert seen[0, 2] == pytest.approx(-0.32) and seen[:24, 3:].any(1).all() and not seen[26:].any() and not state.any()


def test_a_fading_stop_keeps_the_clock_for_longer_and_still_ends(robot, trot):
    def steps_to(speed, fading):
        goal = tiny_task(robot, [trot], commands__acceleration=2, commands__stopping_seconds=fading).goal
        state, target = goal.state_of(torch.zeros(1, 1), torch.tensor([[1.0, 0, 0]])), torch.tensor([[speed, 0, 0]])
        return next(step for step in range(99) if torch.equal((state := goal(target, state)[1])[:, 1:], target))

    assert steps_to(0.0, 0) + 20 < steps_to(0.0, 0.3) < 60 and steps_to(0.1, 0) == steps_to(0.1, 0.3)


def test_the_faster_solver_gives_the_same_motion(robot, trot):
    states = []
    for solver in ("newton", "pgs"):
        torch.manual_seed(0)
        env = tiny_env(robot, [trot], physics__solver=solver)
        for actions in torch.randn(4, 8, 12):
            env.step(actions / 3)
        states.append(env.simulator.state().joint_pos)
    assert 0 < (states[0] - states[1]).abs().max() < 0.002
