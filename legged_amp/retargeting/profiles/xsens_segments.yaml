# Xsens MVN's segment names.
format_version: 1
roles:
  left_hip: LeftUpperLeg
  left_knee: LeftLowerLeg
  left_ankle: LeftFoot
  left_toe: LeftToe
  left_shoulder: LeftUpperArm
  left_elbow: LeftForeArm
  left_hand: LeftHand
  right_hip: RightUpperLeg
  right_knee: RightLowerLeg
  right_ankle: RightFoot
  right_toe: RightToe
  right_shoulder: RightUpperArm
  right_elbow: RightForeArm
  right_hand: RightHand
