# A robot spec, inferred from the model. Edit it freely; `legged-amp robots check FILE` tries it.
# 12 joint(s), such as FL_HAA, have no effort limit or a placeholder. The spec's effort_limit is a guess from the
# robot's weight: put in the motors' own.
format_version: 1
name: solo12

# The URDF or MJCF, relative to this file.
model: package://example-robot-data/robots/solo_description/robots/solo12.urdf

# Joint arrays follow this order. default is the standing pose, rad. Torque is kp (target - q) - kd dq. The gains and
# the armature (rotor inertia, kg m^2) follow from weight and leg length: put in the real ones before you deploy.
# mirror is the joint's twin on the other side, with a minus where it turns the other way.
joints:
  - {name: FL_HAA, default: 0.0, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: -FR_HAA}
  - {name: FL_HFE, default: 0.752, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: FR_HFE}
  - {name: FL_KFE, default: -1.505, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: FR_KFE}
  - {name: FR_HAA, default: 0.0, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: -FL_HAA}
  - {name: FR_HFE, default: 0.752, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: FL_HFE}
  - {name: FR_KFE, default: -1.505, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: FL_KFE}
  - {name: HL_HAA, default: 0.0, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: -HR_HAA}
  - {name: HL_HFE, default: -0.752, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: HR_HFE}
  - {name: HL_KFE, default: 1.505, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: HR_KFE}
  - {name: HR_HAA, default: 0.0, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: -HL_HAA}
  - {name: HR_HFE, default: -0.752, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: HL_HFE}
  - {name: HR_KFE, default: 1.505, kp: 8.6, kd: 0.2, armature: 0.0013, effort_limit: 4.7, mirror: HL_KFE}

# A sphere at pos on the link, or one at each corner of a flat sole.
feet:
  - {name: front_left, link: FL_LOWER_LEG, pos: [0.0, 0.008, -0.16], radius: 0.016}
  - {name: front_right, link: FR_LOWER_LEG, pos: [0.0, -0.008, -0.16], radius: 0.016}
  - {name: hind_left, link: HL_LOWER_LEG, pos: [0.0, 0.008, -0.16], radius: 0.016}
  - {name: hind_right, link: HR_LOWER_LEG, pos: [0.0, -0.008, -0.16], radius: 0.016}

# Simple shapes that are quick to simulate. Delete this list to use the model's own primitives.
colliders:
  - {shape: box, size: [0.1946, 0.0507, 0.0336], pos: [0.0, 0.0, 0.0], quat: [1.0, 0.0, 0.0, 0.0], link: base_link}
  - {shape: capsule, size: [0.0112, 0.0441, 0.0], pos: [0.0, 0.0038, -0.076], quat: [0.9997, 0.025, 0.0, 0.0], link: FL_LOWER_LEG}
  - {shape: capsule, size: [0.0112, 0.0452, 0.0], pos: [0.0, 0.0178, -0.076], quat: [0.9934, 0.1147, 0.0, 0.0], link: FL_UPPER_LEG}
  - {shape: capsule, size: [0.0112, 0.0441, 0.0], pos: [0.0, -0.0038, -0.076], quat: [0.9997, -0.025, 0.0, 0.0], link: FR_LOWER_LEG}
  - {shape: capsule, size: [0.0112, 0.0452, 0.0], pos: [0.0, -0.0178, -0.076], quat: [0.9934, -0.1147, 0.0, 0.0], link: FR_UPPER_LEG}
  - {shape: capsule, size: [0.0112, 0.0441, 0.0], pos: [0.0, 0.0038, -0.076], quat: [0.9997, 0.025, 0.0, 0.0], link: HL_LOWER_LEG}
  - {shape: capsule, size: [0.0112, 0.0452, 0.0], pos: [0.0, 0.0178, -0.076], quat: [0.9934, 0.1147, 0.0, 0.0], link: HL_UPPER_LEG}
  - {shape: capsule, size: [0.0112, 0.0441, 0.0], pos: [0.0, -0.0038, -0.076], quat: [0.9997, -0.025, 0.0, 0.0], link: HR_LOWER_LEG}
  - {shape: capsule, size: [0.0112, 0.0452, 0.0], pos: [0.0, -0.0178, -0.076], quat: [0.9934, -0.1147, 0.0, 0.0], link: HR_UPPER_LEG}

# The legs, and any arms, for retargeting: the link whose origin plays each role.
roles:
  front_left_hip: FL_UPPER_LEG
  front_left_knee: FL_LOWER_LEG
  front_right_hip: FR_UPPER_LEG
  front_right_knee: FR_LOWER_LEG
  hind_left_hip: HL_UPPER_LEG
  hind_left_knee: HL_LOWER_LEG
  hind_right_hip: HR_UPPER_LEG
  hind_right_knee: HR_LOWER_LEG
