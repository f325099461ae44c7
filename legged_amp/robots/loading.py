"""From a spec and its URDF to the robot model. MuJoCo's compiler reads the URDF and merges fixed links."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.files import MIB, read_bytes
from legged_amp.robots.model import Body, Collider, Foot, Joint, Robot
from legged_amp.robots.spec import FootSpec, JointSpec, RobotSpec, find_spec, find_urdf, read_spec

log = logging.getLogger(__name__)

_SHAPES = {int(getattr(mujoco.mjtGeom, f"mjGEOM_{s.upper()}")): s for s in ("sphere", "capsule", "cylinder", "box")}
_UNLIMITED_RAD = 1e3


def load_robot(name_or_path: str) -> Robot:
    spec_path = find_spec(name_or_path)
    spec = read_spec(spec_path)
    urdf_path = find_urdf(spec, spec_path)
    urdf = _read_urdf(urdf_path)
    _check_names(spec, urdf, spec_path)
    model = _compile(urdf, spec, urdf_path)
    feet = tuple(_foot(model, foot) for foot in spec.feet)
    return Robot(
        name=spec.name,
        bodies=tuple(_body(model, index, feet) for index in range(model.nbody - 1)),
        joints=tuple(_joint(model, joint, spec_path) for joint in spec.joints),
        feet=feet,
    )


def _read_urdf(path: Path) -> ElementTree.Element:
    """The URDF without its meshes, which physics here never uses."""
    try:
        urdf = ElementTree.fromstring(read_bytes(path, 16 * MIB))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise LeggedAmpError(f"{path}: not valid XML ({error}). Correct the file.") from error
    if urdf.tag != "robot":
        raise LeggedAmpError(f"{path}: starts with <{urdf.tag}>, not <robot>. Point 'urdf' at a URDF file.")
    for element in [child for child in urdf if child.tag not in ("link", "joint")]:
        urdf.remove(element)
    meshed = []
    for link in urdf.findall("link"):
        meshes = [collider for collider in link.findall("collision") if collider.find("geometry/mesh") is not None]
        meshed += [link.get("name", "")] if meshes else []
        for element in link.findall("visual") + meshes:
            link.remove(element)
    if meshed:
        log.warning("%s: mesh colliders are left out, on: %s.", path, ", ".join(meshed))
    return urdf


def _check_names(spec: RobotSpec, urdf: ElementTree.Element, spec_path: Path) -> None:
    moving = {j.get("name", ""): j.get("type") for j in urdf.findall("joint") if j.get("type") != "fixed"}
    for name, kind in moving.items():
        if kind not in ("revolute", "continuous"):
            raise LeggedAmpError(f"{spec_path}: the URDF's joint '{name}' is {kind}. Only hinges work; make it fixed.")
    listed = [joint.name for joint in spec.joints]
    _check_listed(listed, moving, "moving joint", spec_path)
    links = [link.get("name", "") for link in urdf.findall("link")]
    _check_listed([foot.link for foot in spec.feet], links, "link", spec_path)
    if missing := [name for name in moving if name not in listed]:
        raise LeggedAmpError(f"{spec_path}: 'joints' lacks the URDF's {', '.join(missing)}. List every moving joint.")


def _check_listed(names: list[str], known: Iterable[str], kind: str, spec_path: Path) -> None:
    for name in names:
        if name not in known:
            raise LeggedAmpError(f"{spec_path}: the URDF has no {kind} '{name}'. {suggest(name, known)}")
        if names.count(name) > 1:
            raise LeggedAmpError(f"{spec_path}: the {kind} '{name}' is listed twice. Remove one.")


def _compile(urdf: ElementTree.Element, spec: RobotSpec, path: Path) -> Any:
    try:
        editable = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
        editable.compiler.fusestatic = True
        editable.compiler.balanceinertia = True
        editable.worldbody.first_body().add_freejoint()
        for foot in spec.feet:
            editable.body(foot.link).add_site(name=foot.link)
        return editable.compile()
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise LeggedAmpError(f"{path}: not a usable URDF ({cause}). Correct that element.") from error


def _body(model: Any, index: int, feet: tuple[Foot, ...]) -> Body:
    body = model.body(index + 1)  # MuJoCo's body 0 is the world
    geoms = [model.geom(body.geomadr[0] + offset) for offset in range(body.geomnum[0])]
    colliders = [Collider(shape=_SHAPES[int(g.type[0])], size=g.size, pos=g.pos, quat=g.quat) for g in geoms]  # type: ignore[arg-type]
    for foot in feet:
        if foot.body == index:  # the spec's sphere stands in for any that the URDF has there
            colliders = [c for c in colliders if c.shape != "sphere" or not np.allclose(c.pos, foot.pos, atol=1e-3)]
    return Body(
        name=body.name,
        parent=int(body.parentid[0]) - 1,
        pos=body.pos,
        quat=body.quat,
        mass=body.mass[0],
        centre_of_mass=body.ipos,
        inertia=body.inertia,
        inertia_quat=body.iquat,
        colliders=tuple(colliders),
    )


def _joint(model: Any, spec: JointSpec, spec_path: Path) -> Joint:
    joint = model.joint(spec.name)
    lower, upper = joint.range if joint.limited[0] else (-_UNLIMITED_RAD, _UNLIMITED_RAD)
    if not lower <= spec.default <= upper:
        raise LeggedAmpError(
            f"{spec_path}: the default of '{spec.name}' is {spec.default}. "
            f"Give it in radians, within the joint's range of {lower:.2f} to {upper:.2f}."
        )
    effort_limit = model.jnt_actfrcrange[joint.id, 1]
    if effort_limit <= 0:
        raise LeggedAmpError(f"{spec_path}: the URDF gives '{spec.name}' no effort limit. Add <limit effort=...>.")
    return Joint(
        body=int(joint.bodyid[0]) - 1,
        axis=joint.axis,
        lower=lower,
        upper=upper,
        effort_limit=effort_limit,
        **spec.model_dump(),
    )


def _foot(model: Any, spec: FootSpec) -> Foot:
    site = model.site(spec.link)
    return Foot(name=spec.name, body=int(site.bodyid[0]) - 1, pos=site.pos, radius=spec.radius)
