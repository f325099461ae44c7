"""A URDF or MJCF as one body for each hinge. MuJoCo's compiler reads the file, and fixed links are merged here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.frames import as_matrix, as_quat
from legged_amp.robots.model import NO_TURN, Body, Collider, Joint, Link, Quaternion, Robot
from legged_amp.robots.model_files import read_velocity_limits

MASSLESS_KG = 1e-9
_UNLIMITED_RAD = 1e3
_SHAPES = {int(getattr(mujoco.mjtGeom, f"mjGEOM_{s.upper()}")): s for s in ("sphere", "capsule", "cylinder", "box")}


@dataclass(frozen=True)
class _Place:
    """A frame on one of our bodies."""

    body: int
    pos: np.ndarray
    turn: np.ndarray

    def then(self, pos: np.ndarray, quat: Any = NO_TURN) -> "_Place":
        return _Place(self.body, self.pos + self.turn @ pos, self.turn @ as_matrix(quat))

    @property
    def pose(self) -> dict[str, Any]:
        return {"pos": self.pos, "quat": as_quat(self.turn)}


def read_body_tree(
    document: ElementTree.Element, path: Path, model_frame: Quaternion = NO_TURN, fixed: Sequence[str] = ()
) -> Robot:
    """A robot with no feet and no gains yet, and its joints in the model's order."""
    return body_tree_of(_compile(document, path), path, read_velocity_limits(document), model_frame, fixed)


def compile_file(path: Path) -> Any:
    """An MJCF with its meshes. Raises ValueError."""
    editable = mujoco.MjSpec.from_file(str(path))
    editable.compiler.fusestatic = editable.compiler.discardvisual = False
    for pair in list(editable.pairs):  # they often name a floor that only a scene file has
        editable.delete(pair)
    return editable.compile()


def weighed_by_meshes(mjcf: ElementTree.Element, path: Path) -> list[str]:
    """The bodies that take mass from a mesh."""
    with _refusing(path):
        editable = _parse(mjcf)
    return [
        body.name
        for body in editable.bodies[1:]
        if not body.explicitinertial and any(geom.meshname and geom.mass != 0 and geom.density for geom in body.geoms)
    ]


def body_tree_of(
    model: Any,
    path: Path,
    velocity_limits: dict[str, float],
    model_frame: Quaternion = NO_TURN,
    fixed: Sequence[str] = (),
) -> Robot:
    names = [model.joint(index).name for index in range(model.njnt)]
    for name in set(fixed) - set(names):
        raise LeggedAmpError(f"{path}: has no joint '{name}', which the spec calls fixed. {suggest(name, names)}")
    hinged = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE]
    if not len(hinged):
        raise LeggedAmpError(f"{path}: the model has no hinge joints. Check that it is the right file.")
    root = Counter(model.body_rootid[hinged].tolist()).most_common(1)[0][0]
    mounts, joints = [(model.body(root).name, _Place(-1, np.zeros(3), np.eye(3)))], []
    places = {root: _Place(0, np.zeros(3), as_matrix(model_frame))}
    for index in np.flatnonzero(model.body_rootid == root).tolist()[1:]:
        link = model.body(index)
        place = places[int(link.parentid[0])].then(link.pos, link.quat)
        for joint in map(model.joint, np.flatnonzero(model.jnt_bodyid == index)):
            if joint.name in fixed:
                continue
            if joint.type[0] != mujoco.mjtJoint.mjJNT_HINGE or joint.qpos0[0]:
                raise LeggedAmpError(f"{path}: '{joint.name}' is not a hinge that starts at 0. Make it one, or fixed.")
            mounts.append((link.name, place.then(joint.pos)))
            place = _Place(len(mounts) - 1, -joint.pos, np.eye(3))
            joints.append(_joint(model, joint, place.body, velocity_limits.get(joint.name)))
        places[index] = place
    merged = defaultdict(list)
    for index, place in places.items():
        merged[place.body].append((model.body(index), place))
    return Robot(
        name=path.stem,
        bodies=tuple(
            Body(
                name=name,
                parent=mount.body,
                colliders=_colliders(model, merged[index]),
                **mount.pose,
                **_inertia(merged[index]),
            )
            for index, (name, mount) in enumerate(mounts)
        ),
        joints=tuple(joints),
        feet=(),
        links={model.body(index).name: Link(body=place.body, **place.pose) for index, place in places.items()},
        model_frame=model_frame,
    )


