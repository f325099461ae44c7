"""A biped's strides, their steering to any command, the goal that shows them, and the exam of posture."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp import LeggedAmpError, rotations
from legged_amp.configs.experiment import GaitSettings
from legged_amp.configs.loading import read_layers
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.strides import SAMPLES, find_strides, sphere_places
from legged_amp.motion_data.editing import trim
from legged_amp.motion_data.steering import steer
from legged_amp.motion_data.stepping import excess_height, reach, travel
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import knees
from legged_amp.tasks.exam import Recording
from legged_amp.tasks.tracking_errors import TrackingErrors, tracked
from legged_amp.tasks.velocity.reference_gait.playing import played
from legged_amp.tasks.velocity.reference_gait.task import GaitTask
from tests.support import tiny_experiment, tiny_learner, tiny_task, with_recipes

RANGES = {"gait__reference": True, "commands__forward": [-0.6, 2.2], "commands__sideways": [-0.4, 0.4]}


@pytest.fixture(scope="module")
def doubles(g1):
    return Kinematics(g1, dtype=torch.float64)


@pytest.fixture(scope="module")
def clips(g1):
    return [generate_gait(g1, "walk", (0.9, 0, 0), 4), generate_gait(g1, "run", (2.4, 0, 0), 3)]


@pytest.fixture(scope="module")
def strides(g1, clips, doubles):
    return find_strides(clips, doubles, Mirror(g1))


@pytest.fixture(scope="module")
def task(g1, clips):
    return tiny_task(g1, clips, **RANGES, eval__commands=[[0.9, 0, 0]])


def with_arms_up(g1, clip, **changes):
    raised = np.array([-1.0 * ("shoulder_pitch" in name) for name in g1.joint_names])
    return replace(clip, joint_pos=clip.joint_pos + raised, **changes)


@pytest.mark.parametrize("twist", [(0.9, 0, 0), (-0.5, 0, 0.6), (0, 0.3, 0), (0, 0, 0), (1.8, 0, -0.5)])
def test_strides_are_found_whichever_way_they_go(g1, doubles, twist):
    found = find_strides([generate_gait(g1, "walk-run", twist, 4, cadence_hz=1.3)], doubles, None)
    assert len(found) >= 6 and {stride.foot for stride in found} == {0, 1}
    for stride in found:
        assert stride.cadence_hz == pytest.approx(1.3, abs=0.03)
        assert stride.twist.tolist() == pytest.approx(twist, abs=0.03)
        assert Posture(stride.states, doubles).sole_heights[0].argmax() == stride.foot


def test_one_cycle_of_an_animation_has_strides_and_standing_has_none(g1, doubles):
    cycle = trim(generate_gait(g1, "walk", (0.9, 0, 0), 3, cadence_hz=1), 0, 1)
    assert find_strides([cycle], doubles, None)[0].twist.tolist() == pytest.approx([0.9, 0, 0], abs=0.03)
    assert not find_strides([generate_gait(g1, "stand"), replace(cycle, weight=0)], doubles, None)


@pytest.mark.parametrize("strides_long", [0.97, 1, 1.15, 1.3])
@pytest.mark.parametrize("twist", [(0.9, 0, 0), (0.6, 0, 0.7)])
def test_a_cycle_whose_ends_do_not_match_has_strides_with_no_jump(g1, doubles, twist, strides_long):
    cycle = trim(generate_gait(g1, "walk", twist, 3, cadence_hz=1), 0.1, 0.1 + strides_long)
    drift = np.linspace(0, 1, len(cycle.root_pos))[:, None] * [0.02 + 0.4 * ("elbow" in n) for n in g1.joint_names]
    found = find_strides([replace(cycle, joint_pos=cycle.joint_pos + drift)], doubles, None)
    assert {stride.foot for stride in found} == {0, 1}
    for stride in found:
        assert stride.twist.tolist() == pytest.approx(twist, abs=0.06) and stride.steadiness > 0.9
        assert stride.cadence_hz == pytest.approx(1, abs=0.06)
        assert stride.states.joint_pos[:, g1.joint_names.index("left_elbow_joint")].diff().abs().max() < 0.1


def test_half_a_stride_is_no_cycle(g1, doubles):
    walk = generate_gait(g1, "walk", (0.9, 0, 0), 3, cadence_hz=1)
    assert not find_strides([trim(walk, start, start + 0.55) for start in (0, 0.15, 0.3, 0.45)], doubles, None)


@pytest.mark.parametrize("twist", np.random.default_rng(0).uniform((-0.6, -0.4, -1), (2.2, 0.4, 1), (8, 3)).tolist())
def test_a_steered_gait_goes_as_asked_on_feet_that_lift_stay_planted_and_never_cross(strides, doubles, twist):
    cycle = steer(strides, torch.tensor([twist]).double(), doubles, GaitSettings())
    posture, cadence = Posture(cycle.states[0], doubles), float(cycle.cadence_hz)
    assert posture.twist_b.mean(0).tolist() == pytest.approx(twist, abs=0.05)
    soles, (path, heading) = posture.sole_heights, travel(twist, torch.arange(SAMPLES).double() / SAMPLES / cadence)
    assert soles.amax(0).min() > 0.055 and soles.min().abs() < 0.005
    places = path[:, None, None] + rotations.rotate(heading[:, None, None], sphere_places(posture.state, doubles))
    slip = places.diff(dim=0)[..., :2].norm(dim=-1).amin(-1) * SAMPLES * cadence
    assert slip[soles[1:].maximum(soles[:-1]) < 0.004].median() < 0.06
    assert posture.feet_b[..., 1].diff(dim=1).max() < -0.09
    assert (soles.amin(1) > 0.01).any() == (np.hypot(*twist[:2]) > 1.62)


def test_of_two_manners_at_one_speed_the_weightier_is_taken_whole(g1, clips, doubles):
    shoulder, twists = g1.joint_names.index("left_shoulder_pitch_joint"), torch.tensor([[0.9, 0, 0]]).double()
    for weight, raised in ((0.5, 0), (2, -1)):
        found = find_strides([clips[0], with_arms_up(g1, clips[0], weight=weight)], doubles, None)
        pitch = steer(found, twists, doubles, GaitSettings()).states.joint_pos[..., shoulder].mean()
        assert pitch == pytest.approx(clips[0].joint_pos[:, shoulder].mean() + raised, abs=0.06)


def test_straightening_raises_the_planted_knee_by_about_what_is_asked(g1, strides, doubles):
    knee, twists = g1.joint_names.index("left_knee_joint"), torch.tensor([[0.4, 0, 0]]).double()
    bent, straighter = (
        steer(strides, twists, doubles, GaitSettings(straighten=by)).states.joint_pos[0, SAMPLES // 2, knee]
        for by in (0, 0.1)
    )
    assert 0.04 < bent - straighter < 0.12


def upright(g1, doubles, clip):
    """The clip with its root raised in each frame until a knee is bent by only 0.3 rad."""
    states, straight = clip.states(), doubles.default_joint_pos.clone()
    straight[knees(g1)[0]] = 0.3
    spheres = sphere_places(states, doubles)
    root = states.root_pos_w.clone()
    root[:, 2] -= excess_height(doubles, root, states.root_quat_w, spheres.mean(-2), straight).amax(-1)
    places = rotations.rotate_inverse(states.root_quat_w[:, None, None], spheres - root[:, None, None])
    return replace(clip, root_pos=root.numpy(), joint_pos=reach(doubles, places, states.joint_pos, 20)[0].numpy())


def test_steering_makes_no_crouch_of_a_slow_upright_walk(g1, doubles):
    def stance_knee(states):
        return float(states.joint_pos[:, knees(g1)[0]][Posture(states, doubles).sole_heights < 0.003].median())

    clip = upright(g1, doubles, generate_gait(g1, "walk", (0.6, 0, 0), 5, cadence_hz=0.7))
    twists = torch.tensor([(0.3, 0, 0), (0.8, 0, 0), (-0.6, 0, 0), (1.2, 0, 0), (1.2, 0, 1)]).double()
    states = steer(find_strides([clip], doubles, None), twists, doubles, GaitSettings(straighten=0)).states
    for row, within in enumerate([0.04, 0.04, 0.04, 0.1, 0.15]):
        assert stance_knee(states[row]) == pytest.approx(stance_knee(clip.states()), abs=within)


@pytest.mark.parametrize("command", [(0.77, 0, 0), (-0.45, 0.1, 0.3), (0, -0.3, 0), (2.1, 0, -0.6)])
def test_the_goal_plays_a_clean_gait_at_any_command_and_ends_in_the_standing_pose(g1, task, command):
    commands = torch.tensor([command] * 350 + [(0, 0, 0)] * 130).float()
    clip = played(task.goal, commands, g1, 0.02, "played")
    checks = ClipChecks(trim(clip, 2, 7), Kinematics(g1))
    assert checks.posture.twist_b.mean(0).tolist() == pytest.approx(command, abs=0.04) and checks.skate < 0.12
    assert np.abs(np.diff(clip.joint_pos, axis=0)).max() < 0.4
    assert np.allclose(clip.joint_pos[[0, -1]], g1.per_joint("default"), atol=1e-5)


def test_a_command_beyond_the_table_gets_its_nearest_gait(task):
    rows = task.goal.table(
        torch.tensor([[2.2, 0.4, -1], [9, 3, -7]]), torch.zeros(2, 0), torch.zeros(2, 1), torch.zeros(1)
    )[0]
    assert torch.allclose(rows[0], rows[1], atol=1e-3) and rows.abs().max() > 1


def test_a_row_of_the_reference_gives_back_its_state(task, clips):
    kinematics, rows = task.motion.kinematics, task.goal.rows
    posture = clips[1].posture(kinematics)
    row = rows.of(posture.state, kinematics)
    assert torch.allclose(rows.of(rows.states(row), kinematics), row, atol=1e-4)
    assert torch.allclose(rows.tracked(row), tracked(posture), atol=1e-5)


def test_a_robot_on_the_reference_earns_all_and_one_that_stands_still_much_less(task):
    torch.manual_seed(0)
    starts = task.draw_starts(200)
    steps = starts.goal_state.any(1)
    goal, state = task.goal(starts.command, starts.goal_state)
    after = task.goal.rows.states(task.goal(starts.command, state)[0][:, : task.goal.rows.groups.size])
    on_it = task.outcome(starts.command, goal, starts.history.of(after.packed), starts.memory)
    at_rest = task.motion.kinematics.at_rest(task.motion.kinematics.default_joint_pos.expand(200, -1))
    still = task.outcome(starts.command, goal, starts.history.of(at_rest.packed), starts.memory)
    assert on_it.reward[steps].min() > 0.95 and (on_it.reward - still.reward)[steps].mean() > 0.2
    assert torch.equal(on_it.has_style, steps)


def test_staying_down_where_the_reference_leaps_costs_and_nothing_else_does(g1):
    kinematics = Kinematics(g1)
    state = kinematics.at_rest(kinematics.default_joint_pos.repeat(4, 1))
    state.root_pos_w[:, 2] += torch.tensor([0, 0.012, 0.05, -0.01])
    missed = TrackingErrors(0.02, kinematics).missed_flight(
        Posture(state, kinematics), torch.tensor([0.1, 0.1, 0.1, 0])
    )
    assert missed.tolist() == pytest.approx([1, 0.5, 0, 0], abs=0.02)


def test_each_style_has_its_own_gait_and_a_change_is_blended(g1, clips):
    labelled = [replace(clips[0], label="low"), with_arms_up(g1, clips[0], label="high")]
    task = tiny_task(g1, labelled, gait__reference=True, commands__forward=[0, 0.9], styles=["low", "high"])
    commands = torch.tensor([(0.6, 0, 0, 1, 0)] * 150 + [(0.6, 0, 0, 0, 1)] * 150)
    pitch = (
        played(task.goal, commands, g1, 0.02, "both")
        .joint_pos[:, ["shoulder_pitch" in name for name in g1.joint_names]]
        .mean(1)
    )
    assert (
        pitch[50:150].mean() - pitch[200:].mean() == pytest.approx(1, abs=0.06) and np.abs(np.diff(pitch)).max() < 0.12
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [({}, None), ({"knee": 0.4}, "stance knee"), ({"height": 0.06}, "pelvis's height"), ({"arms": 0}, "arms' swing")],
)
def test_the_exam_fails_a_crouch_a_pelvis_at_another_height_and_stiff_arms(g1, task, change, named, whole_exam):
    exam, kinematics = task.exam(), Kinematics(g1)
    trials = exam.trials(1)
    states = generate_gait(g1, "walk", (0.9, 0, 0), 8).posture(kinematics).state[:400]
    states.joint_pos[:, ["knee" in name for name in g1.joint_names]] += change.get("knee", 0)
    states.joint_pos[:, ["shoulder_pitch" in name for name in g1.joint_names]] *= change.get("arms", 1)
    states.root_pos_w[:, 2] += change.get("height", 0)
    states = states[None][[0] * len(trials.commands)]
    nothing = torch.zeros(states.packed.shape[:2])
    figures = exam.grade(trials, Recording(states, states.joint_pos, nothing, nothing.bool())).figures
    assert figures["criteria"]["posture"] == (named is None)
    assert any(f"The {named} is not" in problem for problem in figures["problems"]) == (named is not None)
    assert "Posture beside the clips at that speed" in [table.title for table in task.summary.tables(figures)]


def test_clips_with_no_stride_get_a_synthetic_gait_and_say_so(g1, clips, caplog):
    experiment = tiny_experiment(gait__reference=True, commands__forward=[0.5, 0.5], commands__sideways=[0, 0])
    assert not GaitTask.added_clips(experiment, g1, clips) and not caplog.text
    added = GaitTask.added_clips(experiment, g1, [generate_gait(g1, "stand")])
    assert added and all(clip.origin.startswith("synthetic") for clip in added) and "--task track" in caplog.text


def test_a_quadruped_is_refused_a_reference_gait():
    with pytest.raises(LeggedAmpError, match="is for bipeds"):
        with_recipes(read_layers("a1", {"gait.reference": True}))


@pytest.mark.parametrize("more", [{"learner": "model", "get_up": True}, {"policy__estimates_velocity": True}])
def test_either_learner_trains_on_it_with_styles(g1, clips, more):
    labelled = [replace(clips[0], label="low"), with_arms_up(g1, clips[0], label="high")]
    small = {"commands__forward": [0, 0.3], "commands__yaw_rate": [0, 0], "model__hidden": [32]}
    learner = tiny_learner(g1, labelled, gait__reference=True, styles=["low", "high"], **small, **more)
    learner.warm_start(lambda: False)
    before = learner.actor.mlp[0].weight.clone()
    metrics = learner.iterate(1)
    assert np.isfinite([*metrics.values()]).all() and "amp/policy_score" in metrics
    assert not torch.equal(before, learner.actor.mlp[0].weight)
