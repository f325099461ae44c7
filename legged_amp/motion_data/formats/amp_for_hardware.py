"""AMP_for_hardware's JSON clips. Nothing in a file states its leg order, so the feet columns decide it."""

import json
import logging
import re
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import torch

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics

log = logging.getLogger(__name__)

_COLUMNS = 61
_ROOT_POS, _ROOT_XYZW, _JOINTS, _FEET = slice(0, 3), slice(3, 7), slice(7, 19), slice(19, 31)
# Published files measure the feet from the centre of mass, 13 mm off. A wrong order is 100 mm off or more.
_MAX_FOOT_ERROR_M = 0.03


def recognises(text: str) -> bool:
    return re.search(r'"(Frames|FrameDuration)"\s*:', text) is not None


def read(text: str, path: Path, kinematics: Kinematics) -> Clip:
    document = _parse(text, path)
    frames = _frames(document, path)
    seconds = _number(document, "FrameDuration", path)
    if seconds <= 0:
        raise LeggedAmpError(f"{path}: FrameDuration is {seconds}. Give the seconds between frames.")
    robot = kinematics.robot
    legs = [robot.chain(foot.body)[::-1] for foot in robot.feet]
    if [len(leg) for leg in legs] != [3] * 4 or len(robot.joints) != 12:
        raise LeggedAmpError(f"{path}: a clip of four legs with three joints each, which '{robot.name}' does not have.")
    order = _leg_order(frames, legs, kinematics, path)
    log.debug("%s: legs are in the order %s.", path, " ".join(robot.feet[leg].name for leg in order))
    return Clip(
        origin=str(path),
        robot=robot.name,
        fps=1 / seconds,
        joint_names=tuple(robot.joint_names[joint] for leg in order for joint in legs[leg]),
        root_pos=frames[:, _ROOT_POS],
        root_quat_wxyz=np.roll(frames[:, _ROOT_XYZW], 1, axis=1),
        joint_pos=frames[:, _JOINTS],
        weight=_number(document, "MotionWeight", path) if "MotionWeight" in document else 1.0,
    )


def _parse(text: str, path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise LeggedAmpError(f"{path}: a key is given twice. Keep one.")
        return dict(pairs)

    try:
        document = json.loads(text, object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise LeggedAmpError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it, or copy the whole file again."
        ) from error
    except RecursionError as error:
        raise LeggedAmpError(f"{path}: nested too deeply for a clip. Check that it is the right file.") from error
    if not isinstance(document, dict):
        raise LeggedAmpError(f"{path}: a list, not one clip. Save each clip in a file of its own.")
    return document


def _number(document: dict[str, Any], key: str, path: Path) -> float:
    if not isinstance(document.get(key), float):
        raise LeggedAmpError(f"{path}: {key} is missing or is not a number. Give it as one.")
    return document[key]


def _frames(document: dict[str, Any], path: Path) -> np.ndarray:
    rows = document.get("Frames")
    if not isinstance(rows, list) or not rows:
        raise LeggedAmpError(f"{path}: Frames is not a list of frames. Check that it is the right file.")
    for index, row in enumerate(rows):
        if not isinstance(row, list) or set(map(type, row)) != {float}:
            raise LeggedAmpError(f"{path}: frame {index} is not a list of numbers. Repair or remove it.")
        if len(row) != _COLUMNS:
            fix = (
                "Repair or remove it." if index else "It is another format or another robot's; save it as an .npz clip."
            )
            raise LeggedAmpError(
                f"{path}: frame {index} has {len(row)} columns, and AMP_for_hardware has {_COLUMNS}. {fix}"
            )
    frames = np.array(rows)
    bad = np.argwhere(~np.isfinite(frames))
    if len(bad):
        raise LeggedAmpError(
            f"{path}: frame {bad[0, 0]}, column {bad[0, 1]} (counting from 0) is NaN or infinite. "
            "Repair or cut that frame."
        )
    return frames


def _leg_order(frames: np.ndarray, legs: list[list[int]], kinematics: Kinematics, path: Path) -> tuple[int, ...]:
    """For each of the file's legs, the robot's leg whose kinematics reproduce its foot."""
    rows = torch.tensor(frames[:: max(1, len(frames) // 500)], dtype=torch.float32)
    angles, stated = rows[:, _JOINTS].unflatten(1, (4, 3)), rows[:, _FEET].unflatten(1, (4, 3))
    # The file's leg i, tried on all the robot's legs at once: (frame, i, robot leg, 3).
    joint_pos = torch.zeros(len(rows), 4, 12)
    for leg in legs:
        joint_pos[..., leg] = angles
    computed = kinematics.feet_b(joint_pos)
    quat = torch.nn.functional.normalize(rotations.from_xyzw(rows[:, None, _ROOT_XYZW]), dim=-1)
    # Forks store the feet in the root frame, in the world, or along the world's axes from the root.
    readings = [stated, *(rotations.rotate_inverse(quat, stated - origin) for origin in (rows[:, None, _ROOT_POS], 0))]
    errors = torch.stack([(computed - feet[:, :, None]).norm(dim=-1).median(0).values for feet in readings])
    worst_foot = {order: float(errors[:, range(4), order].amax(1).min()) for order in permutations(range(4))}
    best = min(worst_foot, key=worst_foot.__getitem__)
    if not worst_foot[best] <= _MAX_FOOT_ERROR_M:
        raise LeggedAmpError(
            f"{path}: in no leg order do its joint angles put the feet of '{kinematics.robot.name}' where its feet "
            f"columns say (at best {worst_foot[best] * 1000:.0f} mm off). It is for another robot, or those columns "
            "are not filled in. Use a clip for this robot, or save it as an .npz clip with joint names."
        )
    return best
