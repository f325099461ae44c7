# Mixamo, MotionBuilder, and most conversions of CMU's motions.
format_version: 1
roles:
  left_hip: LeftUpLeg
  left_knee: LeftLeg
  left_ankle: LeftFoot
  left_toe: LeftToeBase
  left_shoulder: LeftArm
  left_elbow: LeftForeArm
  left_hand: LeftHand
  right_hip: RightUpLeg
  right_knee: RightLeg
  right_ankle: RightFoot
  right_toe: RightToeBase
  right_shoulder: RightArm
  right_elbow: RightForeArm
  right_hand: RightHand
