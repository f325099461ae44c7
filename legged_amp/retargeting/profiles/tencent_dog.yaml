# Tencent Robotics X's dog.
format_version: 1
roles:
  front_left_hip: LeftArm
  front_left_foot: LeftFinger
  front_right_hip: RightArm
  front_right_foot: RightFinger
  hind_left_hip: LeftLegUpper
  hind_left_foot: LeftToe
  hind_right_hip: RightLegUpper
  hind_right_foot: RightToe
