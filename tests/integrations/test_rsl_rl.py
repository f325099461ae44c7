"""The plug-in under rsl_rl's own runner. LEGGED_AMP_TEST_RSL_RL lists folders that hold other versions of it."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

import legged_amp as la
from legged_amp.amp.features import Features
from legged_amp.integrations.observation import ObservationReader
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from tests.support import REPOSITORY

ALL_FEATURES = ("height", "gravity", "lin_vel", "ang_vel", "joint_pos", "joint_vel", "feet", "clearance")
ORDER = [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]


class Scene(dict):
    env_origins = torch.tensor([[0, 0, 5.0]])


def scene_of(posture, robot):
    """As Isaac Lab 3 has it: joints breadth first, wrapped arrays, and an origin off the floor."""
    state = posture.state
    fields = {
        "root_link_pos_w": state.root_pos_w + Scene.env_origins,
        "projected_gravity_b": posture.gravity_b,
        "root_link_lin_vel_b": posture.lin_vel_b,
        "root_link_ang_vel_b": state.ang_vel_b,
        "joint_pos": state.joint_pos[:, ORDER],
        "joint_vel": state.joint_vel[:, ORDER],
    }
    data = SimpleNamespace(**{name: SimpleNamespace(torch=values) for name, values in fields.items()})
    return Scene(robot=SimpleNamespace(data=data, joint_names=[robot.joint_names[index] for index in ORDER]))


class Puppets:
    """The joints go where the actions say. There is no reward, and no final observation."""

    num_envs, num_actions, max_episode_length, device, step_dt, cfg = 32, 12, 20, "cpu", 0.02, None

    def __init__(self, kinematics, spoil=lambda observation: observation):
        self.kinematics, self.spoil, self.cfg = kinematics, spoil, {}
        self.episode_length_buf = torch.arange(32) % 20
        self.step(torch.zeros(32, 12))

    def get_observations(self):
        return TensorDict({"policy": torch.ones(32, 1), "amp": self.spoil(la.amp_observation(self))}, [32])

    def step(self, actions):
        self.episode_length_buf = (self.episode_length_buf + 1) % 20
        state = self.kinematics.at_rest(self.kinematics.default_joint_pos + 0.2 * actions)
        state.joint_vel[:] = self.episode_length_buf[:, None]
        self.scene = scene_of(Posture(state, self.kinematics), self.kinematics.robot)
        return self.get_observations(), torch.zeros(32), (self.episode_length_buf == 0).long(), {}


def runner_of(env, **amp):
    model = {"class_name": "MLPModel", "hidden_dims": [8]}
    amp = {"robot": "a1", "hidden": [32], "batch_size": 64, "frames": 2, "spacing": 2} | amp
    settings = {
        "num_steps_per_env": 8,
        "save_interval": 100,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.5}},
        "critic": dict(model),
        "algorithm": {"class_name": "legged_amp:AmpPPO", "amp": amp, "num_learning_epochs": 2, "gamma": 0.5},
    }
    return OnPolicyRunner(env, settings, None, "cpu")


@pytest.fixture
def crouch(tmp_path, kinematics, robot):
    pose = kinematics.default_joint_pos + 0.2 * torch.tensor([0, 1.0, -1]).repeat(4)
    state = kinematics.at_rest(pose.expand(60, -1))
    tracks = (track.double().numpy() for track in (state.root_pos_w, state.root_quat_w, state.joint_pos))
    la.save_clip(la.Clip("crouch", "a1", 50, robot.joint_names, *tracks), tmp_path / "crouch.npz")
    return tmp_path / "crouch.npz"


def test_the_observation_gives_the_clips_own_features_in_any_pose(robot, kinematics):
    state = RobotState(torch.randn(200, 37))
    state.root_quat_w[0] = torch.tensor([0.0, 1, 0, 0])
    state.root_quat_w.div_(state.root_quat_w.norm(dim=1, keepdim=True))
    posture, features = Posture(state, kinematics), Features(robot, ALL_FEATURES)
    env = SimpleNamespace(scene=scene_of(posture, robot))
    read = ObservationReader(kinematics, env.scene["robot"].joint_names)
    assert torch.allclose(features(read(la.amp_observation(env))), features(posture), atol=2e-3)


def test_the_prior_alone_teaches_the_clips_pose_and_is_saved(kinematics, crouch, tmp_path):
    env = Puppets(kinematics)
    runner = runner_of(env, motions=[crouch], features=["joint_pos"], style_weight=50)
    runner.learn(40)
    _, thighs, calves = runner.get_inference_policy()(env.get_observations())[0].view(4, 3).mean(0)
    assert thighs > 0.4 and calves < -0.4
    torch.save(runner.alg.save() | {"iter": 40, "infos": None}, tmp_path / "model.pt")
    resumed = runner_of(env, motions=[crouch], features=["joint_pos"])
    resumed.load(tmp_path / "model.pt")
    windows = torch.randn(4, 2, 12)
    assert torch.equal(*(each.alg._rollout_prior._prior.score(windows) for each in (runner, resumed)))
    with pytest.raises(la.LeggedAmpError, match="saw other windows"):
        runner_of(env, motions=[crouch]).load(tmp_path / "model.pt")


def test_no_window_spans_a_reset(kinematics, crouch):
    runner = runner_of(Puppets(kinematics), motions=crouch, features=["joint_vel"])
    runner.learn(2)
    ages = runner.alg._rollout_prior._rollout[..., 0].flatten(0, 1)
    whole = ages[ages.isfinite().all(1)]
    assert (whole.diff() == 2).all() and whole.min() == 0 and len(whole) == (ages[:, 1] >= 2).sum() < len(ages)


@pytest.mark.parametrize(
    ("spoil", "amp", "message"),
    [
        (lambda x: x.repeat(1, 2), {}, "no history"),
        (lambda x: x / 2, {}, "unit length"),
        (lambda x: x * (torch.arange(34) < 10), {}, "angles are absolute"),
        (lambda x: x + (torch.arange(34) == 0), {}, r"lowest foot starts \+1.00 m"),
        (lambda x: x, {"joint_names": ["a"] * 12}, "lacks or repeats"),
        (lambda x: x, {"group": "style"}, "no concatenated observation group"),
        (lambda x: x, {"frame": 2}, "Did you mean 'frames'"),
        (lambda x: x, {"task_weight": 0.5}, "style_weight"),
    ],
)
@pytest.mark.filterwarnings("error:amp")
def test_a_wrong_set_up_is_found_at_the_start(kinematics, crouch, spoil, amp, message):
    with pytest.raises((la.LeggedAmpError, UserWarning), match=message):
        runner_of(Puppets(kinematics, spoil), motions=crouch, **amp)


def test_it_needs_no_engine_exporter_or_plotter(tmp_path, robot, crouch):
    (tmp_path / "robot.json").write_text(robot.model_dump_json())
    script = """
import sys, rsl_rl.algorithms
before = set(sys.modules)
import torch, legged_amp
from legged_amp.integrations.rollout_prior import PluginSettings, _expert_motion
legged_amp.AmpPPO, legged_amp.amp_observation
_expert_motion(PluginSettings.of({"robot": "robot.json", "motions": "crouch.npz"}), 0.02, torch.device("cpu")).library
print(*{name.partition(".")[0] for name in set(sys.modules) - before})"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    heavy = {"mujoco", "onnx", "onnxruntime", "matplotlib", "viser", "trimesh", "submitit", "rich", "PIL"}
    assert "scipy" in done.stdout and not heavy & set(done.stdout.split()), done.stderr


@pytest.mark.system
@pytest.mark.parametrize("folder", os.environ.get("LEGGED_AMP_TEST_RSL_RL", "").split())
def test_other_versions_of_rsl_rl(folder):
    words = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "teaches or spans"]
    assert Path(folder, "rsl_rl").is_dir()
    done = subprocess.run(words, cwd=REPOSITORY, env=os.environ | {"PYTHONPATH": folder}, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
