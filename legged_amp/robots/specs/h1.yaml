# Unitree H1. Joint arrays follow the order of this list.
format_version: 1
name: h1
model: download://h1/h1.urdf
joints:
  - {name: left_hip_yaw_joint, default: 0.0, kp: 150, kd: 4, armature: 0.05, friction: 0.2}
  - {name: left_hip_roll_joint, default: 0.0, kp: 150, kd: 4, armature: 0.05, friction: 0.2}
  - {name: left_hip_pitch_joint, default: -0.15, kp: 150, kd: 4, armature: 0.05, friction: 0.2}
  - {name: left_knee_joint, default: 0.48, kp: 200, kd: 5, armature: 0.1, friction: 0.2}
  - {name: left_ankle_joint, default: -0.33, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_hip_yaw_joint, default: 0.0, kp: 150, kd: 4, armature: 0.05, friction: 0.2}
  - {name: right_hip_roll_joint, default: 0.0, kp: 150, kd: 4, armature: 0.05, friction: 0.2}
  - {name: right_hip_pitch_joint, default: -0.15, kp: 150, kd: 4, armature: 0.05, friction: 0.2}
  - {name: right_knee_joint, default: 0.48, kp: 200, kd: 5, armature: 0.1, friction: 0.2}
  - {name: right_ankle_joint, default: -0.33, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: torso_joint, default: 0.0, kp: 200, kd: 5, armature: 0.05, friction: 0.2}
  - {name: left_shoulder_pitch_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: left_shoulder_roll_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: left_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: left_elbow_joint, default: 0.6, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_shoulder_pitch_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_shoulder_roll_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_elbow_joint, default: 0.6, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
feet:
  - name: left
    link: left_ankle_link
    radius: 0.006
    corners: [[-0.09, -0.015, -0.056], [-0.09, 0.015, -0.056], [0.19, -0.015, -0.056], [0.19, 0.015, -0.056]]
  - name: right
    link: right_ankle_link
    radius: 0.006
    corners: [[-0.09, -0.015, -0.056], [-0.09, 0.015, -0.056], [0.19, -0.015, -0.056], [0.19, 0.015, -0.056]]
colliders:
  - {link: pelvis, shape: sphere, size: [0.05, 0, 0], pos: [0, 0, -0.1]}
  - {link: torso_link, shape: box, size: [0.06, 0.1, 0.2], pos: [0, 0, 0.25]}
  - {link: left_hip_pitch_link, shape: capsule, size: [0.04, 0.11, 0], pos: [0, 0, -0.19]}
  - {link: left_knee_link, shape: capsule, size: [0.04, 0.11, 0], pos: [0, 0, -0.19]}
  - {link: right_hip_pitch_link, shape: capsule, size: [0.04, 0.11, 0], pos: [0, 0, -0.19]}
  - {link: right_knee_link, shape: capsule, size: [0.04, 0.11, 0], pos: [0, 0, -0.19]}
