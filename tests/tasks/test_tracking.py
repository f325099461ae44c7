import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp import PolicyRunner
from legged_amp.motion_data.editing import trim
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Recording
from legged_amp.tasks.tracking.practice import Piece, Practice
from legged_amp.tasks.tracking.reference import ReferenceMotion, lead_in_seconds
from legged_amp.viewing import viewer
from tests.support import REPOSITORY, TINY_FLAGS, checkpoint_hash, rolling_over, tiny_env, tiny_learner, tiny_task

TRACK = {"task": "track", "mirror": False, "amp__frames": 1}


@pytest.fixture
def track(trot, tmp_path, run):
    native.write(trim(trot, 0, 0.6), tmp_path / "trot.npz")
    words = ["train", "a1", "--task", "track", "--motions", tmp_path / "trot.npz", *TINY_FLAGS]
    return lambda out, *more: run(*words, "--out", tmp_path / out, *more)


@pytest.mark.parametrize("seed", range(10))
def test_the_reference_steps_from_rest_into_any_clip_and_back(robot, g1, seed):
    is_biped, (speed, turn, start) = seed % 2, np.random.default_rng(seed).uniform((-0.5, -0.8, 0), (1.5, 0.8, 1))
    body = g1 if is_biped else robot
    clip, kinematics = (
        trim(generate_gait(body, "walk" if is_biped else "trot", (speed, 0, turn)), start, 2),
        Kinematics(body),
    )
    reference = ReferenceMotion.of(clip, body, 0.02, lead_in_seconds(clip, body))
    states, rest = reference.states, kinematics.at_rest(kinematics.default_joint_pos)
    assert torch.allclose(states.packed[0], rest.packed, atol=1e-3)
    assert torch.allclose(states.packed[-1, 7:], rest.packed[7:], atol=1e-3)
    assert np.allclose(states.joint_pos[reference.clip_rows.start], clip.joint_pos[0], atol=1e-5)
    assert states.joint_pos.diff(dim=0).abs().max() < 0.45 and states.lin_vel_w[:, :2].diff(dim=0).abs().max() < 0.3
    soles, skate = Posture(states, kinematics).sole_heights, kinematics.feet_w(states).diff(dim=0).norm(dim=-1) / 0.02
    assert soles.min() > -0.02 and skate[(soles[1:] < 0.002) & (soles[:-1] < 0.002)].mean() < 0.05


def test_a_glitch_in_the_first_frame_is_not_performed(robot, trot):
    glitchy = replace(trot, root_pos=trot.root_pos.copy(), joint_pos=trot.joint_pos.copy())
    glitchy.root_pos[0] += 3
    glitchy.joint_pos[0] += 0.9
    reference = ReferenceMotion.of(glitchy, robot, 0.02, lead_in_seconds(glitchy, robot))
    assert reference.lead_in_seconds == 1.2 and reference.states.lin_vel_w.abs().max() < 1.5
    assert reference.states.joint_pos.diff(dim=0).abs().max() < 0.45


def test_the_file_holds_the_clip_and_ignores_the_command(g1_track_run, g1):
    policy, pose = PolicyRunner(g1_track_run / "policy.onnx"), np.array(g1.per_joint("default"))
    facts, clip = policy.metadata, np.load(next((g1_track_run / "clips").glob("*.npz")))["joint_pos"]
    assert (facts["task"], facts["lead_in_seconds"], facts["clip_seconds"]) == (
        "track",
        1.2,
        pytest.approx(1, abs=0.02),
    )
    sensed = [[0, 0, 0]] * 2, [[0, 0, -1]] * 2, [[0, 0, 0], [1, -1, 2]], [pose] * 2, np.zeros((2, 29))
    targets = np.array([policy.step(*sensed) for _ in range(400)])
    assert np.array_equal(targets[:, 0], targets[:, 1]) and np.ptp(targets[300:], axis=0).max() < 1e-3
    arm = g1.joint_names.index("left_shoulder_pitch_joint")
    played = np.interp(np.linspace(0, 1, 50), np.linspace(0, 1, len(clip)), clip[:, arm])
    assert np.corrcoef(targets[59:109, 0, arm], played)[0, 1] > 0.7


