# Unitree G1, with 29 joints. Joint arrays follow the order of this list.
format_version: 1
name: g1
model: package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf
joints:
  - {name: left_hip_pitch_joint, default: -0.15, kp: 100, kd: 2, armature: 0.0102, friction: 0.2}
  - {name: left_hip_roll_joint, default: 0.0, kp: 100, kd: 2, armature: 0.0251, friction: 0.2}
  - {name: left_hip_yaw_joint, default: 0.0, kp: 100, kd: 2, armature: 0.0102, friction: 0.2}
  - {name: left_knee_joint, default: 0.35, kp: 150, kd: 4, armature: 0.0251, friction: 0.2}
  - {name: left_ankle_pitch_joint, default: -0.2, kp: 40, kd: 2, armature: 0.0072, friction: 0.2}
  - {name: left_ankle_roll_joint, default: 0.0, kp: 40, kd: 2, armature: 0.0072, friction: 0.2}
  - {name: right_hip_pitch_joint, default: -0.15, kp: 100, kd: 2, armature: 0.0102, friction: 0.2}
  - {name: right_hip_roll_joint, default: 0.0, kp: 100, kd: 2, armature: 0.0251, friction: 0.2}
  - {name: right_hip_yaw_joint, default: 0.0, kp: 100, kd: 2, armature: 0.0102, friction: 0.2}
  - {name: right_knee_joint, default: 0.35, kp: 150, kd: 4, armature: 0.0251, friction: 0.2}
  - {name: right_ankle_pitch_joint, default: -0.2, kp: 40, kd: 2, armature: 0.0072, friction: 0.2}
  - {name: right_ankle_roll_joint, default: 0.0, kp: 40, kd: 2, armature: 0.0072, friction: 0.2}
  - {name: waist_yaw_joint, default: 0.0, kp: 150, kd: 4, armature: 0.0102, friction: 0.2}
  - {name: waist_roll_joint, default: 0.0, kp: 150, kd: 4, armature: 0.0072, friction: 0.2}
  - {name: waist_pitch_joint, default: 0.0, kp: 150, kd: 4, armature: 0.0072, friction: 0.2}
  - {name: left_shoulder_pitch_joint, default: 0.2, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: left_shoulder_roll_joint, default: 0.2, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: left_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: left_elbow_joint, default: 1.0, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: left_wrist_roll_joint, default: 0.0, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: left_wrist_pitch_joint, default: 0.0, kp: 40, kd: 1, armature: 0.00425, friction: 0.1}
  - {name: left_wrist_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.00425, friction: 0.1}
  - {name: right_shoulder_pitch_joint, default: 0.2, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: right_shoulder_roll_joint, default: -0.2, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: right_shoulder_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: right_elbow_joint, default: 1.0, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: right_wrist_roll_joint, default: 0.0, kp: 40, kd: 1, armature: 0.0036, friction: 0.2}
  - {name: right_wrist_pitch_joint, default: 0.0, kp: 40, kd: 1, armature: 0.00425, friction: 0.1}
  - {name: right_wrist_yaw_joint, default: 0.0, kp: 40, kd: 1, armature: 0.00425, friction: 0.1}
feet:
  - name: left
    link: left_ankle_roll_link
    radius: 0.005
    corners: [[-0.05, 0.025, -0.03], [-0.05, -0.025, -0.03], [0.12, 0.03, -0.03], [0.12, -0.03, -0.03]]
  - name: right
    link: right_ankle_roll_link
    radius: 0.005
    corners: [[-0.05, 0.025, -0.03], [-0.05, -0.025, -0.03], [0.12, 0.03, -0.03], [0.12, -0.03, -0.03]]
