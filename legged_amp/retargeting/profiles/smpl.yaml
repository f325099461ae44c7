# SMPL, SMPL-H and SMPL-X, whose "foot" is the ball of the foot.
format_version: 1
roles:
  left_hip: left_hip
  left_knee: left_knee
  left_ankle: left_ankle
  left_toe: left_foot
  left_shoulder: left_shoulder
  left_elbow: left_elbow
  left_hand: left_wrist
  right_hip: right_hip
  right_knee: right_knee
  right_ankle: right_ankle
  right_toe: right_foot
  right_shoulder: right_shoulder
  right_elbow: right_elbow
  right_hand: right_wrist
