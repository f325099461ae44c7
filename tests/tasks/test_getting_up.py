import json
from contextlib import closing
from dataclasses import replace

import pytest
import torch

from legged_amp import PolicyRunner
from legged_amp.envs.environment import Actuation
from legged_amp.motion_data.formats import native
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.robots.touching import GroundTouch
from legged_amp.tasks.exam import Recording
from legged_amp.tasks.velocity.getting_up.lying import LyingPoses
from legged_amp.viewing.staging import drive_from_rest
from tests.support import FEW_CLIPS, TINY_FLAGS, rolling_over, tiny_env, tiny_experiment, tiny_learner, tiny_task


@pytest.mark.parametrize("is_biped", [False, True])
def test_poses_lie_on_the_floor_on_the_side_that_they_name(robot, g1, is_biped):
    kinematics = Kinematics(g1 if is_biped else robot)
    poses = LyingPoses(kinematics)
    downward = dict(zip(poses.names, Posture(poses.set_poses(), kinematics).gravity_b.round().tolist(), strict=True))
    assert (downward["left side"], downward["back"]) == ([0, 1, 0], [-1, 0, 0] if is_biped else [0, 0, 1])
    drawn = Posture(poses.draw(200), kinematics)
    assert torch.allclose(GroundTouch(kinematics.robot, CPU).lowest(drawn), torch.tensor(0.01), atol=1e-4)
    assert drawn.has_fallen.float().mean() > 0.7


def test_a_fall_ends_nothing_and_each_stage_of_rising_pays_more(robot, trot, kinematics):
    env = tiny_env(robot, [trot], get_up=True, env__episode_seconds=1e4)
    stages = RobotState(rolling_over(robot).states().packed[torch.linspace(100, 200, 8).long()].float())
    stages.packed[:, 7:13] = 0
    outcome = env.task.outcome(
        env.command,
        env.task.interface.groups.get(env.actor_obs, "goal"),
        Posture(stages, kinematics),
        env.tensors["memory"],
    )
    assert (outcome.reward[:7].diff() > 0).all() and outcome.reward[0] < 0.01 and (outcome.margin > 0).all()
    assert not outcome.has_style[:5].any()


def test_clips_of_rising_are_starts_and_a_prior_and_no_gait(robot, trot, tmp_path, run):
    task = tiny_task(robot, [trot, rolling_over(robot)], get_up=True)
    windows, upward = task.sample_expert_windows(400), task.window_labels.index("gravity z")
    is_down = windows[:, 0, -1] == 1
    assert is_down.sum() == 100 and windows[is_down, :, upward].max() > 0.9 > 0 > windows[~is_down, :, upward].max()
    assert task.motion.clips == [trot] and (task.draw_starts(400).state.ang_vel_b[:, 0] < -3).sum() > 20
    assert not tiny_task(robot, [trot], get_up=True).sample_expert_windows(50)[..., -1].any()
    native.write(rolling_over(robot), tmp_path / "roll.npz")
    code, _, said = run("train", "a1", "--get-up", "--motions", tmp_path / "roll.npz", "--out", tmp_path / "run")
    assert code == 2 and "synthetic:trot" in said


def test_the_exam_times_each_rise(robot, trot, kinematics, whole_exam):
    exam = tiny_task(robot, [trot], get_up=True).exam()
    trials = exam.trials(1)
    packed = kinematics.at_rest(kinematics.default_joint_pos).packed.repeat(*trials.commands.shape[:2], 1)
    RobotState(packed).lin_vel_w[..., :2] = trials.commands[..., :2]
    for row, steps in ((-18, 100), (-16, 225), (-14, 400)):
        packed[row, :steps] = trials.start.packed[row]
    blank = torch.zeros(packed.shape[:2])
    figures = exam.grade(
        trials, Recording(RobotState(packed), RobotState(packed).joint_pos, blank, blank.bool())
    ).figures
    rows = [(row["name"], row["success_rate"], row["seconds"]) for row in figures["get_up"]]
    assert rows == [("left side", 1, 2), ("right side", 0.5, 4.5), ("back", 0.5, None), ("random poses", 1, 0)]
    assert not figures["criteria"]["get_up"] and "from: right side, back" in " ".join(figures["problems"])


def test_it_trains_and_its_file_reaches_further_when_down(tmp_path, run):
    assert run("train", "a1", "--get-up", "--out", tmp_path, "--max-iterations", 2, *TINY_FLAGS, *FEW_CLIPS)[0] == 0
    assert json.loads((tmp_path / "eval.json").read_text())["get_up_success_rate"] < 1
    assert PolicyRunner(tmp_path / "policy.onnx").metadata["gets_up"]


