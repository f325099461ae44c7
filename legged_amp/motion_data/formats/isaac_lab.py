"""Isaac Lab's AMP archives, in which joints and bodies have names."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.archives import pack_npz
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.joint_orders import as_hinge_angles
from legged_amp.motion_data.formats.reading import Reading, link_errors
from legged_amp.robots.frames import Frames, as_matrix, as_quat
from legged_amp.robots.model import Robot


def recognises(file: MotionFile) -> bool:
    return file.fields.has("dof_positions") or file.fields.has("body_positions")


def read(reading: Reading) -> Clip:
    fields, robot = reading.file.fields, reading.robot
    joints, bodies = fields.names("dof_names"), fields.names("body_names")
    angles = fields.numbers("dof_positions", None, len(joints))
    positions = fields.numbers("body_positions", len(angles), len(bodies), 3)
    quats = fields.numbers("body_rotations", len(angles), len(bodies), 4)
    joint_pos = reading.joints_by_name(joints, angles)
    # A URDF may have a bare "base" with the "trunk" in the same place, and simulators keep either.
    root = robot.links[robot.bodies[0].name]
    roots = [bodies.index(name) for name, link in robot.links.items() if name in bodies and link == root]
    if not roots:
        raise reading.misfit(f"body_names lacks '{robot.bodies[0].name}', the root of '{robot.name}'.")
    fps = reading.fps_of(fields)
    hinged = reading.clip(fps, positions[:, roots[0]], quats[:, roots[0]], "wxyz", joint_pos)
    dialects = [hinged, replace(hinged, joint_pos=as_hinge_angles(robot, joint_pos))]
    errors = [link_errors(robot, clip, bodies, positions) for clip in dialects]
    best = int(sum(errors[1].values()) < sum(errors[0].values()))
    reading.check_links(errors[best])
    return dialects[best]


def write(clip: Clip, robot: Robot) -> bytes:
    frames = Frames.of(robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())
    positions = np.stack([frames.link_origin(link) for link in robot.links.values()], 1)
    quats = np.stack([as_quat(frames.link_turn(link)) for link in robot.links.values()], 1)
    order = robot.joints_in_model_order
    motion = {
        "dof_positions": clip.joint_pos[:, order],
        "dof_velocities": np.gradient(clip.joint_pos[:, order], axis=0) * clip.fps,
        "body_positions": positions,
        "body_rotations": quats,
        "body_linear_velocities": np.gradient(positions, axis=0) * clip.fps,
        "body_angular_velocities": np.stack([_spin(body, clip.fps) for body in quats.swapaxes(0, 1)], 1),
    }
    names = {"dof_names": [robot.joint_names[joint] for joint in order], "body_names": list(robot.links)}
    return pack_npz({"fps": clip.fps} | names | {key: values.astype(np.float32) for key, values in motion.items()})


def _spin(quats: np.ndarray, fps: float) -> np.ndarray:
    """In the world frame, by central differences."""
    turns = as_matrix(quats)
    steps = Rotation.from_matrix(turns[1:] @ turns[:-1].mT).as_rotvec() * fps
    return (np.concatenate([steps[:1], steps]) + np.concatenate([steps, steps[-1:]])) / 2
