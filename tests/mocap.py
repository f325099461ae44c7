"""Synthetic motion capture: a walking person and a trotting dog, saved in each skeleton format."""

import json
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

MIXAMO = "{}UpLeg {}Leg {}Foot {}ToeBase {}Arm {}ForeArm {}Hand"
Y_UP = Rotation.from_quat([0.5, 0.5, 0.5, 0.5]).inv()
SPEED, CADENCE = 1.0, 1.0


@dataclass
class Motion:
    """In metres, X forward and Z up. Each joint is (name, parent, offset, rotation by frame)."""

    fps: float
    root_pos: np.ndarray
    joints: list


def pitch(angles):
    return Rotation.from_rotvec(np.outer(angles, (0, 1, 0)))


def leg_angles(strides, height, bone, duty, stroke, lift):
    """Hip and knee pitch that keep the foot still in stance."""
    phase = strides % 1
    swing = np.clip((phase - duty) / (1 - duty), 0, 1)
    ahead = stroke * duty / 2 + stroke * (swing**2 * (3 - 2 * swing) - phase)
    below = height - lift * np.sin(np.pi * swing)
    bend = np.arccos(np.hypot(ahead, below) / (2 * bone))
    return -np.arctan2(ahead, below) - bend, 2 * bend


def person(seconds=2.0, fps=60, names=MIXAMO, sides=("Left", "Right")):
    times = np.arange(round(seconds * fps) + 1) / fps
    still = pitch(0 * times)
    twist = Rotation.from_rotvec(np.outer(0.15 * np.cos(2 * np.pi * CADENCE * times), (0, 0, 1)))
    joints = [("Hips", -1, (0, 0, 0), still), ("Spine", 0, (0, 0, 0.1), twist * pitch(0 * times + 0.1))]
    for side, sign in zip(sides, (1, -1), strict=True):
        strides, first = CADENCE * times + (sign < 0) / 2, len(joints)
        hip, knee = leg_angles(strides, 0.76, 0.43, 0.6, SPEED / CADENCE, 0.08)
        parts = [
            (0, (0, 0.09 * sign, 0), pitch(hip)),
            (first, (0, 0, -0.43), pitch(knee)),
            (first + 1, (0, 0, -0.43), pitch(-hip - knee)),
            (first + 2, (0.14, 0, -0.06), still),
            (1, (0, 0.19 * sign, 0.4), pitch(0.5 * np.cos(2 * np.pi * strides))),
            (first + 4, (0, 0.03 * sign, -0.29), pitch(0 * times - 0.6)),
            (first + 5, (0, 0, -0.25), still),
        ]
        joints += [(name.format(side), *part) for name, part in zip(names.split(), parts, strict=True)]
    return Motion(fps, np.stack([SPEED * times, 0 * times, 0 * times + 0.84], 1), joints)


def standing(seconds=1.0, fps=30):
    """A person who is still, with the arms hanging and the thumbs forward."""
    count = round(seconds * fps) + 1
    angles = {"UpLeg": -0.15, "Leg": 0.3, "Foot": -0.15}
    joints = [
        (*joint[:3], pitch(np.full(count, angles.get(joint[0].removeprefix("Left").removeprefix("Right"), 0.0))))
        for joint in person(0.1).joints
    ]
    return Motion(fps, np.tile((0, 0, 0.93), (count, 1)), joints)


def posed(motion, **turns):
    """With other rotations for the named joints, each as rotation vectors: one for all frames, or one for each."""
    shape = motion.root_pos.shape
    joints = [
        (*joint[:3], Rotation.from_rotvec(np.array(np.broadcast_to(turns[joint[0]], shape), float)))
        if joint[0] in turns
        else joint
        for joint in motion.joints
    ]
    return Motion(motion.fps, motion.root_pos, joints)


def ramp(motion, start=0.2, end=0.8):
    """(frames, 1): smoothly from 0 to 1, between those shares of the motion."""
    share = np.clip((np.linspace(0, 1, len(motion.root_pos)) - start) / (end - start), 0, 1)
    return (share**2 * (3 - 2 * share))[:, None]


def dog(seconds=1.5, fps=60):
    times = np.arange(round(seconds * fps) + 1) / fps
    joints = [("b_Hips", -1, (0, 0, 0), pitch(0 * times))]
    for names, x, lag in (("b_{}Arm b_{}ForeArm b_{}Finger", 0.25, 0), ("b_{}LegUpper b_{}Leg b_{}Toe", -0.25, 0.5)):
        for side, sign in (("Left", 1), ("Right", -1)):
            hip, knee = leg_angles(2 * times + lag + (sign < 0) / 2, 0.4, 0.26, 0.5, 0.5, 0.07)
            first = len(joints)
            parts = [(0, (x, 0.07 * sign, 0), hip), (first, (0, 0, -0.26), knee), (first + 1, (0, 0, -0.26), 0 * hip)]
            joints += [(n.format(side), p, at, pitch(a)) for n, (p, at, a) in zip(names.split(), parts, strict=True)]
    return Motion(fps, np.stack([times, 0 * times, 0 * times + 0.42], 1), joints)


def world_positions(motion):
    poses = []
    for _, parent, offset, turn in motion.joints:
        pos, above = poses[parent] if parent >= 0 else (motion.root_pos, Rotation.identity())
        poses.append((pos + above.apply(offset), above * turn))
    return {joint[0]: pos for joint, (pos, _) in zip(motion.joints, poses, strict=True)}


