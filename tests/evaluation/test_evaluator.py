from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.evaluation import rollout
from legged_amp.evaluation.evaluator import exam_engine
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.state import RobotState
from legged_amp.tasks.velocity import measures
from legged_amp.tasks.velocity.trials import course, steady_commands
from tests.support import tiny_evaluator, tiny_experiment

pytestmark = pytest.mark.usefixtures("whole_exam")


class Holds:
    state_size = 1

    def __init__(self, targets):
        self.targets, self.seen = targets, []

    def __call__(self, ang_vel, gravity, command, joint_pos, joint_vel, state):
        self.seen.append((ang_vel, joint_pos, joint_vel, state))
        return self.targets.expand_as(joint_pos), state + 1


class Plays:
    """An engine in which a clip simply happens, a physics step at a time."""

    def __init__(self, clip, options):
        self.frames, self.options = clip.states().packed.float(), options
        self.rate, self.steps = clip.fps * options.control_dt, 0

    def state(self):
        return RobotState(self.frames[round(self.steps * self.rate)].expand(self.options.num_envs, -1))

    def step(self, targets):
        self.steps += 1

    def set_state(self, mask, state): ...

    def close(self): ...


def evaluate(robot, clips, controller, **overrides):
    return tiny_evaluator(robot, clips, **overrides).evaluate(controller, 1).figures


def test_a_motionless_policy_fails_every_command_but_zero(robot, kinematics, trot):
    controller = Holds(kinematics.default_joint_pos)
    figures = evaluate(robot, [trot], controller, eval__commands=None)
    zero, *moving = figures["per_command"]
    assert (zero["success_rate"], zero["stepping"], figures["fall_rate"]) == (1, False, 0)
    assert [row["success_rate"] for row in moving] == [0] * 11
    assert [row["speed_error"] for row in moving[:4]] == pytest.approx([0.4, 0.8, 1.2, 1.6], abs=0.005)
    assert [problem.split(" at")[0] for problem in figures["problems"]] == [
        "The policy stands still",
        "The policy does not settle on the new command,",
    ]
    assert [row["name"] for row in figures["course"] if row["success_rate"]] == ["stop", "stop turning"]
    assert {name for name, passed in figures["criteria"].items() if not passed} == {"steady", "course", "lift"}
    assert (len(controller.seen), figures["physics_dt"]) == (400, 0.02 / 6)
    ang_vel, joint_pos, joint_vel, state = controller.seen[0]
    assert not (ang_vel.any() or joint_vel.any() or state.any() or (joint_pos - kinematics.default_joint_pos).any())


@pytest.mark.parametrize("targets", [[0, 1.3, -2.7], [torch.nan] * 3])
def test_collapsing_or_blowing_up_is_a_fall(robot, trot, targets):
    figures = evaluate(robot, [trot], Holds(torch.tensor(targets).repeat(4)))
    assert (figures["fall_rate"], figures["success_rate"]) == (1, 0)
    assert "falls at (0, 0, 0), (0.8, 0, 0)" in figures["problems"][0]
    gait = ("cadence_hz", "phase_cosine", "foot_lift_m", "landings_per_stride", "cost_of_transport")
    assert [row[key] for row in figures["per_command"] for key in gait] == [None] * 10


def test_legs_that_pass_through_each_other_fail_the_exam(robot, kinematics, trot, monkeypatch):
    stand = generate_gait(robot, "stand", seconds=8.1)
    crossed = replace(stand, joint_pos=stand.joint_pos + np.array([0.5, 0, 0, -0.5, 0, 0] + [0] * 6))
    verdicts = []
    for played in (stand, crossed):
        monkeypatch.setattr(rollout, "make_simulator", lambda _, __, options, clip=played: Plays(clip, options))
        verdicts.append(evaluate(robot, [trot], Holds(kinematics.default_joint_pos), eval__commands=[[0, 0, 0]]))
    assert [figures["criteria"]["limbs"] for figures in verdicts] == [True, False]
    problem = verdicts[1]["problems"][-1]
    assert "Limbs pass through each other: F" in problem and "`retarget` mends" in problem


