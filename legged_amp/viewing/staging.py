"""Takes of a policy and of a clip."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from legged_amp import rotations
from legged_amp.configs.experiment import EngineSettings
from legged_amp.envs.height_map import places_of
from legged_amp.envs.reference_gaits import ReferenceGait
from legged_amp.envs.starts import exam_starts
from legged_amp.evaluation.crossing import on
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options
from legged_amp.files import short_name
from legged_amp.motion_data.clip import Clip
from legged_amp.retargeting.pipeline import Retargeted
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState, describe_twist
from legged_amp.sim.terrain.kinds import describe_size
from legged_amp.sim.terrain.tiles import Terrain, Tile
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.steering import Script
from legged_amp.viewing.retargeting_plot import source_bones
from legged_amp.viewing.take import FPS, Take, averaged, beside, size_of, smooth_heading, smoothed

_USUAL_SECONDS, _LONGEST_SCRIPT_S = 10, 60


def drive_from_rest(
    controller: AnyController,
    kinematics: Kinematics,
    engine: EngineSettings,
    tile: Tile | None,
    script: Script | None = None,
) -> Drive:
    options = evaluation_options(engine, 1)
    start = script.states[:1] if script and script.starts_lying else exam_starts(kinematics, 1, 1)
    if tile:
        options, start = replace(options, terrain=Terrain(((tile,),))), on(tile, start)
    return Drive(controller, kinematics, engine.name, options, start, engine.evaluation_delay)


def take_of_policy(
    controller: AnyController,
    task: Task,
    engine: EngineSettings,
    seconds: float | None,
    asked: Sequence[Sequence[float]] = (),
    tile: Tile | None = None,
    styles: Sequence[str] = (),
) -> Take:
    """The commands, by default the task's tour, share the time equally. By default a script is shown to its end."""
    kinematics, steering = Kinematics(task.robot), task.steering()
    seconds = seconds or (min(steering.script.seconds, _LONGEST_SCRIPT_S) if steering.script else _USUAL_SECONDS)
    # The shorter of the two lists holds its last entry.
    commands = [
        steering.command(asked[: turn + 1][-1], *styles[: turn + 1][-1:])
        for turn in range(max(len(asked), len(styles)) if asked else 0)
    ] or steering.tour(bool(tile), styles)
    dt, count = engine.control_dt, max(2, round(seconds * FPS))
    part_of_frame = np.arange(count) * len(commands) // count
    rows, fallen, steps = [], [], 0
    with closing(drive_from_rest(controller, kinematics, engine, tile, steering.script)) as drive:
        for frame, part in enumerate(part_of_frame.tolist()):
            while steps < round(frame / FPS / dt):
                drive.step(torch.tensor([commands[part]]).float())
                steps += 1
            rows.append(drive.posture.state.packed[0])
            fallen.append(bool(drive.is_down))
    states, size = RobotState(torch.stack(rows)), size_of(kinematics.robot)
    poses, seen = poses_of(states), points_seen(states, drive.height_points, tile)
    if script := steering.script:
        due = [script.row_at(frame / FPS) for frame in range(count)]
        places, heading = smoothed(poses[:, :3]), smooth_heading(poses)
        ghost = _on_ground(placed_beside(poses_of(script.states[due]), places, heading, size, turns=False), tile)
        stages: list[tuple[str, ...]] = [(f"ghost\t{script.name}", f"time\t{script.stages[row]}") for row in due]
        return Take(
            kinematics.robot,
            size,
            poses,
            stages,
            ghost=ghost,
            moments=[script.stages[row] for row in due],
            tile=tile,
            seen=seen,
        )
    posture = Posture(states, kinematics)
    measured = steering.measured(posture)
    is_measured = bool(measured.shape[-1])  # if the commands are no velocity, the video says how the robot moves
    measured, describe = (measured, steering.describe) if is_measured else (posture.twist_b, describe_twist)
    gaits = [steering.ghost(command) for command in commands]
    # On terrain a ghost of a gait would walk through the steps.
    has_ghost = any(gaits) and not tile
    standing = poses_of(exam_starts(kinematics, 1, 1))
    ghost = np.concatenate(
        [_in_step(gait, own) if gait else standing.repeat(len(own), 0) for index, gait in enumerate(gaits)
         if len(own := poses[part_of_frame == index])]
    )  # fmt: skip
    ghost = placed_beside(ghost, smoothed(poses[:, :3]), smooth_heading(poses), size)
    names = [gait.name if gait else "the standing pose" for gait in gaits]
    captions: list[tuple[str, ...]] = [
        (
            f"command\t{steering.describe(commands[part])}",
            f"measured\t{'fallen' if fell else describe(values)}",
            *([f"ground\t{tile.kind}, {describe_size(tile.kind, tile.size)}"] if tile else []),
            *([f"ghost\t{names[part]}"] if has_ghost else []),
        )
        for part, values, fell in zip(part_of_frame.tolist(), averaged(measured.numpy()).tolist(), fallen, strict=True)
    ]
    return Take(kinematics.robot, size, poses, captions, ghost=ghost if has_ghost else None, tile=tile, seen=seen)


