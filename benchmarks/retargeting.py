"""Retarget a corpus with no flag but the robots, measure the G1's whole body on its maker's hulls, and race mink.

python -m benchmarks.retargeting [whole-body] [sets] [walks] [race]    # all by default; race needs `pip install mink`
"""

import os
import sys
import time
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from benchmarks.clip_sets import corpus_folder
from benchmarks.hulls import Hulls
from benchmarks.tables import markdown_table
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.retargeting.pipeline import Retargeted, retarget_file
from legged_amp.retargeting.quality import key_points
from legged_amp.robots.frames import as_quat
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import built_in_robot
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions

LAIKAGO = distribution("pybullet").locate_file("pybullet_data/laikago/laikago_toes.urdf")
# Name: robot, source robot, and files.
SETS = {
    "CMU, ASF/AMC": ("g1", None, ["asf_amc/02_0[123].amc"]),
    "CMU, BVH": ("g1", None, ["bvh/cmu_converted/*.bvh", "bvh/cmu_cgspeed/102_01.bvh", "bvh/cmu_cgspeed/daz_walk.bvh"]),
    "Bandai Namco, BVH": ("g1", None, ["bvh/bandai_namco/*.bvh"]),
    "DeepMimic humanoid": ("g1", None, [f"deepmimic/humanoid3d_{name}.txt" for name in ("*walk", "jog", "run")]),
    "poselib": ("g1", None, ["poselib_npy/*_walk.npy", "poselib_npy/*_run.npy"]),
    "Isaac Lab humanoid": ("g1", "../robots/amp_humanoid/amp_humanoid.xml", ["isaaclab_npz/humanoid28/*.npz"]),
    "MimicKit humanoid": ("g1", "mimickit_pkl/characters/humanoid.xml", ["mimickit_pkl/humanoid_*.pkl"]),
    "G1: TWIST2": ("g1", None, ["gmr_pkl/twist2/*.pkl"]),
    "G1: others": ("g1", None, ["unitree_csv/g1/*.csv", "isaaclab_npz/g1/*.npz", "mimickit_pkl/g1_*.pkl"]),
    "Tencent dog, BVH": ("go2", None, ["bvh/dog_lifelike/*.bvh"]),
    "Dog keypoints": ("go2", None, [f"dog_keypoints/dog_{name}*_pos.txt" for name in ("pace", "trot", "run", "walk")]),
    "DeepMimic dog": ("go2", None, ["deepmimic/dog3d_*.txt"]),
    "A1": ("go2", None, [f"amp_for_hardware/*/{name}.txt" for name in ("pace*", "trot*", "*turn0")]),
    "Go2": ("a1", None, ["mimickit_pkl/go2_*.pkl"]),
    "Laikago": ("a1", LAIKAGO, ["motion_imitation/dog_*pace.txt", "motion_imitation/dog_*trot.txt"]),
    "MAX": ("go2", "../robots/tencent_max/max.urdf", ["lifelike_json/*_ret.txt"]),
}
HUMAN_WALKS = [
    "fbx/*/*.fbx",
    "gltf/*.glb",
    "c3d/*/*.c3d",
    "smpl_npz/*/*walk*.npz",
    "gvhmr_pt/*.pt",
    "bvh/accad/*_[BC]*.bvh",
]
# Every person in the corpus, but for those who handle a box.
PEOPLE = {
    "ACCAD: lying, crawling, crouching": [f"bvh/accad*/*{word}*.bvh" for word in ("Lie", "Crawl", "Crouch")],
    "ACCAD: walks and standing": ["bvh/accad*/*_[AB][0-9]*.bvh"],
    "ACCAD: runs": ["bvh/accad*/*_C[0-9]*.bvh"],
    "CMU": ["bvh/cmu_*/*.bvh", "asf_amc/*.amc", "fbx/*/*.fbx"],
    "Bandai Namco, C3D, glTF": ["bvh/bandai_namco/*.bvh", "c3d/*/*.c3d", "gltf/*.glb"],
    "DeepMimic, poselib": ["deepmimic/humanoid3d_*.txt", "poselib_npy/amp_humanoid_[!t]*.npy"],
    "From video": ["smpl_npz/*/*.npz", "gvhmr_pt/*.pt"],
}
MOST_OVERLAP_M, MOST_DEPTH_M = 0.015, 0.02


def retarget_timed(path: Path, robot: str, source_robot: Path | None = None) -> tuple[Retargeted, float]:
    """Seconds of processor time, reading included."""
    flags, model = ReadSettings(source_robot=source_robot and str(source_robot)), built_in_robot(robot)
    started = processor_seconds()
    return retarget_file(MotionFile(path), model, flags, RetargetSettings()), processor_seconds() - started