def test_actions_reach_further_when_the_robot_is_down(robot, trot):
    interface = tiny_task(robot, [trot], policy__fallen_action_scale=1.2).interface
    gravity, targets = torch.tensor([[0.0, 0, -1], [0, 1, 0]]), interface.default_joint_pos + 0.3
    action = interface.action_for(targets, gravity)
    frame = interface.sense(0 * gravity, gravity, targets.expand(2, -1), 0 * action, action)
    seen = interface.observe(0 * gravity, torch.zeros(2, interface.goal.size), frame, frame)
    assert action[:, 0].tolist() == pytest.approx([1, 0.25]) and torch.allclose(
        interface.joint_targets(action, seen), targets
    )


def test_haste_costs_only_a_robot_that_is_down_and_only_past_a_gentle_speed(robot, trot, kinematics):
    tasks = [tiny_task(robot, [trot], get_up=True, reward__haste_weight=weight) for weight in (0, 2)]
    state = kinematics.at_rest(kinematics.default_joint_pos.repeat(3, 1))
    state.root_quat_w[:2] = torch.tensor([0.0, 1, 0, 0])
    state.ang_vel_b[:, 0] = torch.tensor([2.0, 9, 9])
    starts, posture = tasks[0].draw_starts(3), Posture(state, kinematics)
    goal = tasks[0].goal(starts.command, starts.goal_state)[0]

    def costs():
        return torch.sub(*(task.outcome(starts.command, goal, posture, starts.memory).reward for task in tasks))

    def note(seconds_down, times):
        down = torch.full((3, 1), seconds_down)
        for _ in range(times):
            tasks[1].note(replace(outcome, memory={"seconds_down": down}, truncated=down[:, 0] > 4))

    outcome = tasks[1].outcome(starts.command, goal, posture, starts.memory)
    assert not costs().any()  # until robots have begun to get up
    note(0.02, times=3)
    gentle, hasty, upright = costs()
    assert gentle == upright == 0 and hasty > 1
    note(4.02, times=1)
    assert not costs().any()


def test_a_robot_that_is_down_pays_for_asking_much_of_its_motors_even_past_their_limit(robot, trot, kinematics):
    with closing((env := tiny_env(robot, [trot], get_up=True, reward__haste_weight=2)).simulator):
        moment = env.moment()
    state = kinematics.at_rest(kinematics.default_joint_pos.repeat(env.num_envs, 1))
    state.root_quat_w[0] = torch.tensor([0.0, 1, 0, 0])
    motors, episode, memory = env.reward_terms.body.motors, moment["episode"], moment["memory"]

    def costs(share_of_limit):
        targets = state.joint_pos + share_of_limit * motors.effort_limit / motors.kp
        outcome, terms = env.outcome(episode, memory, Actuation(0 * targets, targets, targets), posture)
        return (unstrained() + terms.sum(1) - outcome.reward)[:2].tolist()

    def unstrained():
        goal = env.task.interface.groups.get(episode["actor_obs"], "goal")
        return env.task.outcome(episode["command"], goal, posture, memory).reward

    posture = Posture(state, kinematics)
    assert costs(2) == pytest.approx([0, 0], abs=1e-4)  # until robots have begun to get up
    env.task.tensors["share_of_haste"].fill_(1)
    (easy, _), (hard, _), (harder, upright) = costs(0.4), costs(-1.5), costs(2.5)
    assert [easy, upright] == pytest.approx([0, 0], abs=1e-4)
    assert hard > 0.1 and harder == pytest.approx(2 * hard, rel=1e-3)


def test_a_symmetric_actor_that_picks_a_side_can_roll_off_its_back(robot, trot):
    for picks_a_side in (False, True):
        learner = tiny_learner(robot, [trot], get_up=True, policy__picks_a_side=picks_a_side)
        policy, default, zeros = learner.policy, learner.env.task.interface.default_joint_pos[None], torch.zeros(1, 3)
        for gravity, is_down in (([0.0, 0, 1], True), ([0.0, 0, -1], False)):
            sensed = (zeros, torch.tensor([gravity]), zeros, default, 0 * default, torch.zeros(1, policy.state_size))
            targets = policy(*sensed)[0]
            is_lopsided = (targets - learner.env.task.symmetry.joints(targets)).abs().max() > 1e-4
            assert is_lopsided == (picks_a_side and is_down)


def test_the_viewers_knock_puts_a_robot_on_its_back(kinematics):
    def hold(*sensed):
        return kinematics.default_joint_pos[None], sensed[-1]

    hold.state_size = 0
    with closing(drive_from_rest(hold, kinematics, tiny_experiment().engine, None)) as drive:
        drive.knock_over()
        for _ in range(75):
            drive.step(torch.zeros(1, 3))
        assert drive.is_down