def test_the_exam_tells_a_true_performance_from_a_statue_and_from_a_fall(robot, trot):
    task = tiny_task(robot, [trot], **TRACK)
    exam, reference = task.exam(), task.steering().script.states.packed[None, 1:]

    def graded(packed):
        blank = torch.zeros(packed.shape[:2])
        return exam.grade(exam.trials(1), Recording(RobotState(packed), blank, blank, blank.bool())).figures

    true, statue, fallen, restless = (reference.clone() for _ in range(4))
    RobotState(statue).joint_pos[:] = torch.tensor(trot.joint_pos.mean(0))
    RobotState(fallen).root_pos_w[:, 60 + 74 :, 2] = 0.1
    RobotState(restless).lin_vel_w[:, -5:, 0] = 0.3
    true, statue, fallen, restless = map(graded, (true, statue, fallen, restless))
    assert true["passed"] and true["joint_error_rad"] < 0.01 and true["body_error_m"] < 0.003
    assert statue["joint_error_rad"] == pytest.approx(statue["statue_error_rad"], rel=0.02) and not statue["passed"]
    assert statue["body_error_m"] > 0.01
    assert fallen["fall_rate"] == 1 and "at 1.5 s" in fallen["problems"][0]
    assert [row["completion_rate"] for row in fallen["along_the_clip"]] == [1, 1, 0, 0, 0]
    assert not restless["passed"] and "come to stand" in restless["problems"][0]


@pytest.mark.parametrize(("folding", "rise", "seconds"), [(0, 0.1, 0.4), (0.5, -0.11, 0)])
def test_a_jump_is_flight_and_kneeling_with_the_feet_up_is_not(robot, trot, folding, rise, seconds):
    exam, kinematics = tiny_task(robot, [trot], **TRACK).exam(), Kinematics(robot)
    trials = exam.trials(1)
    states = kinematics.at_rest(kinematics.default_joint_pos.repeat(trials.commands.shape[1], 1))
    states.joint_pos[70:90] *= 1 + folding
    states.root_pos_w[70:90, 2] += rise
    held, blank = Posture(states[80], kinematics), torch.zeros(trials.commands.shape[:2])
    assert held.sole_heights.min() > 0.01 and not held.has_fallen
    figures = exam.grade(trials, Recording(states[None], blank, blank, blank.bool())).figures
    assert figures["flight_seconds"] == pytest.approx(seconds)


def test_staying_down_costs_its_share_only_while_the_clip_is_in_the_air(robot, trot):
    kinematics, seconds = Kinematics(robot), np.arange(len(trot.root_pos)) / trot.fps
    still = kinematics.at_rest(kinematics.default_joint_pos.repeat(len(seconds), 1))
    root_pos = still.root_pos_w.numpy().astype(float)
    root_pos[:, 2] += np.maximum(0, 9.81 / 2 * (0.2**2 - (seconds - 0.6) ** 2))
    jump = replace(trot, root_pos=root_pos, root_quat_wxyz=still.root_quat_w.numpy(), joint_pos=still.joint_pos.numpy())

    def rewards_for_standing(weight):
        task = tiny_task(robot, [trim(jump, 0, 1.2)], reward__flight_weight=weight, **TRACK)
        rows = torch.arange(len(task._practice.states.packed) - 1)[:, None]
        standing = Posture(kinematics.at_rest(kinematics.default_joint_pos.repeat(len(rows), 1)), kinematics)
        memory = {"row": rows, "difference": torch.zeros(len(rows), len(task.condition_labels))}
        return task.outcome(task.draw_commands(len(rows)), rows.float(), standing, memory).reward

    kept = rewards_for_standing(0.5) / rewards_for_standing(0)
    assert float(kept.min()) == pytest.approx(0.5, abs=0.01)
    assert 0.2 <= 0.02 * int((kept < 0.9).sum()) <= 0.44


