"""AMP_for_hardware's JSON clips. Nothing in a file states its leg order, so the feet columns decide it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import json_frames
from legged_amp.motion_data.formats.joint_orders import UNITREE_LEGS, leg_feet, leg_joints
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.motion_data.remarks import Evidence
from legged_amp.robots.loading import built_in_robot
from legged_amp.robots.model import Robot
from legged_amp.robots.spec import robots_to_guess

_COLUMNS = 61
_ROOT_POS, _ROOT_XYZW, _JOINTS, _FEET = slice(0, 3), slice(3, 7), slice(7, 19), slice(19, 31)
# Published files measure the feet from the centre of mass, 13 mm off. A wrong order is 100 mm off or more.
_MAX_FOOT_ERROR_M = 0.03
_EXACT_M = 0.002
_FRAMES_OF_FEET = ("the root frame", "the world frame", "the world's axes")


@dataclass(frozen=True)
class _Fit:
    legs: tuple[str, ...]
    frame: str
    error: float
    shift: float
    """The part of the error that all feet share."""
    scatter: float


def recognises(file: MotionFile) -> bool:
    return json_frames.has_frames(file)


def read(reading: Reading) -> Clip:
    frames, robot, asked = reading.file.frames, reading.robot, reading.flags.leg_order
    if frames.shape[1] != _COLUMNS:
        raise reading.error(
            f"its frames have {frames.shape[1]} columns, not AMP_for_hardware's {_COLUMNS} or motion_imitation's 19. "
            "It is another format or another robot's; save it as an .npz clip."
        )
    reading.leg_joints(UNITREE_LEGS)
    if not frames[:, _FEET].any():
        if reading.stated_joint_names():
            return json_frames.clip_of(reading, None)
        if not asked:
            raise reading.error(
                "its feet columns are empty, so kinematics cannot tell the order of its legs. Give it, as "
                "--leg-order FR FL RR RL (the original's) or --leg-order FL FR RL RR (many forks')."
            )
        return json_frames.clip_of(reading, reading.leg_joints(asked))
    fit = _best_fit(frames, robot)
    if not fit.error <= _MAX_FOOT_ERROR_M or _has_a_better_robot(frames, robot, fit):
        raise reading.misfit(
            f"in no leg order do its joint angles put the feet of '{robot.name}' where its feet columns say "
            f"(at best {fit.error * 1000:.0f} mm off)."
        )
    if asked and asked != fit.legs:
        raise reading.error(f"its feet columns show the legs {' '.join(fit.legs)}. Leave out --leg-order.")
    shifted = ", nearly all of it one shift of the origin" if fit.shift > 3 * fit.scatter + _EXACT_M else ""
    reading.remarks.append(
        Evidence(
            f"by kinematics, legs are {' '.join(fit.legs)} and feet are in {fit.frame}, "
            f"within {fit.error * 1000:.0f} mm{shifted}"
        )
    )
    return json_frames.clip_of(reading, reading.leg_joints(fit.legs))


def write(clip: Clip, robot: Robot, legs: Sequence[str] = UNITREE_LEGS) -> bytes:
    """Feet and velocities are in the root frame, as in the original."""
    import torch

    from legged_amp import rotations
    from legged_amp.robots.kinematics import Kinematics

    joints = leg_joints(robot, legs)
    if joints is None:
        raise LeggedAmpError(
            f"{clip.origin}: AMP_for_hardware holds four legs of three joints, which '{robot.name}' does not have. "
            "Choose another --format."
        )
    states = clip.states()
    feet = Kinematics(robot, dtype=torch.float64).feet_b(states.joint_pos)[:, leg_feet(robot, legs)].flatten(1)
    columns = [
        states.root_pos_w,
        np.roll(clip.model_quat(robot), -1, 1),
        states.joint_pos[:, joints],
        feet,
        rotations.rotate_inverse(states.root_quat_w, states.lin_vel_w),
        states.ang_vel_b,
        states.joint_vel[:, joints],
        np.gradient(feet.numpy(), axis=0) * clip.fps,
    ]
    header = {
        "LoopMode": "Wrap" if clip.loops else "Clamp",
        "FrameDuration": 1 / clip.fps,
        "EnableCycleOffsetPosition": True,
        "EnableCycleOffsetRotation": True,
        "MotionWeight": clip.weight,
    }
    rows = ",\n".join(map(json.dumps, np.hstack([np.asarray(part) for part in columns]).round(8).tolist()))
    return f'{json.dumps(header)[:-1]}, "Frames": [\n{rows}\n]}}\n'.encode()


def _has_a_better_robot(frames: np.ndarray, robot: Robot, fit: _Fit) -> bool:
    """The A1, Go1 and Go2 differ by less than the error that is allowed."""
    if fit.scatter <= _EXACT_M:
        return False
    others = [other for other in map(built_in_robot, robots_to_guess()) if leg_joints(other, UNITREE_LEGS)]
    return any(_best_fit(frames, other).scatter < fit.scatter / 2 for other in others if other.name != robot.name)


def _best_fit(frames: np.ndarray, robot: Robot) -> _Fit:
    import torch

    from legged_amp import rotations
    from legged_amp.robots.kinematics import Kinematics

    rows = torch.tensor(frames[:: max(1, len(frames) // 100)], dtype=torch.float32)
    angles, stated = rows[:, _JOINTS].unflatten(1, (4, 3)), rows[:, _FEET].unflatten(1, (4, 3))
    # The file's leg i, tried on all the robot's legs at once: (frame, i, robot leg, 3).
    joint_pos = torch.zeros(len(rows), 4, 12)
    joint_pos[..., leg_joints(robot, UNITREE_LEGS)] = angles.repeat(1, 1, 4)
    computed = Kinematics(robot).feet_b(joint_pos)[:, :, leg_feet(robot, UNITREE_LEGS)]
    quat = torch.nn.functional.normalize(rotations.from_xyzw(rows[:, None, _ROOT_XYZW]), dim=-1)
    readings = [stated, *(rotations.rotate_inverse(quat, stated - origin) for origin in (rows[:, None, _ROOT_POS], 0))]
    orders = torch.tensor(list(permutations(range(4))))
    gaps = torch.stack([computed[:, torch.arange(4), orders] - feet[:, None] for feet in readings])
    errors = gaps.norm(dim=-1).median(1).values.amax(-1)
    frame, order = divmod(int(errors.argmin()), len(orders))
    gap = gaps[frame, :, order]
    shift = gap.flatten(0, 1).median(0).values
    return _Fit(
        legs=tuple(UNITREE_LEGS[leg] for leg in orders[order]),
        frame=_FRAMES_OF_FEET[frame],
        error=float(errors[frame, order]),
        shift=float(shift.norm()),
        scatter=float((gap - shift).norm(dim=-1).median()),
    )
