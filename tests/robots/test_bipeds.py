"""Synthetic gaits for two legs, and the humanoids' presets."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from legged_amp import load_clip
from legged_amp.configs.loading import load_experiment, read_layers
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.gait import measure_gait
from legged_amp.motion_data.formats import gmr, native, unitree_csv
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.roles import find_roles
from legged_amp.tasks.velocity.commands import CommandSampler
from legged_amp.tasks.velocity.rewards import tracking
from tests.support import FEW_CLIPS, TINY_FLAGS, read_path, task_of, tiny_task, with_recipes


@pytest.mark.parametrize(
    ("forward", "leftward", "turn"), np.random.default_rng(0).uniform((-0.6, -0.4, -1), (2.2, 0.4, 1), (10, 3)).tolist()
)
def test_a_synthetic_biped_goes_as_asked_on_planted_feet_that_never_cross(g1, forward, leftward, turn):
    clip, kinematics = generate_gait(g1, "walk-run", (forward, leftward, turn), 3), Kinematics(g1)
    checks = ClipChecks(clip, kinematics)
    assert not checks.findings() and checks.skate < 0.01 and clip.origin.startswith("synthetic")
    assert checks.posture.twist_b.mean(0).tolist() == pytest.approx([forward, leftward, turn], abs=0.04)
    assert checks.posture.feet_b[..., 1].diff(dim=1).max() < -0.05
    assert (
        (checks.soles > 0.01).all(1).mean() > 0.1
        if forward > 1.7
        else forward > 1.5 or (checks.soles.min(1) < 0.002).all()
    )


def test_each_arm_swings_against_its_leg(g1):
    roles, frames = find_roles(g1), Frames.of(g1, generate_gait(g1, "walk", (1, 0, 0)).joint_pos)
    for side in ("left", "right"):
        hand, ankle = (frames.link_origin(roles[f"{side}_{part}"])[:, 0] for part in ("hand", "ankle"))
        assert np.corrcoef(hand, ankle)[0, 1] < -0.9 and np.ptp(hand) > 0.15


@pytest.mark.parametrize(("twist", "is_steady"), [((0, 0.3, 0), False), ((0.4, 0, 0), True)])
def test_a_side_step_between_rests_is_no_steady_gait(g1, twist, is_steady):
    clip, kinematics = generate_gait(g1, "walk", twist), Kinematics(g1)
    gait = measure_gait(clip.posture(kinematics).state, clip.fps, kinematics)
    resting = np.arange(len(gait.contacts))[:, None] > len(gait.contacts) / 3
    assert gait.is_steady and replace(gait, contacts=gait.contacts | resting).is_steady == is_steady


def test_feet_that_bob_together_on_the_spot_are_no_steps_unless_they_hop(g1):
    clip, kinematics = generate_gait(g1, "stand", seconds=3), Kinematics(g1)
    bobbing = np.outer(np.sin(np.linspace(0, 6 * np.pi, len(clip.root_pos))).clip(min=0), [0, 0, 1])
    for height, is_steady in ((0.03, False), (0.12, True)):
        states = replace(clip, root_pos=clip.root_pos + height * bobbing).posture(kinematics).state
        assert measure_gait(states, clip.fps, kinematics).is_steady == is_steady


def test_a_biped_on_point_feet_trains_from_its_spec_and_steps_on_the_spot(tmp_path, run, no_export):
    shutil.copy(Path(__file__).parent / "models" / "no_ankles.xml", tmp_path)
    code, printed, _ = run("robots", "add", tmp_path / "no_ankles.xml", "--out", spec := tmp_path / "points.yaml")
    assert code == 0 and f"train {spec}" in printed
    assert run("train", spec, "--out", tmp_path / "run", "--max-iterations", 1, *TINY_FLAGS, *FEW_CLIPS)[0] == 0
    assert "keeps stepping" not in " ".join(json.loads((tmp_path / "run" / "eval.json").read_text())["problems"])
    robot = load_robot(str(spec))
    task = task_of(with_recipes(read_layers(str(spec))), robot, [generate_gait(robot, "walk", seconds=3)])
    assert task.goal(torch.zeros(1, 3), torch.zeros(1, task.goal.state_size))[1][0, 0] > 0


@pytest.mark.parametrize("write", [unitree_csv.write, gmr.write, lambda clip, robot: native.pack(clip)])
def test_a_clip_of_29_joints_loads_for_23_and_the_dropped_ones_are_named(g1, g1_walk, tmp_path, run, write):
    small, bent = load_robot("g1-23dof"), replace(g1_walk, joint_pos=g1_walk.joint_pos + 0.01)
    assert len(small.joints) == 23 and small.mass == pytest.approx(g1.mass)
    (tmp_path / "walk.dat").write_bytes(write(bent, g1))
    code, _, said = run(
        "motions", "convert", tmp_path / "walk.dat", "--robot", "g1-23dof", "--out", tmp_path / "out.npz"
    )
    assert code == 0 and all(name in said for name in {*g1.joint_names} - {*small.joint_names})
    kept = [g1.joint_names.index(name) for name in small.joint_names]
    assert np.allclose(load_clip(tmp_path / "out.npz").joint_pos, bent.joint_pos[:, kept], atol=1e-5)


def test_asaps_23_joints_are_not_taken_for_unitrees(g1, corpus):
    path, small = next((corpus / "motions" / "joblib_pkl" / "asap").glob("*.pkl")), load_robot("g1-23dof")
    whole, read = read_path(path, g1), read_path(path, small)
    assert np.array_equal(
        read.joint_pos, whole.joint_pos[:, [g1.joint_names.index(name) for name in small.joint_names]]
    )


@pytest.mark.parametrize("model", ["booster_t1/T1_serial.urdf", "tienkung/tienkung.xml", "tron1_pointfoot/robot.xml"])
def test_real_bipeds_are_added_with_their_arms_down_and_can_walk(corpus, tmp_path, run, model):
    assert run("robots", "add", corpus / "robots" / model, "--out", tmp_path / "biped.yaml")[0] == 0
    robot = load_robot(str(tmp_path / "biped.yaml"))
    roles, pose = find_roles(robot), Frames.at_default(robot)
    for side in ("left", "right") if "left_elbow" in roles else ():
        _, out, up = (pose.link_origin(roles[f"{side}_elbow"]) - pose.link_origin(roles[f"{side}_shoulder"]))[0]
        assert -up > 2 * abs(out)
    assert ClipChecks(generate_gait(robot, "walk-run", (1, 0.2, 1)), Kinematics(robot)).skate < 0.02


def test_the_h1_is_downloaded_and_stands(corpus, run, monkeypatch):
    code, _, said = run("robots", "check", "h1")
    assert code == 2 and "motions download h1" in said
    monkeypatch.setenv("LEGGED_AMP_MIRROR", str(corpus))
    assert run("robots", "check", "h1")[0] == 0 and load_robot("h1").model_file == "download://h1/h1.urdf"


def test_a_missed_turn_costs_however_far_off_it_is(g1):
    settings, command = load_experiment("g1", {"reward.progress": False}).reward, torch.tensor([0.8, 0, 1])
    straight, drifting_round = tracking(command, torch.tensor([[0.8, 0, 0], [0.8, -0.1, 0.3]]), settings)
    assert drifting_round > 1.5 * straight
    peaked = settings.model_copy(update={"miss_weight": 0})
    assert torch.equal(*(tracking(command * torch.tensor([1, 1, 0]), command, s) for s in (settings, peaked)))


def test_a_turning_command_gets_a_light_clip_that_turns_over_a_heavy_one_that_does_not(g1):
    torch.manual_seed(0)
    straight, turning = (generate_gait(g1, "walk", twist) for twist in ((0.8, 0, 0), (1.15, 0, 1)))
    shares = []
    for matching in ({}, {"commands__match_among": 192, "commands__match_turning": 0.8}):
        task = tiny_task(g1, [straight, replace(turning, weight=0.05)], commands__stand_share=0, **matching)
        starts = task.draw_starts(6000)
        asked = (starts.command - torch.tensor([0.8, 0, 0.9])).abs().amax(1) < 0.2
        moving = starts.state.lin_vel_w.norm(dim=1) > 0.3
        shares.append((starts.history.twist_b.mean(1)[asked & moving, 2] > 0.5).float().mean())
    assert shares[0] < 0.5 and shares[1] > 0.9


@pytest.mark.parametrize("share", [0, 0.3])
def test_commands_are_drawn_at_the_ends_of_their_range_as_often_as_asked(share):
    torch.manual_seed(0)
    settings = load_experiment("g1", {"commands.limit_share": share}).commands
    forward = CommandSampler(settings, torch.device("cpu")).moving(9000)[:, 0]
    ends = [(forward[forward != 0] == end).float().mean() for end in settings.forward]
    assert ends == pytest.approx([share / 2] * 2, abs=0.015)


@pytest.mark.parametrize(("forward", "turn"), [(1.2, 1), (1.2, -1), (-0.6, 1)])
def test_a_synthetic_biped_leans_into_its_turn_as_far_as_it_must(g1, forward, turn):
    posture = generate_gait(g1, "walk", (forward, 0, turn), 8).posture(Kinematics(g1))
    assert posture.gravity_b[:, 1].mean() == pytest.approx(forward * turn / 9.81, abs=0.005)
    assert posture.feet_b[..., 1].mean().abs() < 0.04