@pytest.mark.parametrize("sim", ["warp", "isaacgym"])
def test_the_exam_is_sat_where_limbs_collide(sim, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert exam_engine(tiny_experiment(sim=sim).engine).name == "mujoco"


def test_the_exam_asks_for_no_more_lift_than_the_clips_show(robot, kinematics):
    asked = [
        evaluate(robot, [generate_gait(robot, "trot", (0.8, 0, 0), lift=lift)], Holds(kinematics.default_joint_pos))
        for lift in (0.05, 0.23)
    ]
    low, usual = (figures["limits"]["foot_lift_m"] for figures in asked)
    assert 0.01 < low < 0.05 * kinematics.standing_height < usual


def test_the_measures_of_a_known_motion(robot, kinematics, monkeypatch):
    played = generate_gait(robot, "pace", (0.9, 0, 0.1), seconds=8.1, cadence_hz=2.5)
    monkeypatch.setattr(rollout, "make_simulator", lambda engine, robot, options: Plays(played, options))
    clips = [generate_gait(robot, "pace", (0.8, 0, 0), cadence_hz=2), generate_gait(robot, "trot", (1.5, 0, 0))]
    figures = evaluate(robot, clips, Holds(kinematics.default_joint_pos), eval__commands=[[0.8, 0, 0], [1.5, 0, 0]])
    near, far = figures["per_command"]
    expected = {"success_rate": 1, "speed_error": 0.1, "yaw_rate_error": 0.1, "cadence_hz": 2.5, "cadence_ratio": 1.25}
    assert {key: near[key] for key in expected} == pytest.approx(expected, abs=0.01)
    assert (near["phase_cosine"], far["phase_cosine"]) == pytest.approx((1, -1), abs=0.01)
    assert near["foot_slip"] < 1e-3
    assert near["foot_lift_m"] == pytest.approx(0.23 * 0.2987, abs=0.002)
    assert near["landings_per_stride"] == pytest.approx(1, abs=0.07)
    assert figures["problems"][0].startswith(
        "The policy ignores the command at (1.5, 0, 0) with a speed error of 0.60 m/s."
    )

    measured = played.states()[200:800]
    torque = (60 * (kinematics.default_joint_pos - measured.joint_pos) - 1.5 * measured.joint_vel).clamp(-33.5, 33.5)
    power = (torque * measured.joint_vel).clamp(min=0).sum(1).mean()
    assert near["cost_of_transport"] == pytest.approx(float(power) / (13.741 * 9.81 * 0.9), rel=0.02)


def test_pose_error_is_the_rms_distance_to_the_nearest_frame(robot, kinematics):
    reference = ReferenceGaits([generate_gait(robot, "stand")], kinematics, None)
    joint_pos = kinematics.default_joint_pos.repeat(2, 1)
    joint_pos[0, :3] += 0.4
    assert reference.pose_error(joint_pos) == pytest.approx((0.2 + 0) / 2, abs=1e-3)
    assert reference.nearest_gait(torch.ones(3)) is None


@pytest.mark.parametrize(
    ("forward", "speeds"),
    [([0, 1.8], [0.4, 0.8, 1.2, 1.6, 1.8]), ([0.6, 0.9], [0.6, 0.75, 0.9]), ([-0.5, 0.5], [-0.5, -0.4, 0.4, 0.5])],
)
def test_commands_reach_the_ends_of_the_trained_ranges(forward, speeds):
    commands = steady_commands(CommandSettings(forward=forward, sideways=(0, 0), yaw_rate=(-0.1, 0.1)))
    assert commands == [(speed, 0, 0) for speed in (0, *speeds)]


def test_turns_are_tried_going_each_way_that_is_trained():
    commands = steady_commands(CommandSettings(forward=(-0.6, 2.2)))
    assert {(0, 0, 1), (0, 0, -1), (0.8, 0, 1), (0.8, 0, -1), (-0.4, 0, 1), (-0.4, 0, -1), (0, 0.3, 0)} <= set(commands)


@pytest.mark.parametrize(
    ("ranges", "names"),
    [
        ({}, "stop, slow, spin, swerve, stop turning, reverse sideways"),
        ({"forward": (0.6, 0.9), "sideways": (0, 0)}, "stop"),
        (
            {"forward": (-0.5, 1), "sideways": (0, 0), "yaw_rate": (0, 0), "stand_share": 0},
            "slow, reverse, reverse forward",
        ),
    ],
)
def test_the_course_holds_only_what_was_trained(ranges, names):
    assert ", ".join(manoeuvre.name for manoeuvre in course(CommandSettings(**ranges), None)) == names


@pytest.mark.parametrize(("hz", "expected"), [(9, 0), (11, 0.03), (20, 0.03)])
def test_jitter_is_the_rms_above_ten_hertz(hz, expected):
    times = 0.02 * torch.arange(300)[:, None]
    targets = (
        1 + 0.5 * torch.sin(2 * torch.pi * 2 * times) + 0.06 * torch.sin(2 * torch.pi * hz * times) * torch.eye(2)[0]
    )
    assert measures.jitter(targets, 0.02) == pytest.approx(expected, abs=1e-4)


def test_the_worst_foot_sets_lift_and_landings():
    swing = torch.sin(2 * torch.pi * torch.arange(300) / 25 + 0.1)
    soles = torch.stack([0.08 * swing.clamp(min=0), 0.02 * swing.abs()], 1)
    assert (measures.lift(soles), measures.landings_per_stride(soles, 12)) == pytest.approx((0.02, 2), abs=1e-3)
    assert [measures.length_scale(height) for height in (0.125, 0.3, 0.7)] == [0.5, 1, 2]
