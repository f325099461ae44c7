"""Score bipeds' trackers on pieces of clips that they never trained on.

python -m benchmarks.trackers RUN... [--twist2 FILE.onnx] [--real-motors]

A piece is up to 10 s of a clip. It is performed from rest, through ONNX, on 2 ms physics with every collider. It fails
if the root is ever 0.25 m off in height, or if the robot does not stand from 2 s after its end. For another
biped than the G1, the pieces are retargeted, and that height is in proportion.
"""

import argparse
import logging
import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import torch

import legged_amp as la
from benchmarks.clip_sets import corpus_folder
from benchmarks.tables import markdown_table
from legged_amp.deploy.export import export_policy
from legged_amp.deploy.runner import OUTPUTS, SENSOR_INPUTS
from legged_amp.evaluation.rollout import Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun

SETS = {
    "LAFAN1: walks and runs": ["unitree_csv/g1/*.csv"],
    "LAFAN1: a dance, a fight, hops": [f"unitree_csv/g1_skills/{name}*.csv" for name in ("dance", "fight", "jumps")],
    "Isaac Lab": ["isaaclab_npz/g1/*.npz"],
    "CMU, Bandai Namco and video, retargeted": ["bvh/cmu_converted/*.bvh", "bvh/bandai_namco/*.bvh", "gvhmr_pt/*.pt"],
    "ASAP and PBHC: a jump, a kick, punches": ["joblib_pkl/*/*.pkl"],
}
PIECE_S, SHORTEST_S, MOST_OF_A_CLIP_S, MOST_OFF_M = 10, 3, 60, 0.25


def pieces(robot: la.Robot) -> dict[str, la.Clip]:
    """Each one's label is its set."""
    found, motions = {}, corpus_folder() / "motions"
    for name, patterns in SETS.items():
        for path in sorted(path for pattern in patterns for path in motions.glob(pattern)):
            clip = la.retarget(path, robot, scale_time=False) if "retargeted" in name else la.load_clip(path, "g1")
            length = min(clip.duration, MOST_OF_A_CLIP_S)
            for start in np.arange(0, max(length - SHORTEST_S, 1), PIECE_S):
                piece = la.edit_clip(
                    clip, robot=robot if clip.robot == robot.name else None, trim=(start, min(start + PIECE_S, length))
                )
                if piece.robot != robot.name:
                    piece = la.retarget(piece, robot, scale_time=False, refuse_wrong=False)
                found[f"memory:{len(found)}"] = replace(piece, origin=f"{path.stem} from {start:g} s", label=name)
    return found


def session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


