"""The robot model as a MuJoCo scene."""

from typing import Any

import mujoco
import numpy as np

from legged_amp.robots.collisions import Collisions
from legged_amp.robots.model import GRAVITY, Joint, Robot
from legged_amp.sim.options import FRICTION, RandomizedPhysics, SimOptions
from legged_amp.sim.terrain.ground import reach_of
from legged_amp.sim.terrain.tiles import TILE_M


def build_model(robot: Robot, options: SimOptions) -> Any:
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
    if options.terrain is None:
        scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    affinity = int(options.all_colliders)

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
            added[foot.body].add_geom(
                size=(foot.radius, 0, 0), pos=pos, conaffinity=affinity, condim=3 + options.has_twist_friction
            )
    for first, second in Collisions(robot).ignored_body_pairs if options.all_colliders else ():
        scene.add_exclude(bodyname1=robot.bodies[first].name, bodyname2=robot.bodies[second].name)
    for joint in robot.joints:
        _add_motor(scene, added[joint.body], joint, options.physics_dt)
    for joint, motor in zip(robot.joints, list(scene.actuators), strict=True) if options.realistic_actuators else ():
        _add_actuator_model(scene, motor, joint)
    if options.terrain:
        for tile in options.terrain.tiles:
            tile.add_relief_to(scene)
        # The last bodies and geoms. A simulator gives them their places and sizes, as ``NearbyBoxes`` finds them.
        for _ in range(options.terrain.most_boxes_within(reach_of(robot) * (2 if options.may_lie else 1))):
            box = scene.worldbody.add_body(mocap=True)
            box.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(TILE_M, TILE_M, TILE_M), contype=0)
    return scene.compile()


def per_world_fields(model: Any, randomized: RandomizedPhysics) -> dict[str, np.ndarray]:
    """The model's arrays that differ, each with a row for every environment."""
    names = ["geom_friction", "body_mass", "body_ipos", "actuator_gainprm", "actuator_biasprm", "actuator_forcerange"]
    names += ["jnt_actfrcrange"] if model.jnt_actfrclimited.any() else []
    fields = {name: np.stack([getattr(model, name)] * len(randomized.friction)) for name in names}
    fields["geom_friction"][..., 0] = randomized.friction[:, None]
    fields["geom_friction"][..., 1] = randomized.twist_friction.clip(min=mujoco.mjMINMU)[:, None]
    fields["body_mass"][:, 1] += randomized.payload
    fields["body_ipos"][:, 1] += randomized.centre_shift
    kp, kd, limit = randomized.motor_factors
    fields["actuator_gainprm"][..., 0] *= kp
    fields["actuator_biasprm"][..., 1] *= kp
    # The torque-speed curve's part of the bias goes with the motor's strength, and the rest is damping.
    joints, curve = model.njnt - 1, np.zeros(model.nu)
    for second in range(joints, model.nu):
        curve[second] = model.actuator_biasprm[second, 2]
        curve[:joints][model.actuator_trnid[:joints, 0] == model.actuator_trnid[second, 0]] = -curve[second]
    fields["actuator_biasprm"][..., 2] = (model.actuator_biasprm[:, 2] - curve) * kd + curve * limit
    for name in fields.keys() & {"actuator_forcerange", "jnt_actfrcrange"}:
        fields[name] *= limit[..., None]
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


def _add_actuator_model(scene: Any, motor: Any, joint: Joint) -> None:
    """In MuJoCo's own terms, so that a control step stays one call.

    The curve bounds the PD torque to ``+-stall - slope dq``. That is ``clip(PD + slope dq, +-stall) - slope dq``, a sum
    of two actuators, which the joint then clips to its effort limit.
    """
    hinge = scene.joint(joint.name)
    hinge.frictionloss = joint.friction
    if joint.torque_slope:
        motor.biasprm[2] += joint.torque_slope
        # The same torque. As a plain position servo, its positive bias would be taken for a damping ratio.
        motor.gear[0], motor.gainprm[0] = -1, -joint.kp
        motor.forcerange, hinge.actfrcrange = (-joint.stall_torque, joint.stall_torque), tuple(motor.forcerange)
        second = scene.add_actuator(
            target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, biastype=mujoco.mjtBias.mjBIAS_AFFINE
        )
        second.gainprm[0], second.biasprm[2] = 0, -joint.torque_slope