def take_of_clip(clip: Clip, robot: Robot, seconds: float | None = None, source: Retargeted | None = None) -> Take:
    """``source`` is a retargeting of the same motion, whose source is shown beside the robot."""
    times = np.arange(max(2, 1 + int(min(clip.duration, seconds or np.inf) * FPS))) / FPS
    frames = np.minimum((times * clip.fps).round().astype(int), len(clip.root_pos) - 1)
    states = RobotState(clip.posture(Kinematics(robot)).state.packed)
    poses, size = _interpolated(poses_of(states), times * clip.fps), size_of(robot)
    twists = averaged(Posture(states[frames], Kinematics(robot)).twist_b.numpy())
    legend = (f"lines\tthe source, {short_name(source.clip.origin)}",) if source else ()
    numbers = source.source.in_the_file(frames) if source and source.clip is clip else frames
    captions = [
        (f"clip\t{short_name(clip.origin)}, frame {frame}", f"measured\t{describe_twist(twist)}", *legend)
        for frame, twist in zip(numbers, twists, strict=True)
    ]
    skeleton = None
    if source:
        # Each is shown about its own hips, since a pinned foot leaves the robot a little behind or ahead.
        same = (frames / (len(clip.root_pos) - 1) * (len(source.clip.root_pos) - 1)).round().astype(int)
        hips = source.scaled.scale * source.source.hips.mean(1)[same]
        shift = (smoothed(poses[:, :3] - hips) + beside(smooth_heading(poses), size)) * (1, 1, 0)
        skeleton = source_bones(source)[same] + shift[:, None, None]
    return Take(robot, size, poses, captions, skeleton=skeleton, moments=[*map(str, numbers)])


def poses_of(states: RobotState) -> np.ndarray:
    return torch.cat([states.root_pos_w, states.root_quat_w, states.joint_pos], -1).double().numpy()


def points_seen(states: RobotState, points: torch.Tensor | None, tile: Tile | None) -> np.ndarray | None:
    """(states, points, 3), on the ground."""
    if points is None:
        return None
    places = places_of(states.root_pos_w, rotations.heading(states.root_quat_w), points).numpy()
    return np.dstack([places, tile.height_at(places) if tile else 0 * places[..., 0]])


def looped(reference: ReferenceGait, times: np.ndarray) -> np.ndarray:
    """Its whole strides, over and over, facing along X."""
    gait, states = reference.gait, reference.states
    last, stride = len(states.packed) - 1, gait.fps / gait.cadence_hz
    poses = poses_of(states.turned(-rotations.heading(states.root_quat_w)))
    return _interpolated(poses, times * gait.fps % (last // stride * stride or last))


def placed_beside(
    ghost: np.ndarray, places: np.ndarray, heading: np.ndarray, size: float, turns: bool = True
) -> np.ndarray:
    """A ghost that ``turns`` with the robot faces along X before."""
    turn = Rotation.from_rotvec(heading[:, None] * (0, 0, turns)) * Rotation.from_quat(ghost[:, 3:7], scalar_first=True)
    return np.column_stack(
        [(places + beside(heading, size))[:, :2], ghost[:, 2], turn.as_quat(scalar_first=True), ghost[:, 7:]]
    )


def _on_ground(ghost: np.ndarray, tile: Tile | None) -> np.ndarray:
    if tile:
        ghost[:, 2] += smoothed(tile.height_at(ghost[:, :2], in_gaps=False))
    return ghost


def _in_step(reference: ReferenceGait, poses: np.ndarray) -> np.ndarray:
    """From the point in its stride that keeps it closest to the robot."""
    starts = np.linspace(0, 1 / reference.gait.cadence_hz, 16, endpoint=False)
    tries = (looped(reference, start + np.arange(len(poses)) / FPS) for start in starts)
    return min(tries, key=lambda ghost: float(np.square(ghost - poses)[:, 7:].sum()))


def _interpolated(poses: np.ndarray, frames: np.ndarray) -> np.ndarray:
    poses[:, 3:7] = rotations.without_sign_flips(torch.tensor(poses[:, 3:7])).numpy()
    return np.stack([np.interp(frames, np.arange(len(poses)), column) for column in poses.T], 1)
