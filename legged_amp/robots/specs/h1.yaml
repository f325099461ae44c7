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
  - {name: left_shoulder_roll_joint, default: 0.1, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: left_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: left_elbow_joint, default: 0.6, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_shoulder_pitch_joint, default: 0.0, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
  - {name: right_shoulder_roll_joint, default: -0.1, kp: 40, kd: 2, armature: 0.02, friction: 0.2}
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
colliders:  # fitted to the maker's meshes
  - {shape: capsule, size: [0.0516, 0.1029, 0.0], pos: [0.0204, 0.0007, -0.0451], quat: [0.7074, 0.7069, 0.0033, 0.0], link: pelvis}
  - {shape: capsule, size: [0.0509, 0.1032, 0.0], pos: [-0.0209, -0.0007, -0.0454], quat: [0.7073, 0.7069, 0.0059, 0.0], link: pelvis}
  - {shape: capsule, size: [0.0608, 0.0277, 0.0], pos: [-0.0389, 0.0015, 0.024], quat: [0.9612, -0.0252, 0.2748, 0.0], link: left_hip_yaw_link}
  - {shape: capsule, size: [0.0426, 0.0451, 0.0], pos: [-0.026, -0.0097, 0.0383], quat: [0.8915, -0.185, 0.4136, 0.0], link: left_hip_yaw_link}
  - {shape: capsule, size: [0.0557, 0.012, 0.0], pos: [-0.0093, -0.0099, -0.003], quat: [0.8215, 0.0115, 0.5701, 0.0], link: left_hip_roll_link}
  - {shape: capsule, size: [0.0489, 0.0509, 0.0], pos: [0.0165, -0.0044, -0.3562], quat: [0.9997, 0.0211, -0.0134, 0.0], link: left_hip_pitch_link}
  - {shape: capsule, size: [0.0625, 0.0592, 0.0], pos: [0.0091, -0.018, -0.1987], quat: [0.9994, 0.0273, -0.0235, 0.0], link: left_hip_pitch_link}
  - {shape: capsule, size: [0.0746, 0.0417, 0.0], pos: [0.0017, -0.0313, -0.04], quat: [0.9994, 0.0256, -0.0222, 0.0], link: left_hip_pitch_link}
  - {shape: capsule, size: [0.0432, 0.1792, 0.0], pos: [0.0122, -0.0013, -0.2061], quat: [0.9999, 0.0024, -0.0116, 0.0], link: left_knee_link}
  - {shape: capsule, size: [0.0442, 0.1411, 0.0], pos: [-0.0088, -0.0024, -0.2364], quat: [0.9982, 0.0061, -0.0599, 0.0], link: left_knee_link}
  - {shape: capsule, size: [0.0101, 0.04, 0.0], pos: [0.1296, -0.0003, -0.043], quat: [0.7331, 0.008, -0.6801, 0.0], link: left_ankle_link}
  - {shape: capsule, size: [0.0209, 0.0641, 0.0], pos: [0.037, -0.0001, -0.0313], quat: [0.7279, -0.0025, -0.6856, 0.0], link: left_ankle_link}
  - {shape: capsule, size: [0.013, 0.0333, 0.0], pos: [-0.0373, -0.0002, -0.0305], quat: [0.8328, 0.0263, 0.553, 0.0], link: left_ankle_link}
  - {shape: capsule, size: [0.0608, 0.0277, 0.0], pos: [-0.0389, -0.0015, 0.024], quat: [0.9612, 0.0252, 0.2748, 0.0], link: right_hip_yaw_link}
  - {shape: capsule, size: [0.0426, 0.0451, 0.0], pos: [-0.026, 0.0097, 0.0383], quat: [0.8915, 0.185, 0.4136, 0.0], link: right_hip_yaw_link}
  - {shape: capsule, size: [0.0557, 0.012, 0.0], pos: [-0.0093, 0.0099, -0.003], quat: [0.8215, -0.0115, 0.5701, 0.0], link: right_hip_roll_link}
  - {shape: capsule, size: [0.0489, 0.0509, 0.0], pos: [0.0165, 0.0044, -0.3562], quat: [0.9997, -0.0211, -0.0134, 0.0], link: right_hip_pitch_link}
  - {shape: capsule, size: [0.0625, 0.0592, 0.0], pos: [0.0091, 0.018, -0.1987], quat: [0.9994, -0.0273, -0.0235, 0.0], link: right_hip_pitch_link}
  - {shape: capsule, size: [0.0746, 0.0417, 0.0], pos: [0.0017, 0.0313, -0.04], quat: [0.9994, -0.0256, -0.0222, 0.0], link: right_hip_pitch_link}
  - {shape: capsule, size: [0.0432, 0.1792, 0.0], pos: [0.0122, 0.0013, -0.2061], quat: [0.9999, -0.0024, -0.0116, 0.0], link: right_knee_link}
  - {shape: capsule, size: [0.0442, 0.1411, 0.0], pos: [-0.0088, 0.0024, -0.2364], quat: [0.9982, -0.0061, -0.0599, 0.0], link: right_knee_link}
  - {shape: capsule, size: [0.0101, 0.04, 0.0], pos: [0.1296, 0.0003, -0.043], quat: [0.7331, -0.008, -0.6801, 0.0], link: right_ankle_link}
  - {shape: capsule, size: [0.0209, 0.0641, 0.0], pos: [0.037, 0.0001, -0.0313], quat: [0.7279, 0.0025, -0.6856, 0.0], link: right_ankle_link}
  - {shape: capsule, size: [0.013, 0.0333, 0.0], pos: [-0.0373, 0.0002, -0.0305], quat: [0.8328, -0.0263, 0.553, 0.0], link: right_ankle_link}
  - {shape: capsule, size: [0.097, 0.1262, 0.0], pos: [0.004, -0.0528, 0.204], quat: [0.9989, 0.0454, 0.0144, 0.0], link: torso_link}
  - {shape: capsule, size: [0.1, 0.1382, 0.0], pos: [0.0236, -0.0338, 0.5208], quat: [0.9885, -0.138, 0.062, 0.0], link: torso_link}
  - {shape: capsule, size: [0.1027, 0.1495, 0.0], pos: [0.007, 0.0496, 0.2293], quat: [0.9993, -0.0324, 0.0167, 0.0], link: torso_link}
  - {shape: capsule, size: [0.0966, 0.1467, 0.0], pos: [0.0245, 0.0358, 0.5271], quat: [0.9899, 0.1275, 0.0624, 0.0], link: torso_link}
  - {shape: capsule, size: [0.0462, 0.0182, 0.0], pos: [-0.0039, 0.0535, -0.014], quat: [0.9125, 0.409, 0.0105, 0.0], link: left_shoulder_pitch_link}
  - {shape: capsule, size: [0.0325, 0.0192, 0.0], pos: [0.025, -0.0002, -0.023], quat: [0.9876, 0.0073, 0.1568, 0.0], link: left_shoulder_roll_link}
  - {shape: capsule, size: [0.0515, 0.0048, 0.0], pos: [0.004, -0.0006, -0.093], quat: [0.9389, -0.0927, 0.3316, 0.0], link: left_shoulder_roll_link}
  - {shape: capsule, size: [0.0432, 0.0784, 0.0], pos: [0.0107, -0.0004, -0.1078], quat: [0.9991, -0.0023, -0.0416, 0.0], link: left_shoulder_yaw_link}
  - {shape: capsule, size: [0.0433, 0.1264, 0.0], pos: [0.1117, 0.0, -0.0086], quat: [0.7335, 0.0, -0.6797, 0.0], link: left_elbow_link}
  - {shape: capsule, size: [0.0462, 0.0182, 0.0], pos: [-0.0039, -0.0535, -0.014], quat: [0.9125, -0.409, 0.0105, 0.0], link: right_shoulder_pitch_link}
  - {shape: capsule, size: [0.0325, 0.0192, 0.0], pos: [0.025, 0.0002, -0.023], quat: [0.9876, -0.0073, 0.1568, 0.0], link: right_shoulder_roll_link}
  - {shape: capsule, size: [0.0515, 0.0048, 0.0], pos: [0.004, 0.0006, -0.093], quat: [0.9389, 0.0927, 0.3316, 0.0], link: right_shoulder_roll_link}
  - {shape: capsule, size: [0.0432, 0.0784, 0.0], pos: [0.0107, 0.0004, -0.1078], quat: [0.9991, 0.0023, -0.0416, 0.0], link: right_shoulder_yaw_link}
  - {shape: capsule, size: [0.0433, 0.1264, 0.0], pos: [0.1117, 0.0, -0.0086], quat: [0.7335, 0.0, -0.6797, 0.0], link: right_elbow_link}
