from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import LeggedAmpError
from legged_amp.motion_data.analysis.gait import measure_gait, name_gait, phase_cosine, warped_joint_error
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from tests.support import read_path

MOVING = st.sampled_from(["walk", "trot", "pace", "bound"])


def gait_of(clip, kinematics, frames=slice(None)):
    return measure_gait(RobotState(clip.states().packed[frames].float()), clip.fps, kinematics)


def resized(robot, scale):
    """Another quadruped: a different size, hind knees that bend forward, and feet listed backwards."""

    def scaled(part):
        return part.model_copy(update={"pos": tuple(scale * value for value in part.pos)})

    def flipped(joint):
        return joint.model_copy(update={"lower": -joint.upper, "upper": -joint.lower, "default": -joint.default})

    joints = [flipped(joint) if joint.name[0] == "R" else joint for joint in robot.joints]
    return robot.model_copy(
        update={
            "bodies": tuple(map(scaled, robot.bodies)),
            "feet": tuple(map(scaled, robot.feet))[::-1],
            "joints": joints,
        }
    )


@given(MOVING, st.tuples(st.floats(-2, 3), st.floats(-1, 1), st.floats(-2, 2)), st.sampled_from([None, 0.6, 2.0]))
def test_synthetic_gaits_move_as_asked_on_planted_feet(robot, gait, twist, scale):
    robot = resized(robot, scale) if scale else robot
    kinematics, clip = Kinematics(robot, dtype=torch.float64), generate_gait(robot, gait, twist, seconds=1)
    posture, contacts = Posture(clip.states(), kinematics), clip.notes["contacts"]
    assert np.allclose(posture.twist_b[1:-1], twist, atol=1e-3)
    planted = contacts[1:] & contacts[:-1]
    assert np.abs(np.diff(kinematics.feet_w(posture.state), axis=0))[planted].max() < 1e-5
    assert np.abs(posture.sole_heights.numpy()[contacts]).max() < 1e-5
    assert posture.sole_heights.amax(0).min() > 0.02


@pytest.mark.parametrize(
    ("gait", "phases"),  # FR FL RR RL
    [
        ("walk", [0, 0.5, 0.75, 0.25]),
        ("trot", [0, 0.5, 0.5, 0]),
        ("pace", [0, 0.5, 0, 0.5]),
        ("bound", [0, 0, 0.5, 0.5]),
    ],
)
def test_each_gait_has_its_footfalls(robot, kinematics, gait, phases):
    clip = generate_gait(robot, gait, (0.6, 0, 0))
    measured = gait_of(clip, kinematics)
    assert np.cos(2 * np.pi * (measured.phases - phases)).min() > 0.99
    assert measured.duty_factor == pytest.approx(clip.notes["contacts"].mean(), abs=0.08)
    assert measured.clearance_m == pytest.approx(0.068, abs=0.003)
    assert measured.foot_slip < 1e-3


def test_steps_on_the_spot_are_measured_by_their_lifts(robot, kinematics):
    def on_the_spot(gait, yaw_rate):
        return gait_of(generate_gait(robot, gait, (0, 0, yaw_rate), cadence_hz=2), kinematics)

    trot = on_the_spot("trot", 0)
    assert trot.cadence_hz == pytest.approx(2, rel=0.02)
    assert phase_cosine(trot, on_the_spot("trot", 1.5)) > 0.99
    assert phase_cosine(on_the_spot("trot", 1.5), gait_of(generate_gait(robot, "trot", (0.5, 0, 0)), kinematics)) > 0.99
    assert phase_cosine(trot, on_the_spot("pace", 1.5)) < -0.99


def test_standing_does_not_step(robot, kinematics):
    measured = gait_of(generate_gait(robot, "stand"), kinematics)
    assert (measured.cadence_hz, measured.duty_factor) == (0, 1)


def test_impossible_gaits_are_refused(robot):
    with pytest.raises(LeggedAmpError, match="short of this gait"):
        generate_gait(robot, "trot", (3, 0, 0), cadence_hz=1)
    with pytest.raises(LeggedAmpError, match="no synthetic gait 'trot' for 2 legs"):
        generate_gait(robot.model_copy(update={"feet": robot.feet[:2]}), "trot")


@given(MOVING, st.floats(1.2, 4), st.sampled_from([1, 1.5, 6]))
def test_cadence_is_right_even_on_one_stride(robot, kinematics, gait, cadence, strides):
    clip = generate_gait(robot, gait, (0.4, 0, 0), seconds=strides / cadence, cadence_hz=cadence)
    assert gait_of(clip, kinematics).cadence_hz == pytest.approx(cadence, rel=0.05)


def test_style_measures_tell_gaits_apart_and_a_gait_from_its_double(robot, kinematics):
    def clip(name, cadence):
        return generate_gait(robot, name, (0.6, 0, 0), seconds=3, cadence_hz=cadence)

    trot, pace, double = (gait_of(clip(*key), kinematics) for key in (("trot", 1.5), ("pace", 1.5), ("trot", 3)))
    later = gait_of(clip("trot", 1.5), kinematics, slice(47, None))
    assert phase_cosine(trot, later) > 0.99 and warped_joint_error(trot, later) < 0.02
    assert phase_cosine(trot, pace) < -0.9 and warped_joint_error(trot, pace) > 0.1
    assert double.cadence_hz / trot.cadence_hz == pytest.approx(2, rel=0.01)
    assert warped_joint_error(trot, double) > 0.04


@pytest.mark.parametrize(("name", "cadence", "same_side"), [("pace0", 1.28, 1), ("pace1", 1.28, 1), ("trot0", 1.5, -1)])
def test_real_dog_gaits(corpus, kinematics, name, cadence, same_side):
    gait = gait_of(read_path(corpus / f"motions/amp_for_hardware/original/{name}.txt", kinematics.robot), kinematics)
    assert gait.cadence_hz == pytest.approx(cadence, rel=0.06)
    assert same_side * np.cos(2 * np.pi * gait.phases[2]) > 0.8


def test_a_brief_flight_is_a_run_in_simulation_and_may_be_hovering_feet_in_a_clip():
    g1 = load_robot("g1")
    clip = generate_gait(g1, "walk", (0.8, 0, 0))
    walk = gait_of(clip, Kinematics(g1))
    jog = replace(walk, contacts=np.arange(100).reshape(50, 2) < 45)
    names = [name_gait(gait, g1, is_simulated) for gait in (walk, jog) for is_simulated in (False, True)]
    assert names == ["walk", "walk", "walk", "run"]