def processor_seconds() -> float:
    """With those of a parser's process."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def agreement_with_a_plain_rule(result: Retargeted) -> float:
    """The solver is told the contacts that it is judged on. This rule knows nothing of how those are found."""
    source, scale, clip = result.source, result.scaled.scale, result.clip
    points = scale * np.stack([source.of_legs(part) for part in (("ankle", "toe") if source.is_biped else ("foot",))])
    heights = points[..., 2] - np.quantile(points[..., 2], 0.1, axis=1, keepdims=True)
    speeds = np.linalg.norm(np.gradient(points[..., :2], axis=1), axis=-1) * clip.fps
    soles = clip.posture(Kinematics(result.anatomy.robot)).sole_heights[:, list(result.anatomy.feet.values())].numpy()
    return float(np.mean(((heights.min(0) < 0.03) & (speeds.min(0) < 0.5)) == (soles < 0.005)))


def worst_of(name: str, motions: Path) -> dict[str, str]:
    robot, source_robot, patterns = SETS[name]
    paths = [path for pattern in patterns for path in sorted(motions.glob(pattern))]
    results, seconds = zip(
        *(retarget_timed(p, robot, source_robot and motions / source_robot) for p in paths), strict=True
    )
    figures = [result.quality for result in results]
    for path, quality in zip(paths, figures, strict=True):
        if quality.is_poor:
            print(f"{path.name}: {quality}", file=sys.stderr)
    return {
        "source": name,
        "to": robot,
        "clips": str(len(paths)),
        "skate, m/s": f"{max(q.foot_skate for q in figures):.3f}",
        "penetration, mm": f"{max(q.penetration_m for q in figures) * 1000:.1f}",
        "frames past a limit": str(sum(q.frames_past_limits for q in figures)),
        "contacts agree": f"{min(q.contact_agreement for q in figures):.0%}",
        "with a plain rule": f"{min(map(agreement_with_a_plain_rule, results)):.0%}",
        "key points, mm": f"{max(q.key_point_error_m for q in figures) * 1000:.0f}",
        "frames/s": f"{sum(len(result.clip.root_pos) for result in results) / sum(seconds):,.0f}",
    }


def whole_body(motions: Path) -> list[dict[str, str]]:
    """A clip counts in the first group that lists it."""
    hulls, seen, rows = Hulls(built_in_robot("g1")), set[Path](), []
    for name, patterns in PEOPLE.items():
        paths = sorted({p for pattern in patterns for p in motions.glob(pattern) if "Box" not in p.name} - seen)
        seen.update(paths)
        results, seconds = zip(*(retarget_timed(path, "g1") for path in paths), strict=True)
        measured = [hulls.measure(result.clip) for result in results]
        clear = [(m.overlap <= MOST_OVERLAP_M) & (m.heights.min(1) >= -MOST_DEPTH_M) for m in measured]
        for path, one, frames in zip(paths, measured, clear, strict=True):
            if not frames.all():
                print(f"{path.name}: {frames.mean():.1%} clear; {one.worst_pairs(MOST_OVERLAP_M)}", file=sys.stderr)
        rates = [len(frames) / spent for frames, spent in zip(clear, seconds, strict=True)]
        rows.append(
            {
                "source": name,
                "clips": str(len(paths)),
                "frames clear, worst clip": f"{min(frames.mean() for frames in clear):.1%}",
                "overlap, mm": f"{max(m.overlap.max() for m in measured) * 1000:.0f}",
                "under the floor, mm": f"{max(-m.heights.min() for m in measured) * 1000:.0f}",
                "skate, m/s": f"{max(result.quality.foot_skate or 0 for result in results):.3f}",
                "penetration, mm": f"{max(result.quality.penetration_m for result in results) * 1000:.1f}",
                "stance knee, rad": f"{np.median([stance_knee(r.clip) for r in results if r.quality.foot_skate]):.2f}",
                "frames/s": f"{sum(map(len, clear)) / sum(seconds):,.0f}",
                "slowest clip": f"{min(rates):,.0f}",
            }
        )
    return rows


def stance_knee(clip: Clip) -> float:
    """The G1's median, over the frames in which that leg's foot is down."""
    knees = clip.joint_pos[:, [clip.joint_names.index(f"{side}_knee_joint") for side in ("left", "right")]]
    return float(np.median(knees[clip.notes["contacts"]]))


def human_walk(path: Path) -> dict[str, str]:
    """A speed is the hips' path over each half second. The source's is scaled by the root of the size ratio."""
    result, seconds = retarget_timed(path, "g1")
    clip, quality, step = result.clip, result.quality, round(result.clip.fps / 2)
    hips = np.mean([key_points(clip, result.anatomy)[f"{side}_hip"] for side in ("left", "right")], 0)

    def speed(track: np.ndarray, fps: float) -> float:
        return np.linalg.norm(np.diff(track[::step, :2], axis=0), axis=1).mean() * fps / step

    return {
        "clip": path.name,
        "source, m/s": f"{speed(result.source.hips.mean(1), result.source.fps) * quality.scale**0.5:.2f}",
        "G1, m/s": f"{speed(hips, clip.fps):.2f}",
        "stance knee, rad": f"{stance_knee(clip):.2f}",
        "most tilt, degrees": f"{np.degrees(np.arccos(clip.root_turn.as_matrix()[:, 2, 2].min())):.0f}",
        "skate, m/s": f"{quality.foot_skate:.3f}",
        "penetration, mm": f"{quality.penetration_m * 1000:.1f}",
        "key points, mm": f"{quality.key_point_error_m * 1000:.0f}",
        "frames/s": f"{len(clip.root_pos) / seconds:,.0f}",
    }


def per_frame_mink(result: Retargeted) -> tuple[Clip, float]:
    """The same scaled source, one frame after another, until the error stops falling or for 10 steps."""
    import mink

    anatomy, scaled, robot = result.anatomy, result.scaled, result.anatomy.robot
    model = build_model(robot, SimOptions(1, 0.02, 0.02))
    columns = [model.joint(name).qposadr[0] for name in robot.joint_names]
    configuration, start = mink.Configuration(model), model.qpos0.copy()
    start[:3], start[columns] = scaled.root_pos[0], robot.per_joint("default")
    configuration.update(start)
    tasks = {
        role: mink.FrameTask(robot.bodies[anatomy.roles[role].body].name, "body", 10 if "ankle" in role else 1, 0)
        for role in scaled.points
    }
    root, posture = mink.FrameTask(robot.bodies[0].name, "body", 1, 1), mink.PostureTask(model, 0.03)
    posture.set_target(start)
    all_tasks, limits, rows = [*tasks.values(), root, posture], [mink.ConfigurationLimit(model)], []
    started = time.process_time()
    for frame, quat in enumerate(as_quat(scaled.root_turn)):
        root.set_target(mink.SE3(np.concatenate([quat, scaled.root_pos[frame]])))
        for role, task in tasks.items():
            task.set_target(mink.SE3.from_translation(scaled.points[role][frame]))
        for _ in range(10):
            step = mink.solve_ik(configuration, all_tasks, 1.0, "daqp", 1e-3, limits=limits)
            configuration.integrate_inplace(step, 1.0)
            if np.abs(step).max() < 2e-3:
                break
        rows.append(configuration.q.copy())
    seconds, poses = time.process_time() - started, np.array(rows)
    return Clip(
        "mink", robot.name, result.clip.fps, robot.joint_names, poses[:, :3], poses[:, 3:7], poses[:, columns]
    ), seconds


def race(path: Path) -> list[dict[str, str]]:
    result, seconds = retarget_timed(path, "g1")
    rows = []
    for name, (clip, spent) in {"ours": (result.clip, seconds), "per-frame mink": per_frame_mink(result)}.items():
        checks = ClipChecks(clip, Kinematics(result.anatomy.robot))
        figures = (f"{len(clip.root_pos) / spent:,.0f}", f"{checks.skate:.3f}", f"{checks.penetration * 1000:.1f}")
        rows.append(dict(zip(("solver", "frames/s", "skate, m/s", "penetration, mm"), (name, *figures), strict=True)))
    return rows


def main() -> None:
    torch.set_num_threads(1)
    motions = corpus_folder() / "motions"
    tables = {
        "whole-body": lambda: whole_body(motions),
        "sets": lambda: [worst_of(name, motions) for name in SETS],
        "walks": lambda: [human_walk(path) for pattern in HUMAN_WALKS for path in sorted(motions.glob(pattern))],
        "race": lambda: race(motions / "bvh/cmu_converted/02_01.bvh"),
    }
    retarget_timed(motions / "deepmimic/humanoid3d_run.txt", "g1")  # the first pays for imports and for the profiles
    for name in sys.argv[1:] or [name for name in tables if name != "race" or find_spec("mink")]:
        print(markdown_table(tables[name]()) + "\n", flush=True)


if __name__ == "__main__":
    main()
