# The humanoid of Isaac Gym's AMP examples, which has no toes.
format_version: 1
only_for: poselib
roles:
  left_hip: left_thigh
  left_knee: left_shin
  left_ankle: left_foot
  left_toe: {joint: left_foot, offset: [0.13, 0, -0.05]}
  left_shoulder: left_upper_arm
  left_elbow: left_lower_arm
  left_hand: left_hand
  right_hip: right_thigh
  right_knee: right_shin
  right_ankle: right_foot
  right_toe: {joint: right_foot, offset: [0.13, 0, -0.05]}
  right_shoulder: right_upper_arm
  right_elbow: right_lower_arm
  right_hand: right_hand
