"""From a file to a retargeted clip, with the figures that judge it."""

from dataclasses import dataclass, replace

import numpy as np

from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.editing import blur
from legged_amp.motion_data.remarks import Evidence
from legged_amp.motion_data.skeletons.registry import read_skeleton
from legged_amp.motion_data.source_files import is_mocap, read_robot_clip
from legged_amp.retargeting.anatomy import Anatomy, anatomy_of
from legged_amp.retargeting.contacts import find_contacts
from legged_amp.retargeting.goals import set_problem
from legged_amp.retargeting.performer import Performer, performer_of_clip
from legged_amp.retargeting.profile import performer_of_skeleton
from legged_amp.retargeting.quality import Quality, judge
from legged_amp.retargeting.scaling import ScaledSource, scale_to_robot
from legged_amp.retargeting.solver import solve
from legged_amp.retargeting.standardising import standardise
from legged_amp.robots.frames import as_quat
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_source_robot
from legged_amp.robots.model import Robot


@dataclass(frozen=True)
class Retargeted:
    clip: Clip
    quality: Quality
    source: Performer
    scaled: ScaledSource
    anatomy: Anatomy
    floor: float
    """Its height in the source, were the source's feet like the robot's."""


def read_performer(file: MotionFile, for_biped: bool, flags: ReadSettings, settings: RetargetSettings) -> Performer:
    if is_mocap(file):
        skeleton, name = read_skeleton(file, flags)
        source = performer_of_skeleton(skeleton, name, settings.profile, for_biped)
        unit, up_axis = skeleton.unit_m, skeleton.up_axis
        remarks = (f"read as {name}", *source.remarks)
    else:
        read = read_robot_clip(file, load_source_robot(flags.source_robot) if flags.source_robot else None, flags)
        source, unit, up_axis = performer_of_clip(read.clip, read.robot), 1.0, "z"
        named = "" if flags.source_robot else " (--source-robot sets another)"
        remarks = (f"read as {read.format_name}, for the robot '{read.robot.name}'{named}", *read.remarks)
    return standardise(replace(source, remarks=remarks), settings, unit, up_axis)


def retarget_file(file: MotionFile, robot: Robot, flags: ReadSettings, settings: RetargetSettings) -> Retargeted:
    anatomy = anatomy_of(robot)
    return retarget(read_performer(file, anatomy.is_biped, flags, settings), anatomy, settings)


def retarget(source: Performer, anatomy: Anatomy, settings: RetargetSettings) -> Retargeted:
    robot = anatomy.robot
    if source.is_biped != anatomy.is_biped:
        raise LeggedAmpError(
            f"{source.origin}: a motion on {len(source.legs)} legs, and '{robot.name}' has {len(robot.feet)}. "
            "Choose a robot with as many."
        )
    contacts = find_contacts(source)
    scaled = scale_to_robot(source, contacts, anatomy)
    if not (np.linalg.det(scaled.root_turn) > 0.99).all():
        raise LeggedAmpError(f"{source.origin}: its hips and shoulders fall on one line. Check the skeleton's profile.")
    # Gravity does not scale. A smaller body falls, and so steps, quicker by the square root.
    fps = source.fps / np.sqrt(scaled.scale) if settings.scale_time else source.fps
    motion = solve(anatomy, set_problem(source, scaled, contacts, anatomy, fps))
    notes = {"contacts": contacts.down[:, np.argsort(list(anatomy.feet.values()))]}
    root_quat = as_quat(motion.root_turn)
    clip = Clip(
        source.origin, robot.name, fps, robot.joint_names, motion.root_pos, root_quat, motion.joint_pos, 1.0, notes
    )
    clip = with_notes_of(source, _lifted_out_of_the_floor(clip, anatomy.kinematics))
    floor = contacts.floor.mean() - anatomy.end_height / scaled.scale
    quality, wrong = judge(clip, scaled, anatomy)
    if wrong and settings.refuse_wrong:
        raise LeggedAmpError(
            f"{source.origin}: '{robot.name}' cannot do this motion: {'; '.join(wrong)}. Check --up-axis, --fps and "
            "--profile, or cut that part out. --refuse-wrong false keeps the result, to be looked at."
        )
    return Retargeted(clip, quality, replace(source, remarks=remarks_on(source, clip)), scaled, anatomy, floor)


def remarks_on(source: Performer, clip: Clip) -> tuple[str, ...]:
    if abs(clip.fps / source.fps - 1) < 0.005:
        return source.remarks
    tempo = (
        f"it plays at {clip.fps / source.fps:.0%} of its tempo, to suit the robot's size (--scale-time false keeps it)"
    )
    return (*source.remarks, Evidence(tempo))


def with_notes_of(source: Performer, clip: Clip) -> Clip:
    """The source's weight, label and notes, and the clip's own contacts."""
    notes = source.notes | {"contacts": clip.notes["contacts"]}
    return replace(clip, origin=source.origin, weight=source.weight, label=source.label, notes=notes)


def _lifted_out_of_the_floor(clip: Clip, kinematics: Kinematics) -> Clip:
    """Where the joints' limits had the last word."""
    depth = np.maximum(-clip.posture(kinematics).sole_heights.amin(-1).double().numpy() - 1e-3, 0)
    return replace(clip, root_pos=clip.root_pos + np.maximum(depth, blur(depth, 1))[:, None] * (0, 0, 1))