def test_episodes_start_more_often_before_failures_and_end_when_they_stray(robot, trot):
    failures = Practice([Piece(RobotState(torch.zeros(600, 37)), 0, 500, 599, 1.0)], 0.02, CPU)
    assert torch.histc(failures.draw_rows(5000).float(), 5, 0, 500).min() > 850
    for _ in range(50):
        failures.note(torch.tensor([399, 10]), torch.tensor([True, False]))
    shares = torch.histc(failures.draw_rows(5000).float(), 5, 0, 500) / 5000
    assert shares[3] > 0.4 and shares.min() > 0.05
    env = tiny_env(robot, [trot], **TRACK, env__episode_seconds=1e4)
    state = env.simulator.state()
    state.root_pos_w[0, 2] += 0.2
    env.simulator.set_state(torch.arange(8) == 0, state)
    assert (
        env.step(torch.zeros(8, 12)).terminated.tolist() == [True] + [False] * 7
        and env.task.tensors["failure_rates"].any()
    )


@pytest.mark.parametrize("more", [["--robust"], ["--track.reward", "adversarial"], ["--learner", "ppo"]])
def test_resuming_is_exact(track, tmp_path, no_export, more):
    assert track("whole", "--max-iterations", 5, *more)[0] == track("parts", "--max-iterations", 2, *more)[0] == 0
    assert track("parts", "--max-iterations", 5, "--resume", *more)[0] == 0
    assert checkpoint_hash(tmp_path / "whole") == checkpoint_hash(tmp_path / "parts")
    last = json.loads((tmp_path / "whole" / "metrics.jsonl").read_text().splitlines()[-1])
    assert ("amp/loss" in last) == ("adversarial" in more)


def test_it_is_fine_tuned_to_a_longer_clip_on_another_engine(track, trot, tmp_path, run, no_export):
    native.write(trim(trot, 0, 0.9), tmp_path / "longer.npz")
    assert track("first", "--max-iterations", 1)[0] == 0
    words = ["a1", "--init", tmp_path / "first", "--motions", tmp_path / "longer.npz", "--sim", "pybullet", *TINY_FLAGS]
    assert run("train", *words, "--max-iterations", 1, "--out", tmp_path / "second")[0] == 0
    assert json.loads((tmp_path / "second" / "eval.json").read_text())["clip_seconds"] == pytest.approx(0.9)


def test_many_clips_share_one_table_and_no_weight_belongs_to_any(robot, trot):
    clips = [trot, generate_gait(robot, "pace", seconds=1)]
    one, both = (
        tiny_learner(robot, given, **TRACK | {"mirror": True}, learner="model") for given in (clips[:1], clips)
    )
    shapes = [{name: x.shape for name, x in learner.policy.state_dict().items()} for learner in (one, both)]
    assert shapes[0] == shapes[1]
    table, rows = both.env.task.goal.table, sum(clip.steps + 1 for clip in both.env.task._references)
    assert len(table) == pytest.approx(2 * rows * (1 + 1 / 0.8 + 1 / 1.2), rel=0.01)
    assert both.controller().interface.goal.table is table
    last = torch.tensor([[one.env.task._references[0].steps]]).float()
    seen, later = both.env.task.goal(torch.zeros(1, 3), last)
    assert later == last and torch.equal(seen, one.env.task.goal(torch.zeros(1, 3), last)[0])


def test_no_episode_starts_in_the_blend_from_standing_to_the_floor(robot, trot):
    task = tiny_task(
        robot, [replace(trot, weight=1e-6), rolling_over(robot)], **TRACK, track__speeds=[], track__starts_lying=False
    )
    first, lying = task._references
    rows = task.draw_starts(500).memory["row"] - first.steps - 1
    assert lying.clip_rows.start <= rows.min() < lying.clip_rows.start + 5


