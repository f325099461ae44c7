# Bandai Namco Research's motion datasets.
format_version: 1
roles:
  left_hip: UpperLeg_L
  left_knee: LowerLeg_L
  left_ankle: Foot_L
  left_toe: Toes_L
  left_shoulder: UpperArm_L
  left_elbow: LowerArm_L
  left_hand: Hand_L
  right_hip: UpperLeg_R
  right_knee: LowerLeg_R
  right_ankle: Foot_R
  right_toe: Toes_R
  right_shoulder: UpperArm_R
  right_elbow: LowerArm_R
  right_hand: Hand_R
