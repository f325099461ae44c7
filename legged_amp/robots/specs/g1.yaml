# Unitree G1, with 29 joints. Joint arrays follow the order of this list.
format_version: 1
name: g1
model: package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf
joints:
  - {name: left_hip_pitch_joint, default: -0.15, kp: 100, kd: 2, armature: 0.01, friction: 0.2}
  - {name: left_hip_roll_joint, default: 0.0, kp: 100, kd: 2, armature: 0.025, friction: 0.2}
  - {name: left_hip_yaw_joint, default: 0.0, kp: 100, kd: 2, armature: 0.01, friction: 0.2}
  - {name: left_knee_joint, default: 0.35, kp: 150, kd: 4, armature: 0.025, friction: 0.2}
  - {name: left_ankle_pitch_joint, default: -0.2, kp: 40, kd: 2, armature: 0.01, friction: 0.2}
  - {name: left_ankle_roll_joint, default: 0.0, kp: 40, kd: 2, armature: 0.01, friction: 0.2}
  - {name: right_hip_pitch_joint, default: -0.15, kp: 100, kd: 2, armature: 0.01, friction: 0.2}
  - {name: right_hip_roll_joint, default: 0.0, kp: 100, kd: 2, armature: 0.025, friction: 0.2}
  - {name: right_hip_yaw_joint, default: 0.0, kp: 100, kd: 2, armature: 0.01, friction: 0.2}
  - {name: right_knee_joint, default: 0.35, kp: 150, kd: 4, armature: 0.025, friction: 0.2}
  - {name: right_ankle_pitch_joint, default: -0.2, kp: 40, kd: 2, armature: 0.01, friction: 0.2}
  - {name: right_ankle_roll_joint, default: 0.0, kp: 40, kd: 2, armature: 0.01, friction: 0.2}
  - {name: waist_yaw_joint, default: 0.0, kp: 150, kd: 4, armature: 0.01, friction: 0.2}
  - {name: waist_roll_joint, default: 0.0, kp: 150, kd: 4, armature: 0.01, friction: 0.2}
  - {name: waist_pitch_joint, default: 0.0, kp: 150, kd: 4, armature: 0.01, friction: 0.2}
  - {name: left_shoulder_pitch_joint, default: 0.2, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: left_shoulder_roll_joint, default: 0.2, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: left_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: left_elbow_joint, default: 1.0, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: left_wrist_roll_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: left_wrist_pitch_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.1}
  - {name: left_wrist_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.1}
  - {name: right_shoulder_pitch_joint, default: 0.2, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: right_shoulder_roll_joint, default: -0.2, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: right_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: right_elbow_joint, default: 1.0, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: right_wrist_roll_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.2}
  - {name: right_wrist_pitch_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.1}
  - {name: right_wrist_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.01, friction: 0.1}
feet:
  - name: left
    link: left_ankle_roll_link
    radius: 0.005
    corners: [[-0.05, 0.025, -0.03], [-0.05, -0.025, -0.03], [0.12, 0.03, -0.03], [0.12, -0.03, -0.03]]
  - name: right
    link: right_ankle_roll_link
    radius: 0.005
    corners: [[-0.05, 0.025, -0.03], [-0.05, -0.025, -0.03], [0.12, 0.03, -0.03], [0.12, -0.03, -0.03]]
colliders:  # the URDF's are meshes
  - {link: pelvis, shape: sphere, size: [0.07, 0, 0], pos: [0, 0, -0.07]}
  - {link: torso_link, shape: capsule, size: [0.08, 0.08, 0], pos: [0, 0, 0.17]}
  - {link: torso_link, shape: sphere, size: [0.06, 0, 0], pos: [0.01, 0, 0.41]}
  - {link: left_elbow_link, shape: sphere, size: [0.035, 0, 0]}
  - {link: left_wrist_yaw_link, shape: sphere, size: [0.03, 0, 0], pos: [0.07, 0, 0]}
  - {link: right_elbow_link, shape: sphere, size: [0.035, 0, 0]}
  - {link: right_wrist_yaw_link, shape: sphere, size: [0.03, 0, 0], pos: [0.07, 0, 0]}
  - {link: left_hip_yaw_link, shape: capsule, size: [0.045, 0.05, 0], pos: [-0.03, 0, -0.08]}
  - {link: left_knee_link, shape: capsule, size: [0.04, 0.1, 0], pos: [0, 0, -0.13]}
  - {link: right_hip_yaw_link, shape: capsule, size: [0.045, 0.05, 0], pos: [-0.03, 0, -0.08]}
  - {link: right_knee_link, shape: capsule, size: [0.04, 0.1, 0], pos: [0, 0, -0.13]}
roles:
  left_hip: left_hip_roll_link
  left_knee: left_knee_link
  left_ankle: left_ankle_pitch_link
  left_shoulder: left_shoulder_roll_link
  left_elbow: left_elbow_link
  left_hand: left_wrist_pitch_link
  right_hip: right_hip_roll_link
  right_knee: right_knee_link
  right_ankle: right_ankle_pitch_link
  right_shoulder: right_shoulder_roll_link
  right_elbow: right_elbow_link
  right_hand: right_wrist_pitch_link