class Exported:
    """A tracker's file with all the pieces in its table, so that one export serves them all."""

    def __init__(self, saved: SavedRun) -> None:
        self.robot, self.state_size, goal = saved.robot, saved.controller.state_size, saved.controller.interface.goal
        goal.for_export = lambda: goal
        with TemporaryDirectory() as folder:
            path, unexamined = Path(folder) / "policy.onnx", {"passed": False, "criteria": {}}
            export_policy(saved.controller, saved.robot, saved.experiment, unexamined, path)
            self._session = session(path)

    def __call__(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        feed = {name: values.numpy() for name, values in zip((*SENSOR_INPUTS, "state"), inputs, strict=True)}
        return [torch.from_numpy(values) for values in self._session.run(OUTPUTS, feed)]


class Twist2:
    """Its inputs and gains are those of its own program for simulation. The reference motion and the model are ours."""

    FRAME, PAST = 127, 10
    state_size = 1 + 29 + PAST * FRAME
    POSE = torch.tensor([-0.2, 0, 0, 0.4, -0.2, 0] * 2 + [0] * 3 + [0, 0.4, 0, 1.2, 0, 0, 0, 0, -0.4, 0, 1.2, 0, 0, 0])
    KP = [100, 100, 100, 150, 40, 40] * 2 + [150] * 3 + [40, 40, 40, 40, 4, 4, 4] * 2
    KD = [2, 2, 2, 4, 2, 2] * 2 + [4] * 3 + [5, 5, 5, 5, 0.2, 0.2, 0.2] * 2

    def __init__(self, path: Path, saved: SavedRun) -> None:
        gains = zip(saved.robot.joints, self.KP, self.KD, strict=True)
        joints = tuple(joint.model_copy(update={"kp": float(kp), "kd": float(kd)}) for joint, kp, kd in gains)
        self.robot, self._session = saved.robot.model_copy(update={"joints": joints}), session(path)
        practice = saved.task._practice
        states, self._last_rows = practice.states, practice.last_row
        posture = Posture(states, Kinematics(self.robot))
        root = [posture.lin_vel_b[:, :2], posture.height[:, None], roll_and_pitch(posture.gravity_b)]
        self._wanted = torch.cat([*root, states.ang_vel_b[:, 2:], states.joint_pos], 1)
        self._rates_seen = torch.ones(29).index_fill(0, torch.tensor([4, 5, 10, 11]), 0)

    def __call__(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        ang_vel, gravity, _, joint_pos, joint_vel, state = inputs
        row, action, past = state.split([1, 29, self.PAST * self.FRAME], 1)
        row = (row[:, 0].long() + 1).minimum(self._last_rows[row[:, 0].long()])
        sensed = [ang_vel / 4, roll_and_pitch(gravity), joint_pos - self.POSE, joint_vel * self._rates_seen / 20]
        frame = torch.cat([self._wanted[row], *sensed, action], 1)
        seen, name = torch.cat([frame, past, self._wanted[row]], 1).numpy(), self._session.get_inputs()[0].name
        action = torch.from_numpy(np.concatenate([self._session.run(None, {name: own[None]})[0] for own in seen]))
        state = torch.cat([row[:, None], action, past[:, self.FRAME :], frame], 1)
        return [self.POSE + action.clamp(-10, 10) / 2, state]


def roll_and_pitch(gravity: torch.Tensor) -> torch.Tensor:
    return torch.stack([torch.atan2(-gravity[:, 1], -gravity[:, 2]), gravity[:, 0].clamp(-1, 1).asin()], 1)


def score(name: str, controller: Exported | Twist2, saved: SavedRun) -> list[dict[str, str]]:
    exam, engine, results = saved.task.exam(), saved.engine, defaultdict(list)
    trials = exam.trials(1)
    options, kinematics = evaluation_options(engine, len(trials.commands)), Kinematics(controller.robot)
    drive = Drive(controller, kinematics, "mujoco", options, trials.start, engine.evaluation_delay, trials.goal_state)
    with closing(drive):
        recording = record(drive, trials.commands)
    rows = {row["clip"]: row for row in exam.grade(trials, recording).figures["clips"]}
    most_off = MOST_OFF_M * kinematics.standing_height / Kinematics(la.load_robot("g1")).standing_height
    heights = recording.states.root_pos_w[..., 2]
    for clip, reference, height in zip(saved.task.motion.clips, saved.task._references, heights, strict=True):
        off = (height[: reference.steps] - reference.states.root_pos_w[1:, 2]).abs() > most_off
        row, when = rows[reference.name], reference.seconds[1:][off][:1].tolist()
        if not (completes := not when and row["standing_rate"] == 1):
            print(f"{name}: {clip.origin}: {f'off at {when[0]:.1f} s' if when else 'does not stand'}", file=sys.stderr)
        for group in (clip.label, "All"):
            results[group].append((completes, row["joint_error_rad"]))
    return [
        {
            "tracker": name,
            "set": group,
            "completed": f"{sum(done for done, _ in results[group])} of {len(results[group])}",
            "their joint error, rad": f"{np.mean([error for done, error in results[group] if done] or np.nan):.3f}",
        }
        for group in (*SETS, "All")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trackers", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--twist2", type=Path, metavar="FILE.onnx", help="a published policy of TWIST2")
    parser.add_argument("--real-motors", action="store_true", help="with the actuator model and 10 ms of delay")
    parser.add_argument("--latest", action="store_const", const="latest", help="the policies as training left them")
    arguments, rows = parser.parse_args(), []
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    held, real = pieces(open_run(arguments.runs[0]).read_robot()), arguments.real_motors
    settings = {"motions": list(held), "actuators.realistic": real, "eval.delay": 0.01 * real, "eval.physics_dt": 0.002}
    for run in arguments.runs:
        saved = SavedRun(open_run(run), arguments.latest, settings | {"threads.physics": None}, held)
        rows += score(run, Exported(saved), saved)
    rows += score("TWIST2", Twist2(arguments.twist2, saved), saved) if arguments.twist2 else []
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
