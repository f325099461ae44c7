"""mjlab's Go1 velocity task with the prior and without, for equal steps. Run it in mjlab's environment.

    python -m benchmarks.mjlab_prior with OUT
    python -m benchmarks.mjlab_prior without OUT

So that its CPU path can learn at all, both have a pyramidal friction cone, 10 ms physics, forward commands alone, small
networks, short rollouts and no pushes, and an episode ends when the robot lies down. The rewards are mjlab's own.
A row is printed after each round, from 8 s at 0.7 m/s.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import mjlab.tasks  # noqa: F401
import numpy as np
import torch
from mjlab.envs import ManagerBasedRlEnv
from mjlab.envs.mdp import root_height_below_minimum
from mjlab.managers import ObservationGroupCfg, ObservationTermCfg, TerminationTermCfg
from mjlab.rl import MjlabOnPolicyRunner, RslRlVecEnvWrapper
from mjlab.tasks.registry import load_env_cfg, load_rl_cfg

from legged_amp import amp_observation, load_robot
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.motion_data.analysis.gait import measure_gait, phase_cosine
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

TASK, SPEEDS, ENVS, STEPS, EPISODES = "Mjlab-Velocity-Flat-Unitree-Go1", (0.5, 0.7, 0.9), 384, 6, 6


def environment(count: int, speeds: tuple[float, float], play: bool) -> RslRlVecEnvWrapper:
    cfg = load_env_cfg(TASK, play=play)
    cfg.scene.num_envs, cfg.seed, cfg.decimation, cfg.curriculum, cfg.sim.njmax = count, 0, 2, {}, 100
    cfg.sim.mujoco.timestep, cfg.sim.mujoco.cone, cfg.sim.mujoco.impratio = 0.01, "pyramidal", 1
    cfg.terminations["lies"] = TerminationTermCfg(func=root_height_below_minimum, params={"minimum_height": 0.17})
    cfg.events.pop("push_robot", None)
    cfg.observations["amp"] = ObservationGroupCfg({"state": ObservationTermCfg(func=amp_observation)})
    twist = cfg.commands["twist"]
    twist.rel_standing_envs = twist.rel_heading_envs = twist.rel_forward_envs = 0
    twist.ranges.lin_vel_x, twist.ranges.lin_vel_y, twist.ranges.ang_vel_z = speeds, (0, 0), (0, 0)
    return RslRlVecEnvWrapper(ManagerBasedRlEnv(cfg, device="cpu"))


def agent_settings(clips: Path | None) -> dict:
    agent = asdict(load_rl_cfg(TASK)) | {"num_steps_per_env": STEPS, "logger": "tensorboard"}
    agent["actor"]["hidden_dims"] = agent["critic"]["hidden_dims"] = (128, 128)
    agent["actor"]["distribution_cfg"]["init_std"] = 0.6
    agent["algorithm"] |= {"gamma": 0.97, "lam": 0.85, "desired_kl": 0.08, "num_learning_epochs": 4}
    if clips:
        agent["algorithm"] |= {"class_name": "legged_amp:AmpPPO", "amp": {"robot": "go1", "motions": str(clips)}}
    return agent


@torch.inference_mode()
def examine(policy: torch.nn.Module, env: RslRlVecEnvWrapper, clips: ReferenceGaits) -> dict[str, float]:
    robot, rows, falls, seen = env.unwrapped.scene["robot"], [], 0, env.reset()[0]
    order = [robot.joint_names.index(name) for name in clips.kinematics.robot.joint_names]
    for _ in range(400):
        seen, _, ended, _ = env.step(policy(seen))
        data, falls = robot.data, falls + int(ended.sum())
        root = (data.root_link_pos_w, data.root_link_quat_w, data.root_link_lin_vel_w, data.root_link_ang_vel_b)
        rows.append(RobotState.of(*root, data.joint_pos[:, order], data.joint_vel[:, order]).packed)
    states, pace = RobotState(torch.stack(rows[100:], 1)), clips.nearest_gait(torch.tensor([SPEEDS[1], 0, 0])).gait
    gaits = [measure_gait(states[episode], 50, clips.kinematics) for episode in range(EPISODES)]
    return {
        "falls": falls,
        "speed": float(Posture(states, clips.kinematics).twist_b[..., 0].mean()),
        "pose error": clips.pose_error(states.joint_pos.flatten(0, 1)),
        "phase cosine": np.mean([phase_cosine(gait, pace) for gait in gaits]),
        "cadence ratio": np.mean([gait.cadence_hz for gait in gaits]) / pace.cadence_hz,
        "lift, cm": 100 * np.mean([gait.clearance_m for gait in gaits]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prior", choices=("with", "without"))
    parser.add_argument("out", type=Path, help="for the clips and the checkpoint, from which it goes on")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--iterations", type=int, default=100, help="in a round")
    given, robot = parser.parse_args(), load_robot("go1")
    paces, checkpoint = (
        [generate_gait(robot, "pace", (speed, 0, 0)) for speed in SPEEDS],
        given.out / f"{given.prior}.pt",
    )
    (given.out / "clips").mkdir(parents=True, exist_ok=True)
    for index, clip in enumerate(paces):
        native.write(clip, given.out / "clips" / f"{index}.npz")
    training, exam = environment(ENVS, SPEEDS[::2], play=False), environment(EPISODES, (SPEEDS[1],) * 2, play=True)
    runner = MjlabOnPolicyRunner(training, agent_settings(given.out / "clips" if given.prior == "with" else None))
    if checkpoint.exists():
        runner.load(str(checkpoint))
    for _ in range(given.rounds):
        runner.learn(given.iterations, init_at_random_ep_len=True)
        runner.current_learning_iteration += 1
        runner.save(str(checkpoint))
        figures = examine(runner.get_inference_policy(), exam, ReferenceGaits(paces, Kinematics(robot), Mirror(robot)))
        said = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
        print(f"{given.prior} the prior, {runner.current_learning_iteration * ENVS * STEPS} steps: {said}", flush=True)


if __name__ == "__main__":
    main()