def test_the_exam_has_a_row_for_each_clip_and_names_the_second(robot, trot):
    task = tiny_task(robot, [replace(trot, origin="a.npz"), replace(trot, origin="b.npz")], **TRACK)
    exam, played = task.exam(), task.steering().script.states.packed[1:].repeat(2, 1, 1)
    RobotState(played).root_pos_w[1, 60 + 99 :, 2] = 0.1
    blank = torch.zeros(played.shape[:2])
    figures = exam.grade(exam.trials(1), Recording(RobotState(played), blank, blank, blank.bool())).figures
    assert [(row["clip"], row["strays_at_seconds"]) for row in figures["clips"]] == [("a.npz", None), ("b.npz", 2)]
    assert figures["success_rate"] == 0.5 and figures["problems"][0].startswith("b.npz: The policy strays")


def test_a_tracker_is_given_a_clip_that_it_has_not_seen(g1_track_run, g1, finished_run, tmp_path, run):
    native.write(generate_gait(g1, "stand", seconds=0.4), new := tmp_path / "new.npz")
    before = {path: path.read_bytes() for path in g1_track_run.rglob("*") if path.is_file()}
    code, printed, _ = run("eval", g1_track_run, "--motions", new, "--json")
    assert code == 0 and [row["clip"] for row in json.loads(printed)["clips"]] == ["new.npz"]
    assert run("export", g1_track_run, "--motions", new, "--out", tmp_path / "new.onnx")[0] == 0
    assert PolicyRunner(tmp_path / "new.onnx").metadata["clip_seconds"] == pytest.approx(0.4)
    assert before == {path: path.read_bytes() for path in g1_track_run.rglob("*") if path.is_file()}
    for cause, words in {
        "--out": [g1_track_run, "--motions", new],
        "one clip": [g1_track_run, "--motions", new, new, "--out", tmp_path / "two.onnx"],
        "Add --motions": [g1_track_run, "--fps", 30],
        "only a tracker": [finished_run, "--motions", new, "--out", tmp_path / "two.onnx"],
        "by the time": [REPOSITORY / "tests/stored/run_2_tracking", "--motions", new, "--out", tmp_path / "two.onnx"],
    }.items():
        code, _, said = run("export", *words)
        assert code == 2 and cause in said and not (tmp_path / "two.onnx").exists()


def test_the_clip_is_shown_beside_the_robot(g1_track_run, tmp_path, run, monkeypatch):
    ghosts = []
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setattr(viewer, "robot_shapes", lambda robot: [])
    monkeypatch.setattr(viewer.Stage, "show", lambda stage, pose, ghost, **_: ghosts.append(ghost))
    monkeypatch.setattr(viewer, "play", lambda stage, panels, _: [panels[0].advance() for _ in range(30)])
    assert run("play", g1_track_run)[0] == 0
    clip = np.load(next((g1_track_run / "clips").glob("*.npz")))["joint_pos"]
    assert np.allclose(ghosts[-1][7:], clip[0], atol=1e-4)  # 30 frames are the lead-in
    assert run("report", g1_track_run, "--no-video", "--out", tmp_path / "report.html")[0] == 0
    assert "Errors along the clip" in (tmp_path / "report.html").read_text()


def test_what_cannot_be_performed_is_said_first(robot, trot, track):
    joint_pos = trot.joint_pos.copy()
    joint_pos[:, 0] += 1.2 * np.exp(-np.square((np.arange(len(joint_pos)) / trot.fps - 2) / 0.04))
    too_far, too_fast = tiny_task(robot, [replace(trot, joint_pos=joint_pos)], **TRACK).advice()
    assert "more range" in too_far and "FR_hip_joint" in too_far and "2.0 s" in too_far and "more speed" in too_fast
    assert not tiny_task(robot, [trot], **TRACK).advice()
    for more, cause in (
        (["--motions", "synthetic:stand", "--track.sees_time"], "one clip"),
        (["--get-up"], "task velocity"),
    ):
        code, _, said = track("refused", *more)
        assert code == 2 and cause in said


def test_a_velocity_run_on_a_clip_with_no_stride_points_here(robot):
    assert "--task track" in " ".join(tiny_task(robot, [generate_gait(robot, "stand")], policy__clock=False).advice())
