# Unitree Go2. Joint arrays follow the order of this list.
format_version: 1
name: go2
model: package://example-robot-data/robots/go2_description/urdf/go2.urdf
joints:
  - {name: FL_hip_joint, default: 0.0, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: FL_thigh_joint, default: 0.8, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: FL_calf_joint, default: -1.55, kp: 70, kd: 1.5, armature: 0.02, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: FR_hip_joint, default: 0.0, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: FR_thigh_joint, default: 0.8, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: FR_calf_joint, default: -1.55, kp: 70, kd: 1.5, armature: 0.02, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: RL_hip_joint, default: 0.0, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: RL_thigh_joint, default: 0.8, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: RL_calf_joint, default: -1.55, kp: 70, kd: 1.5, armature: 0.02, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: RR_hip_joint, default: 0.0, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: RR_thigh_joint, default: 0.8, kp: 70, kd: 1.5, armature: 0.01, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
  - {name: RR_calf_joint, default: -1.55, kp: 70, kd: 1.5, armature: 0.02, friction: 0.2, deployed_kp: 25, deployed_kd: 0.5}
feet:
  - {name: FL, link: FL_foot, radius: 0.022}
  - {name: FR, link: FR_foot, radius: 0.022}
  - {name: RL, link: RL_foot, radius: 0.022}
  - {name: RR, link: RR_foot, radius: 0.022}
colliders:  # the URDF's are meshes
  - {link: base, shape: box, size: [0.188, 0.047, 0.057]}
  - {link: FL_thigh, shape: capsule, size: [0.017, 0.08, 0], pos: [0, 0, -0.12]}
  - {link: FL_calf, shape: capsule, size: [0.01, 0.07, 0], pos: [0, 0, -0.09]}
  - {link: FR_thigh, shape: capsule, size: [0.017, 0.08, 0], pos: [0, 0, -0.12]}
  - {link: FR_calf, shape: capsule, size: [0.01, 0.07, 0], pos: [0, 0, -0.09]}
  - {link: RL_thigh, shape: capsule, size: [0.017, 0.08, 0], pos: [0, 0, -0.12]}
  - {link: RL_calf, shape: capsule, size: [0.01, 0.07, 0], pos: [0, 0, -0.09]}
  - {link: RR_thigh, shape: capsule, size: [0.017, 0.08, 0], pos: [0, 0, -0.12]}
  - {link: RR_calf, shape: capsule, size: [0.01, 0.07, 0], pos: [0, 0, -0.09]}
roles:
  front_left_hip: FL_thigh
  front_left_knee: FL_calf
  front_right_hip: FR_thigh
  front_right_knee: FR_calf
  hind_left_hip: RL_thigh
  hind_left_knee: RL_calf
  hind_right_hip: RR_thigh
  hind_right_knee: RR_calf
