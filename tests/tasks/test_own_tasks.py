"""A user's own task, through the public classes."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import legged_amp as la
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.learning.networks import Controller
from legged_amp.viewing.staging import take_of_policy
from tests.support import FEW_CLIPS, REPOSITORY, TINY_FLAGS, tiny_env, tiny_experiment, tiny_learner, tiny_task

EXAMPLES = REPOSITORY / "examples"


class Away(la.Task):
    """Starts a metre along X and facing Y, and is told how far it has to go."""

    commands = {"x": (2.0, 3.0)}
    exam_seconds = 1

    def reset(self, robots):
        robots.state["steps"] = torch.zeros(len(robots.height), dtype=torch.long)
        robots.state["began at"] = robots.position + torch.tensor([1.0, 0])
        return {"position": robots.state["began at"], "heading": 0 * robots.heading + torch.pi / 2}

    def update(self, robots):
        robots.state["steps"] = robots.state["steps"] + 1

    def steer(self, robots):
        return {"x": robots.commands["x"] - robots.position[:, 0]}

    def observe(self, sensors):
        return 10 * sensors.command

    def reward(self, robots):
        return robots.state["steps"] / 10

    def terminate(self, robots):
        return robots.state["steps"] > 60

    def success(self, robots):
        return (robots.state["steps"] > 25) & ((robots.position - robots.state["began at"]).norm(dim=1) < 0.1)


class Taller(la.VelocityTask):
    commands, mirror_signs, exam_seconds = {"height": (0.2, 0.3), "lean": (-1, 1)}, {"height": 1, "lean": -1}, 1

    def reward(self, robots):
        return super().reward(robots) + robots.commands["height"] + 0 * robots.commands["forward"]

    def success(self, robots):
        return robots.height > 0


la.register_task("away", Away)
la.register_task("taller", Taller)


def test_episodes_begin_as_reset_says_and_keep_their_state(robot, trot):
    env = tiny_env(robot, [trot], task="away", mirror=False, env__episode_seconds=1e6)
    state, seen = env.simulator.state(), env.task.interface.groups.split(env.actor_obs.clone())
    assert state.root_pos_w[:, :2].tolist() == [[1, 0]] * 8 and state.root_quat_w[:, 3].min() > 0.7
    assert torch.allclose(seen["goal"], env.command - 1) and torch.allclose(seen["own"], 10 * seen["goal"])
    steps = [env.step(torch.zeros(8, 12)) for _ in range(62)]
    assert [float(steps[index].task_reward.mean()) for index in (0, 9, 61)] == pytest.approx([0.1, 1, 0.1])
    assert [index for index, step in enumerate(steps) if step.terminated.any()] == [60]


def test_the_exam_resets_steers_and_updates_as_training_does_and_reports_style(robot, trot):
    task, told = tiny_task(robot, [trot], task="away", mirror=False), []

    class Stands(torch.nn.Module):
        def forward(self, observation):
            told.append(observation[:, 0])
            return torch.zeros(len(observation), 12)

    figures = Evaluator(task, tiny_experiment().engine).evaluate(Controller(task.interface, Stands()), 1).figures
    asked = [row["commands"]["x"] for row in figures["own_commands"]]
    assert figures["passed"] and told[0].tolist() == pytest.approx(np.array(asked) - 1, abs=1e-5)
    assert figures["task_reward"] == pytest.approx(2.55) and 0.03 < figures["pose_error_rad"] < 0.3
    assert "from their nearest pose" in task.summary.verdict(figures)[1]


def test_a_video_of_commands_that_are_no_velocity_shows_the_velocity_and_no_ghost(robot, trot):
    task, stands = tiny_task(robot, [trot], task="away", mirror=False), torch.nn.Module()
    stands.forward = lambda observation: torch.zeros(len(observation), 12)
    take = take_of_policy(Controller(task.interface, stands), task, tiny_experiment().engine, 0.2, [(2.5,)])
    command, measured = take.captions[-1]
    assert take.ghost is None and command == "command\tx 2.50" and measured.startswith("measured\tforward")


def test_an_extension_keeps_the_velocity_tasks_reward_clock_cloning_and_styles(robot, trot, kinematics):
    clips, styles = [replace(trot, label=name) for name in "ab"], ["a=synthetic:trot", "b=synthetic:pace"]
    learner, plain = (tiny_learner(robot, clips, task=name, motions=styles) for name in ("taller", "velocity"))
    task, starts = learner.env.task, learner.env.task.draw_starts(8)
    assert starts.command.shape == (8, 7) and starts.command[:, 5:].sum(1).tolist() == [1] * 8
    goal = task.interface.goal(starts.command, starts.goal_state)[0]
    posture, narrow = starts.history.of(starts.state.packed), starts.command[:, [0, 1, 2, 5, 6]]
    rewards = task.outcome(starts.command, goal, posture, starts.memory).reward
    expected = plain.env.task.outcome(narrow, goal[:, :-2], posture, starts.memory).reward + starts.command[:, 3]
    assert torch.allclose(rewards, expected) and task.goal.clock.table.any() and learner.cloning
    assert task.interface.goal.reflection(task.symmetry).sign[-2:].tolist() == [1, -1]
    assert task.steering().command([0.5], "b") == (0.5, 0, 0, 0.25, 0, 0, 1)
    assert np.isfinite(learner.iterate(0)["reward/total"])


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"exam": lambda self: None}, "defines 'exam', which the trainer uses"),
        ({"commands": {"x": (1, 0)}}, "the command 'x' is"),
        ({"mirror_signs": {"y": 1}}, "Give 1 values"),
        ({"success": la.Task.success}, "no method success"),
        ({"reset": lambda self, robots: {"heigth": robots.height}}, "Did you mean 'height'"),
        ({"update": lambda self, robots: robots.state.update(new=robots.height)}, "Give it a first value in reset"),
        ({"reward": lambda self, robots: robots.position}, r"reward returned \(8, 2\)"),
        ({"steer": lambda self, robots: {"z": robots.height}}, "'z', which is no command"),
    ],
)
def test_a_mistake_in_a_task_is_named(robot, trot, members, message):
    with pytest.raises(la.LeggedAmpError, match=message):
        la.register_task("wrong", type("Wrong", (Away,), members))
        tiny_env(robot, [trot], task="wrong", mirror=False).step(torch.zeros(8, 12))


def test_a_feature_is_the_same_function_of_clips_and_simulation(robot, trot, g1, g1_walk):
    la.register_feature("reach", lambda robots: robots.foot_positions.norm(dim=2))
    env = tiny_env(robot, [trot], amp__features=["reach", "feet"], amp__conditioned=False)
    for windows in (env.task.sample_expert_windows(5), env.step(torch.zeros(8, 12)).window):
        assert torch.allclose(windows[..., :4], windows[..., 4:].unflatten(-1, (4, 3)).norm(dim=-1))
    motion = tiny_task(g1, [g1_walk], amp__features=["hands"], amp__key_bodies=["left_knee_link"]).motion
    hands, knee = motion.sample_windows(64).split([6, 3], -1)
    assert motion.features.labels[::3] == ["hands left_hand x", "hands right_hand x", "bodies left_knee_link x"]
    assert hands[..., 1].min() > 0.1 > -0.1 > hands[..., 4].max() and hands[..., 0].std() > 0.01 > knee[..., 2].max()
    with pytest.raises(la.LeggedAmpError, match=r"amp\.features"):
        la.make_env("a1", amp={"features": ["toes"]})
    with pytest.raises(la.LeggedAmpError, match="no link or role 'left_hand'"):
        _ = tiny_task(robot, [trot], amp__features=["hands"]).window_labels


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("body_height", ["go2", "--task", "body-height", "--init", "pretrained:go2", "--amp.features", "footprints"]),
        ("walk_to_a_point", ["g1", "--task", "walk-to"]),
    ],
)
def test_an_example_task_trains_exports_and_plays(tmp_path, run, name, words):
    plugin, out = EXAMPLES / f"{name}.py", tmp_path / "run"
    brief = ["--max-iterations", 1, "--env.num_envs", 16, "--eval.episodes", 1, "--eval.commands", "[[0.4, 0, 0]]"]
    code, printed, said = run("train", *words, *brief, "--warm_start.steps", 0, "--plugin", plugin, "--out", out)
    assert code == 0 and f"--plugin {plugin}" in printed.splitlines()[-1], said
    policy, figures = la.PolicyRunner(out / "policy.onnx"), json.loads((out / "eval.json").read_text())
    assert figures["fall_rate"] == 0 and figures["pose_error_rad"] < 0.15
    assert policy.metadata["command_names"][-1] in ("height", "facing")
    assert run("play", out, "--plugin", plugin, "--video", tmp_path / "a.gif", "--seconds", 0.2)[0] == 0


@pytest.mark.system
@pytest.mark.parametrize("name", ["blind_student", "recurrent_policy"])
def test_an_example_runs_under_a_stock_runner(tmp_path, monkeypatch, name):
    from rsl_rl.runners import OnPolicyRunner

    learn, make_env = OnPolicyRunner.learn, la.make_env
    brief = {"env": {"num_envs": 16}, "eval": {"episodes": 1, "commands": [[0.4, 0, 0]], "physics_dt": 0.004}}
    monkeypatch.setattr(OnPolicyRunner, "learn", lambda runner, *_: learn(runner, 2))
    monkeypatch.setattr(la, "make_env", lambda *given, **own: make_env(*given, **own | brief), raising=False)
    monkeypatch.chdir(tmp_path)
    left = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    policy, model = la.PolicyRunner(next(tmp_path.glob("runs/*/policy.onnx"))), left["runner"].get_inference_policy()
    assert "height_points" not in policy.metadata
    interface, readings = left["env"]._env.task.interface.blind(), torch.zeros(1, 12) + 0.3
    goal_state, past, action = (
        torch.zeros(1, interface.goal.state_size),
        torch.zeros(1, interface.groups.widths["past"]),
        0 * readings,
    )
    model.reset()
    for _ in range(3):  # so that the memory counts
        sensed = (torch.zeros(1, 3), torch.tensor([[0.0, 0, -1]]), torch.ones(1, 3), readings, readings)
        goal, goal_state = interface.goal(sensed[2], goal_state)
        seen = interface.observe(sensed[2], goal, interface.sense(*sensed[:2], *sensed[3:], action), past)
        action, past = model({"policy": seen}).detach(), interface.next_past(seen)
        assert policy.step(*sensed) == pytest.approx(interface.joint_targets(action, seen).numpy(), abs=1e-4)


def test_the_examples_are_short():
    names = ("body_height", "walk_to_a_point", "blind_student", "recurrent_policy")
    assert max(len((EXAMPLES / f"{name}.py").read_text().splitlines()) for name in names) <= 50


def test_torchscript_gives_the_targets_of_the_onnx_file(tmp_path, run):
    assert run("export", "pretrained:go2", "--target", "torchscript", "--out", tmp_path / "a.pt")[0] == 0
    extra, policy = {"legged_amp.json": ""}, la.load_run("pretrained:go2").policy()
    module = torch.jit.load(tmp_path / "a.pt", _extra_files=extra)
    facts = json.loads(extra["legged_amp.json"])
    *readings, state = (0.1 * torch.ones(3, width) for width in facts["inputs"].values())
    state = module(*readings, 0 * state)[1]
    assert [policy.step(*readings), policy.step(*readings)][1] == pytest.approx(module(*readings, state)[0], abs=1e-4)
    assert facts["kp"] == policy.metadata["kp"] and str(REPOSITORY).encode() not in (tmp_path / "a.pt").read_bytes()


def test_a_clip_with_no_gait_is_refused_as_a_style(tmp_path, run):
    words = ["--motions", "a=synthetic:trot", "still=synthetic:stand", *TINY_FLAGS, *FEW_CLIPS, "--max-iterations", 1]
    code, _, said = run("train", "a1", *words, "--out", tmp_path / "run")
    assert code == 2 and "cannot be the style 'still'" in said and "--task track" in said


def test_the_observation_term_needs_nothing_but_torch():
    """Isaac Lab imports it before Kit starts, when SciPy would crash that."""
    program = "import sys, torch; old = set(sys.modules); from legged_amp import amp_observation; "
    program += "print({name.partition('.')[0] for name in set(sys.modules) - old})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "{'legged_amp'}"