def _parse(document: ElementTree.Element) -> Any:
    return mujoco.MjSpec.from_string(ElementTree.tostring(document, encoding="unicode"))


def _compile(document: ElementTree.Element, path: Path) -> Any:
    with _refusing(path):
        editable = _parse(document)
        for geom in [geom for geom in editable.geoms if geom.meshname or geom.hfieldname]:
            editable.delete(geom)
        editable.compiler.fusestatic = False  # it can crash the interpreter, and it loses the links' frames
        editable.compiler.balanceinertia = True
        if document.tag == "robot":  # in URDF a link with no <inertial> weighs nothing, whatever its colliders
            editable.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        editable.compiler.boundmass = editable.compiler.boundinertia = MASSLESS_KG / 100
        return editable.compile()


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise LeggedAmpError(f"{path}: not a usable model ({cause}). Correct that element.") from error


def _joint(model: Any, joint: Any, body: int, velocity_limit: float | None) -> Joint:
    lower, upper = joint.range if joint.limited[0] else (-_UNLIMITED_RAD, _UNLIMITED_RAD)
    return Joint(
        name=joint.name,
        body=body,
        axis=joint.axis,
        lower=lower,
        upper=upper,
        effort_limit=_effort_limit(model, joint.id),
        velocity_limit=velocity_limit,
        default=np.clip(0, lower, upper),
        kp=0,
        kd=0,
        armature=joint.armature[0],
        friction=joint.frictionloss[0],
    )


def _effort_limit(model: Any, joint: int) -> float:
    """The least of the joint's own and its actuator's, or 0 if there is none."""
    limits = [model.jnt_actfrcrange[joint, 1]]
    drives = (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT) & (model.actuator_trnid[:, 0] == joint)
    for motor in map(model.actuator, np.flatnonzero(drives)):
        limits.append(abs(motor.gear[0]) * motor.forcerange[1])
        if motor.biastype[0] == mujoco.mjtBias.mjBIAS_NONE:  # its control is a torque, not an angle
            limits.append(abs(motor.gear[0] * motor.gainprm[0]) * motor.ctrlrange[1])
    return min((limit for limit in limits if limit > 0), default=0.0)


def _colliders(model: Any, links: list[tuple[Any, _Place]]) -> tuple[Collider, ...]:
    return tuple(
        Collider(shape=_SHAPES[int(geom.type[0])], size=geom.size, **place.then(geom.pos, geom.quat).pose)  # type: ignore[arg-type]
        for link, place in links
        for geom in map(model.geom, np.flatnonzero(model.geom_bodyid == link.id))
        if int(geom.type[0]) in _SHAPES and (geom.contype[0] or geom.conaffinity[0])
    )


def _inertia(links: list[tuple[Any, _Place]]) -> dict[str, Any]:
    parts = [(link.mass[0], link.inertia, place.then(link.ipos, link.iquat)) for link, place in links]
    mass, tensor = sum(part[0] for part in parts), np.zeros((3, 3))
    centre = sum((share * place.pos / mass for share, _, place in parts), np.zeros(3))
    for share, moments, place in parts:
        arm = place.pos - centre
        tensor += place.turn * moments @ place.turn.T + share * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    moments, axes = np.linalg.eigh(tensor)
    quat = as_quat(axes * np.sign(np.linalg.det(axes)))
    return {"mass": mass, "centre_of_mass": centre, "inertia": moments, "inertia_quat": quat}
