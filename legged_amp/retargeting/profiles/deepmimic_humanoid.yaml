# DeepMimic's humanoid, which has no toes.
format_version: 1
only_for: DeepMimic
roles:
  left_hip: left_hip
  left_knee: left_knee
  left_ankle: left_ankle
  left_toe: {joint: left_ankle, offset: [0.13, -0.05, 0]}
  left_shoulder: left_shoulder
  left_elbow: left_elbow
  left_hand: left_wrist
  right_hip: right_hip
  right_knee: right_knee
  right_ankle: right_ankle
  right_toe: {joint: right_ankle, offset: [0.13, -0.05, 0]}
  right_shoulder: right_shoulder
  right_elbow: right_elbow
  right_hand: right_wrist
