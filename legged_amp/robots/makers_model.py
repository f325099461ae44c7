"""A URDF or MJCF file as a robot with true masses, and what had to be made up or left out on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.body_tree import MASSLESS_KG, body_tree_of, compile_file, read_body_tree, weighed_by_meshes
from legged_amp.robots.feet import find_feet, limbs_hang_along_y
from legged_amp.robots.model import Robot
from legged_amp.robots.model_files import missing_mjcf_meshes, read_xml, strip_mjcf, strip_urdf, unsound_inertias

_Y_UP = (0.5, 0.5, 0.5, 0.5)  # the frame of a model that has Y up and Z forward


@dataclass(frozen=True)
class MakersModel:
    robot: Robot
    """With no feet and no gains yet."""
    meshed: list[str]
    """Links whose mesh colliders are left out."""
    remarks: list[str]


def read_makers_model(path: Path, fixed: Sequence[str] = ()) -> MakersModel:
    document = _read_document(path)
    model = _read_urdf(document, path, fixed) if document.tag == "robot" else _read_mjcf(document, path, fixed)
    names = [body.name for body in model.robot.bodies]
    for body in model.robot.bodies:
        if body.mass < MASSLESS_KG and names.count(body.name) > 1:
            raise LeggedAmpError(
                f"{path}: the body '{body.name}' has several hinges. Nest a body for each, with a small <inertial>."
            )
        if body.mass < MASSLESS_KG:
            raise LeggedAmpError(
                f"{path}: the moving link '{body.name}' has no mass. Give it an <inertial>, or each hinge a body."
            )
    return model


def read_for_kinematics(path: Path) -> Robot:
    """With its feet, and turned upright if it has Y up. Its masses may be wrong, so it is no good for physics."""
    document = _read_document(path)
    if document.tag == "robot":
        strip_urdf(document)
        for inertia in document.findall("link/inertial/inertia"):  # unused here, and often impossible
            inertia.attrib.update(ixx="1", iyy="1", izz="1", ixy="0", ixz="0", iyz="0")
    else:
        strip_mjcf(document, path)
    robot = read_body_tree(document, path)
    if limbs_hang_along_y(robot):
        robot = read_body_tree(document, path, _Y_UP)
    return robot.model_copy(update={"feet": find_feet(robot)})


def _read_document(path: Path) -> Element:
    document = read_xml(path)
    if document.tag not in ("robot", "mujoco"):
        raise LeggedAmpError(f"{path}: starts with <{document.tag}>, not <robot> or <mujoco>. Give a URDF or an MJCF.")
    return document


def _read_urdf(urdf: Element, path: Path, fixed: Sequence[str]) -> MakersModel:
    if any("xacro" in element.tag for element in urdf.iter()):
        raise LeggedAmpError(f"{path}: holds xacro macros. Expand them first: xacro FILE > robot.urdf")
    remarks = []
    if unsound := unsound_inertias(urdf):
        remarks.append(f"Placeholder or impossible inertias are replaced by possible ones, on: {', '.join(unsound)}.")
    if mimics := [joint.get("name", "") for joint in urdf.findall("joint[mimic]") if joint.get("type") != "fixed"]:
        remarks.append(f"Mimic joints are given motors of their own: {', '.join(mimics)}.")
    meshed = strip_urdf(urdf)
    return MakersModel(read_body_tree(urdf, path, fixed=fixed), meshed, remarks)


def _read_mjcf(mjcf: Element, path: Path, fixed: Sequence[str]) -> MakersModel:
    ties = [tag for tag in ("equality", "tendon") if mjcf.find(f"{tag}/*") is not None]
    remarks = [f"The model's <{tag}> is left out: every joint moves by itself." for tag in ties]
    strip_mjcf(mjcf, path)
    weighed_by_mesh = weighed_by_meshes(mjcf, path)
    if not weighed_by_mesh:
        return MakersModel(read_body_tree(mjcf, path, fixed=fixed), [], remarks)
    if missing := missing_mjcf_meshes(path):
        raise LeggedAmpError(
            f"{path}: each of {', '.join(weighed_by_mesh)} takes its mass from a mesh, and these files are missing: "
            f"{', '.join(missing)}. Put them back, or give each of those bodies an <inertial>."
        )
    try:
        return MakersModel(body_tree_of(compile_file(path), path, {}, fixed=fixed), [], remarks)
    except ValueError as error:
        raise LeggedAmpError(
            f"{path}: '{weighed_by_mesh[0]}' takes its mass from a mesh, and the model does not load with its meshes "
            f"({' '.join(str(error).split())}). Put them back, or give each body an <inertial>."
        ) from error
