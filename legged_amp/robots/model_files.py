"""The makers' URDF and MJCF files, cut down to what compiles without their meshes and textures."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, read_bytes

_MAX_DEPTH = 100
_MAX_INCLUDES = 32
_PLACEHOLDER_KG = 1e-4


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
    meshed = []
    for link in urdf.findall("link"):
        meshes = [collider for collider in link.findall("collision") if collider.find("geometry/mesh") is not None]
        meshed += [link.get("name", "")] if meshes else []
        for element in link.findall("visual") + meshes:
            link.remove(element)
        # Frames and sensors are given a token mass, often with an inertia that no solid has.
        if 0 <= _number(link.find("inertial/mass"), "value") < _PLACEHOLDER_KG:
            for inertia in link.findall("inertial/inertia"):
                inertia.attrib.update(ixx="1e-9", iyy="1e-9", izz="1e-9", ixy="0", ixz="0", iyz="0")
    return meshed


def read_velocity_limits(urdf: Element) -> dict[str, float]:
    limits = {joint.get("name", ""): _number(joint.find("limit"), "velocity") for joint in urdf.findall("joint")}
    return {name: limit for name, limit in limits.items() if 0 < limit < 1e6}


def strip_mjcf(mjcf: Element, path: Path) -> None:
    """Leave the body tree, with its joints and primitive colliders."""
    _inline_includes(mjcf, path)
    for element in [child for child in mjcf if child.tag not in ("compiler", "default", "worldbody")]:
        mjcf.remove(element)
    for parent in list(mjcf.iter()):
        parent.attrib.pop("material", None)
        for child in list(parent):
            needs_asset = child.tag == "geom" and ("mesh" in child.attrib or "hfield" in child.attrib)
            if needs_asset or child.tag in ("site", "camera", "light", "attach", "plugin", "flexcomp", "composite"):
                parent.remove(child)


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