colliders:  # fitted to the maker's meshes
  - {shape: capsule, size: [0.0576, 0.0282, 0.0], pos: [-0.0002, -0.0143, -0.0731], quat: [0.9972, -0.0743, -0.0028, 0.0], link: pelvis}
  - {shape: capsule, size: [0.0583, 0.0273, 0.0], pos: [0.0, 0.0137, -0.073], quat: [0.997, 0.0779, 0.0004, 0.0], link: pelvis}
  - {shape: capsule, size: [0.027, 0.0396, 0.0], pos: [0.0289, -0.0002, -0.0548], quat: [0.7095, -0.7047, 0.0003, 0.0], link: pelvis}
  - {shape: capsule, size: [0.0271, 0.0398, 0.0], pos: [-0.0272, 0.0002, -0.0545], quat: [0.708, 0.7062, -0.0005, 0.0], link: pelvis}
  - {shape: capsule, size: [0.038, 0.0206, 0.0], pos: [-0.0013, 0.0452, -0.0066], quat: [0.841, 0.5359, 0.0745, 0.0], link: left_hip_pitch_link}
  - {shape: capsule, size: [0.0438, 0.0113, 0.0], pos: [0.0004, 0.0496, -0.0411], quat: [0.746, 0.6658, -0.0134, 0.0], link: left_hip_pitch_link}
  - {shape: capsule, size: [0.0547, 0.0115, 0.0], pos: [0.0284, -0.0001, -0.0852], quat: [0.7479, -0.0176, 0.6636, 0.0], link: left_hip_roll_link}
  - {shape: capsule, size: [0.0447, 0.0211, 0.0], pos: [0.0434, -0.0005, -0.0242], quat: [0.9996, -0.0035, 0.0296, 0.0], link: left_hip_roll_link}
  - {shape: capsule, size: [0.0489, 0.0885, 0.0], pos: [-0.0283, -0.0052, -0.1093], quat: [0.9686, -0.0277, 0.2471, 0.0], link: left_hip_yaw_link}
  - {shape: capsule, size: [0.0503, 0.0763, 0.0], pos: [-0.0494, -0.0049, -0.105], quat: [0.98, -0.033, 0.1964, 0.0], link: left_hip_yaw_link}
  - {shape: capsule, size: [0.039, 0.1423, 0.0], pos: [0.0244, 0.0031, -0.1454], quat: [0.9989, -0.0111, 0.0459, 0.0], link: left_knee_link}
  - {shape: capsule, size: [0.0413, 0.1258, 0.0], pos: [-0.0053, 0.0023, -0.152], quat: [0.9989, -0.0095, -0.0452, 0.0], link: left_knee_link}
  - {shape: capsule, size: [0.0144, 0.0903, 0.0], pos: [0.038, -0.0169, -0.0177], quat: [0.7071, -0.0094, 0.707, 0.0], link: left_ankle_roll_link}
  - {shape: capsule, size: [0.0264, 0.0522, 0.0], pos: [0.0134, 0.0, -0.0037], quat: [0.7199, 0.0142, -0.6939, 0.0], link: left_ankle_roll_link}
  - {shape: capsule, size: [0.0137, 0.0879, 0.0], pos: [0.0394, 0.0183, -0.0184], quat: [0.7071, 0.0213, 0.7068, 0.0], link: left_ankle_roll_link}
  - {shape: capsule, size: [0.038, 0.0206, 0.0], pos: [-0.0013, -0.0452, -0.0066], quat: [0.841, -0.5359, 0.0745, 0.0], link: right_hip_pitch_link}
  - {shape: capsule, size: [0.0438, 0.0113, 0.0], pos: [0.0004, -0.0496, -0.0411], quat: [0.746, -0.6658, -0.0134, 0.0], link: right_hip_pitch_link}
  - {shape: capsule, size: [0.0547, 0.0115, 0.0], pos: [0.0284, 0.0001, -0.0852], quat: [0.7479, 0.0176, 0.6636, 0.0], link: right_hip_roll_link}
  - {shape: capsule, size: [0.0447, 0.0211, 0.0], pos: [0.0434, 0.0005, -0.0242], quat: [0.9996, 0.0035, 0.0296, 0.0], link: right_hip_roll_link}
  - {shape: capsule, size: [0.0489, 0.0885, 0.0], pos: [-0.0283, 0.0052, -0.1093], quat: [0.9686, 0.0277, 0.2471, 0.0], link: right_hip_yaw_link}
  - {shape: capsule, size: [0.0503, 0.0763, 0.0], pos: [-0.0494, 0.0049, -0.105], quat: [0.98, 0.033, 0.1964, 0.0], link: right_hip_yaw_link}
  - {shape: capsule, size: [0.039, 0.1423, 0.0], pos: [0.0244, -0.0031, -0.1454], quat: [0.9989, 0.0111, 0.0459, 0.0], link: right_knee_link}
  - {shape: capsule, size: [0.0413, 0.1258, 0.0], pos: [-0.0053, -0.0023, -0.152], quat: [0.9989, 0.0095, -0.0452, 0.0], link: right_knee_link}
  - {shape: capsule, size: [0.0144, 0.0903, 0.0], pos: [0.038, 0.0169, -0.0177], quat: [0.7071, 0.0094, 0.707, 0.0], link: right_ankle_roll_link}
  - {shape: capsule, size: [0.0264, 0.0522, 0.0], pos: [0.0134, 0.0, -0.0037], quat: [0.7199, -0.0142, -0.6939, 0.0], link: right_ankle_roll_link}
  - {shape: capsule, size: [0.0137, 0.0879, 0.0], pos: [0.0394, -0.0183, -0.0184], quat: [0.7071, -0.0213, 0.7068, 0.0], link: right_ankle_roll_link}
  - {shape: capsule, size: [0.0318, 0.0168, 0.0], pos: [0.0012, 0.0088, 0.0208], quat: [0.7083, -0.2325, 0.6665, 0.0], link: waist_yaw_link}
  - {shape: capsule, size: [0.0202, 0.0165, 0.0], pos: [0.0088, -0.0214, 0.0179], quat: [0.7814, -0.1051, 0.6151, 0.0], link: waist_yaw_link}
  - {shape: capsule, size: [0.0801, 0.0886, 0.0], pos: [0.0034, -0.0292, 0.1472], quat: [0.9988, 0.048, -0.0125, 0.0], link: torso_link}
  - {shape: capsule, size: [0.0791, 0.0889, 0.0], pos: [0.0031, 0.0292, 0.1475], quat: [0.9989, -0.0461, -0.0131, 0.0], link: torso_link}
  - {shape: capsule, size: [0.0689, 0.0089, 0.0], pos: [0.0075, 0.0003, 0.4191], quat: [0.8008, -0.0193, 0.5986, 0.0], link: torso_link}
  - {shape: capsule, size: [0.0712, 0.0104, 0.0], pos: [0.0013, 0.0003, 0.3436], quat: [0.7558, 0.6547, 0.011, 0.0], link: torso_link}
  - {shape: capsule, size: [0.0186, 0.0141, 0.0], pos: [-0.0001, 0.0187, 0.0162], quat: [0.7297, 0.0341, -0.6829, 0.0], link: left_shoulder_pitch_link}
  - {shape: capsule, size: [0.0421, 0.0205, 0.0], pos: [0.0009, 0.0033, -0.0215], quat: [0.9983, 0.0527, -0.0263, 0.0], link: left_shoulder_roll_link}
  - {shape: capsule, size: [0.0394, 0.0409, 0.0], pos: [0.0075, -0.004, -0.0405], quat: [0.9948, -0.0488, -0.0899, 0.0], link: left_shoulder_yaw_link}
  - {shape: capsule, size: [0.0338, 0.0218, 0.0], pos: [0.053, 0.006, -0.0084], quat: [0.7351, -0.1364, -0.6641, 0.0], link: left_elbow_link}
  - {shape: capsule, size: [0.0302, 0.006, 0.0], pos: [0.0232, -0.0013, 0.0], quat: [0.7072, -0.707, -0.0005, 0.0], link: left_wrist_roll_link}
  - {shape: capsule, size: [0.0269, 0.0251, 0.0], pos: [0.023, -0.0004, -0.0003], quat: [0.7128, 0.0097, -0.7013, 0.0], link: left_wrist_pitch_link}
  - {shape: capsule, size: [0.0182, 0.0303, 0.0], pos: [0.1037, -0.009, 0.0362], quat: [0.788, 0.1979, 0.583, 0.0], link: left_wrist_yaw_link}
  - {shape: capsule, size: [0.0257, 0.047, 0.0], pos: [0.1075, -0.0115, 0.0106], quat: [0.7335, 0.1823, 0.6548, 0.0], link: left_wrist_yaw_link}
  - {shape: capsule, size: [0.0248, 0.0437, 0.0], pos: [0.105, -0.0102, -0.0149], quat: [0.7608, -0.172, -0.6258, 0.0], link: left_wrist_yaw_link}
  - {shape: capsule, size: [0.0256, 0.0074, 0.0], pos: [0.0191, 0.0023, -0.0002], quat: [1.0, -0.0047, 0.0033, 0.0], link: left_wrist_yaw_link}
  - {shape: capsule, size: [0.0186, 0.0141, 0.0], pos: [-0.0001, -0.0187, 0.0162], quat: [0.7297, -0.0341, -0.6829, 0.0], link: right_shoulder_pitch_link}
  - {shape: capsule, size: [0.0421, 0.0205, 0.0], pos: [0.0009, -0.0033, -0.0215], quat: [0.9983, -0.0527, -0.0263, 0.0], link: right_shoulder_roll_link}
  - {shape: capsule, size: [0.0394, 0.0409, 0.0], pos: [0.0075, 0.004, -0.0405], quat: [0.9948, 0.0488, -0.0899, 0.0], link: right_shoulder_yaw_link}
  - {shape: capsule, size: [0.0338, 0.0218, 0.0], pos: [0.053, -0.006, -0.0084], quat: [0.7351, 0.1364, -0.6641, 0.0], link: right_elbow_link}
  - {shape: capsule, size: [0.0302, 0.006, 0.0], pos: [0.0232, 0.0013, 0.0], quat: [0.7072, 0.707, -0.0005, 0.0], link: right_wrist_roll_link}
  - {shape: capsule, size: [0.0269, 0.0251, 0.0], pos: [0.023, 0.0003, -0.0003], quat: [0.7128, -0.0097, -0.7013, 0.0], link: right_wrist_pitch_link}
  - {shape: capsule, size: [0.0182, 0.0303, 0.0], pos: [0.1037, 0.009, 0.0362], quat: [0.788, -0.1979, 0.583, 0.0], link: right_wrist_yaw_link}
  - {shape: capsule, size: [0.0257, 0.047, 0.0], pos: [0.1075, 0.0115, 0.0106], quat: [0.7335, -0.1823, 0.6548, 0.0], link: right_wrist_yaw_link}
  - {shape: capsule, size: [0.0248, 0.0437, 0.0], pos: [0.105, 0.0102, -0.0149], quat: [0.7608, 0.172, -0.6258, 0.0], link: right_wrist_yaw_link}
  - {shape: capsule, size: [0.0256, 0.0074, 0.0], pos: [0.0191, -0.0023, -0.0002], quat: [1.0, 0.0047, 0.0033, 0.0], link: right_wrist_yaw_link}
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
