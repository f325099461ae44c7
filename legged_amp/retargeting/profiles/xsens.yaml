# Xsens MVN's BVH export, and the 3ds Max conversion of CMU's motions.
format_version: 1
roles:
  left_hip: LeftHip
  left_knee: LeftKnee
  left_ankle: LeftAnkle
  left_toe: LeftToe
  left_shoulder: LeftShoulder
  left_elbow: LeftElbow
  left_hand: LeftWrist
  right_hip: RightHip
  right_knee: RightKnee
  right_ankle: RightAnkle
  right_toe: RightToe
  right_shoulder: RightShoulder
  right_elbow: RightElbow
  right_hand: RightWrist
