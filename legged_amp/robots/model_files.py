"""The makers' URDF and MJCF files, cut down to what compiles without their meshes and textures."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, read_bytes

_MAX_DEPTH = 100
_MAX_INCLUDES = 32
_PLACEHOLDER_KG = 1e-4
_LARGEST_RADIUS_M = 0.9  # of gyration; the usual placeholder is an inertia of 1
_USUAL_RADIUS_M = 0.05


def read_xml(path: Path) -> Element:
    try:
        root = ElementTree.fromstring(read_bytes(path, 16 * MIB))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise LeggedAmpError(f"{path}: not valid XML ({error}). Correct the file.") from error
    level = [root]
    for _ in range(_MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise LeggedAmpError(f"{path}: nested past the limit of {_MAX_DEPTH} levels. Check that it is the right file.")
    return root


def strip_urdf(urdf: Element) -> list[str]:
    """Returns the links that lose a mesh collider."""
    for element in [child for child in urdf if child.tag not in ("link", "joint")]:
        urdf.remove(element)
    for joint in urdf.findall("joint[@type='floating']"):  # the root is always free
        parent = joint.find("parent")
        anchors = [
            link for link in urdf.findall("link") if parent is not None and link.get("name") == parent.get("link")
        ]
        if anchors and anchors[0].find("inertial") is None:
            urdf.remove(joint)
            urdf.remove(anchors[0])
    meshed = []
    unsound = unsound_inertias(urdf)
    for link in urdf.findall("link"):
        meshes = [collider for collider in link.findall("collision") if collider.find("geometry/mesh") is not None]
        meshed += [link.get("name", "")] if meshes else []
        for element in link.findall("visual") + meshes:
            link.remove(element)
        # Frames and sensors are given a token mass, often with an inertia that no solid has.
        mass = _number(link.find("inertial/mass"), "value")
        if 0 <= mass < _PLACEHOLDER_KG or link.get("name") in unsound:
            for inertia in link.findall("inertial/inertia"):
                moments = np.nan_to_num([_number(inertia, key) for key in ("ixx", "iyy", "izz")])
                is_near = mass >= _PLACEHOLDER_KG and 0 < moments.mean() < mass * _LARGEST_RADIUS_M**2 / 3
                moment = str(moments.mean() if is_near else max(1e-9, mass * _USUAL_RADIUS_M**2))
                inertia.attrib.update(ixx=moment, iyy=moment, izz=moment, ixy="0", ixz="0", iyz="0")
    return meshed


def unsound_inertias(urdf: Element) -> list[str]:
    """The links whose inertia no solid of their mass has."""
    names = []
    for link in urdf.findall("link[inertial]"):
        inertia, mass = link.find("inertial/inertia"), _number(link.find("inertial/mass"), "value")
        tensor = np.array([[_number(inertia, "i" + "".join(sorted(a + b))) for a in "xyz"] for b in "xyz"])
        low, middle, high = np.linalg.eigvalsh(np.nan_to_num(tensor))
        if mass > 0 and (low <= 0 or low + middle < high * (1 - 1e-6) or high > mass * _LARGEST_RADIUS_M**2):
            names.append(link.get("name", ""))
    return names


def read_velocity_limits(urdf: Element) -> dict[str, float]:
    limits = {joint.get("name", ""): _number(joint.find("limit"), "velocity") for joint in urdf.findall("joint")}
    return {name: limit for name, limit in limits.items() if 0 < limit < 1e6}


def strip_mjcf(mjcf: Element, path: Path) -> None:
    """Leave the body tree, its motors and its geoms."""
    _inline_includes(mjcf, path)
    for element in [child for child in mjcf if child.tag not in ("compiler", "default", "worldbody", "actuator")]:
        mjcf.remove(element)
    for actuators in mjcf.findall("actuator"):
        actuators[:] = [motor for motor in actuators if "joint" in motor.attrib and motor.tag != "plugin"]
    for parent in list(mjcf.iter()):
        parent.attrib.pop("material", None)
        for child in list(parent):
            if child.tag in ("site", "camera", "light", "attach", "plugin", "flexcomp", "composite"):
                parent.remove(child)


def missing_mjcf_meshes(path: Path) -> list[str]:
    mjcf = read_xml(path)
    _inline_includes(mjcf, path)
    options = {key: value for compiler in mjcf.iter("compiler") for key, value in compiler.items()}
    folder = path.parent / options.get("meshdir", options.get("assetdir", ""))
    files = (mesh.attrib["file"] for mesh in mjcf.iterfind("asset/mesh[@file]"))
    return [file for file in dict.fromkeys(files) if not (folder / file).is_file()]


def _inline_includes(mjcf: Element, path: Path) -> None:
    for _ in range(_MAX_INCLUDES):
        parent = mjcf.find(".//include/..")
        if parent is None:
            return
        index, include = next((index, child) for index, child in enumerate(parent) if child.tag == "include")
        parent[index : index + 1] = list(read_xml(path.parent / include.get("file", "")))
    raise LeggedAmpError(f"{path}: includes go round in a circle, or past {_MAX_INCLUDES} files. Save it as one file.")


def _number(element: Element | None, key: str) -> float:
    try:
        return float("nan" if element is None else element.get(key, "nan"))
    except ValueError:
        return float("nan")  # MuJoCo's compiler names the place
