"""The robot model as a MuJoCo scene."""

from typing import Any

import mujoco
import numpy as np

from legged_amp.robots.model import Joint, Robot
from legged_amp.sim.options import FRICTION, GRAVITY, SimOptions, Worlds


def build_model(robot: Robot, options: SimOptions, self_collisions: bool = True) -> Any:
    scene = mujoco.MjSpec()
    scene.compiler.degree = False
    scene.option.timestep = options.physics_dt
    scene.option.gravity = (0, 0, -GRAVITY)
    # MuJoCo would hide a blow-up by teleporting the robot; the task must see it and count it.
    scene.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    # One robot is one island, and its bodies have too few colliders for a tree to pay.
    scene.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    scene.option.tolerance = 1e-5
    scene.default.geom.friction[0] = FRICTION
    scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    affinity = int(self_collisions and options.all_colliders)

    added: list[Any] = []
    for body in robot.bodies:
        parent = added[body.parent] if added else scene.worldbody
        link = parent.add_body(
            name=body.name,
            pos=body.pos,
            quat=body.quat,
            mass=body.mass,
            ipos=body.centre_of_mass,
            inertia=body.inertia,
            iquat=body.inertia_quat,
            explicitinertial=True,
        )
        for collider in body.colliders if options.all_colliders else ():
            shape = getattr(mujoco.mjtGeom, f"mjGEOM_{collider.shape.upper()}")
            link.add_geom(type=shape, size=collider.size, pos=collider.pos, quat=collider.quat, conaffinity=affinity)
        added.append(link)
    added[0].add_freejoint()
    for foot in robot.feet:
        for pos in foot.spheres:
            added[foot.body].add_geom(size=(foot.radius, 0, 0), pos=pos, conaffinity=affinity)
    for joint in robot.joints:
        _add_motor(scene, added[joint.body], joint, options.physics_dt)
    return scene.compile()


def per_world_fields(model: Any, worlds: Worlds) -> dict[str, np.ndarray]:
    """The model's arrays that differ, each with a row for every world."""
    names = ("geom_friction", "body_mass", "actuator_gainprm", "actuator_biasprm")
    fields = {name: np.stack([getattr(model, name)] * len(worlds.friction)) for name in names}
    fields["geom_friction"][..., 0] = worlds.friction[:, None]
    fields["body_mass"][:, 1] += worlds.payload
    for name in names[2:]:
        fields[name] *= worlds.gain[:, None, None]
    return fields


def _add_motor(scene: Any, body: Any, joint: Joint, physics_dt: float) -> None:
    # With this much extra inertia, Euler's explicit damping becomes the trapezoidal rule: stable at any kd, and seen
    # by the contact solver. MuJoCo's implicit damping comes after the contacts, so on long steps feet slip.
    armature = joint.armature + joint.kd * physics_dt / 2
    body.add_joint(name=joint.name, axis=joint.axis, range=(joint.lower, joint.upper), armature=armature)
    motor = scene.add_actuator(
        target=joint.name,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        forcerange=(-joint.effort_limit, joint.effort_limit),
    )
    motor.set_to_position(kp=joint.kp, kv=joint.kd)