def as_bvh(motion, axes=Y_UP, unit=0.01, order="ZXY", turn=0.0, lift=0.0, t_poses=0, six_channels=False, prefix=""):
    heading, columns, lines = Rotation.from_euler("z", turn, degrees=True), [], ["HIERARCHY"]

    def write(index):
        name, parent, offset, rotation = motion.joints[index]
        offset, channels = axes.apply(offset) / unit, [f"{axis}rotation" for axis in order]
        if parent < 0 or six_channels:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            track = axes.apply(heading.apply(motion.root_pos) + np.array([0, 0, lift])) / unit
            columns.append(track if parent < 0 else np.broadcast_to(offset, track.shape))
        angles = (axes * (heading * rotation if parent < 0 else rotation) * axes.inv()).as_euler(order, degrees=True)
        columns.append(angles)
        lines.extend([f"{'ROOT' if parent < 0 else 'JOINT'} {prefix}{name}", "{", "OFFSET {} {} {}".format(*offset)])
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child, joint in enumerate(motion.joints) if joint[1] == index]
        for child in children:
            write(child)
        lines.extend(["}"] if children else ["End Site", "{", "OFFSET 0 0 0", "}", "}"])

    write(0)
    rows = np.hstack(columns)
    rows = np.vstack([np.zeros((t_poses, rows.shape[1])), rows])
    lines += ["MOTION", f"Frames: {len(rows)}", f"Frame Time: {1 / motion.fps:.8f}"]
    return "\n".join(lines + [" ".join(f"{value:.6f}" for value in row) for row in rows]) + "\n"


def walking_person(seconds=2.0, **saving):
    return as_bvh(person(seconds), **saving)


def as_acclaim(motion, axis_degrees=(10, -20, 30)):
    """A bone leads to each joint, and is turned as that joint's parent is. Returns the .asf and the .amc."""
    frame, asf = (
        Rotation.from_euler("xyz", axis_degrees, degrees=True),
        [":root", "order TX TY TZ RX RY RZ", ":bonedata"],
    )
    names, tracks = ["root"] + [joint[0] for joint in motion.joints[1:]], {}
    for name, parent, offset, _ in motion.joints[1:]:
        vector = Y_UP.apply(offset) / 0.056444
        asf += ["begin", f"name {name}", "direction {} {} {}".format(*vector / np.linalg.norm(vector))]
        asf += [f"length {np.linalg.norm(vector)}", "axis {} {} {} XYZ".format(*axis_degrees), "dof rx ry rz", "end"]
        turn = Y_UP * motion.joints[parent][3] * Y_UP.inv()
        tracks[name] = (frame.inv() * turn * frame).as_euler("xyz", degrees=True)
    asf += [":hierarchy", "begin", *(f"{names[joint[1]]} {joint[0]}" for joint in motion.joints[1:]), "end"]
    tracks["root"] = np.hstack([Y_UP.apply(motion.root_pos) / 0.056444, 0 * motion.root_pos])
    amc = [":FULLY-SPECIFIED", ":DEGREES"]
    for index in range(len(motion.root_pos)):
        amc += [str(index + 1), *(f"{name} {' '.join(map(str, track[index]))}" for name, track in tracks.items())]
    return "\n".join(asf), "\n".join(amc)


def as_deepmimic(motion):
    """The character file and the motion."""
    entries, columns = [], [np.full((len(motion.root_pos), 1), 1 / motion.fps), Y_UP.apply(motion.root_pos)]
    for name, parent, offset, turn in motion.joints:
        attach = dict(zip(("AttachX", "AttachY", "AttachZ"), Y_UP.apply(offset), strict=True))
        entries.append({"Name": name, "Type": "spherical" if parent >= 0 else "none", "Parent": parent} | attach)
        columns.append((Y_UP * turn * Y_UP.inv()).as_quat(scalar_first=True))
    frames = np.hstack(columns)
    frames[-1, 0] = 0
    return json.dumps({"Skeleton": {"Joints": entries}}), json.dumps({"Loop": "none", "Frames": frames.tolist()})


def as_poselib(motion, is_local=True):
    names, parents, offsets, turns = map(list, zip(*motion.joints, strict=True))
    for index, parent in enumerate(parents):
        turns[index] = turns[index] if is_local or parent < 0 else turns[parent] * turns[index]

    def wrapped(values):
        return {"arr": np.array(values), "context": {"dtype": "float32"}}

    return {
        "rotation": wrapped(np.stack([turn.as_quat() for turn in turns], 1)),
        "root_translation": wrapped(motion.root_pos),
        "skeleton_tree": {
            "node_names": names,
            "parent_indices": wrapped(parents),
            "local_translation": wrapped(offsets),
        },
        "is_local": is_local,
        "fps": motion.fps,
    }


def as_keypoints(motion):
    at, order = world_positions(motion), ["b_Hips"] * 27
    for start, length, names in ((6, 5, "Arm ForeArm Finger"), (16, 4, "LegUpper Leg Toe")):
        for first, side in ((start, "Left"), (start + length, "Right")):
            hip, knee, foot = (f"b_{side}{name}" for name in names.split())
            order[first : first + length] = [hip, *[knee] * (length - 2), foot]
    rows = np.hstack([Y_UP.apply(at[name]) for name in order])
    return "\n".join(",\t".join(f"{value:.6f}" for value in row) for row in rows)
