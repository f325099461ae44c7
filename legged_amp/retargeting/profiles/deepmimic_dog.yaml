# DeepMimic's dog.
format_version: 1
roles:
  front_left_hip: left_shoulder
  front_left_foot: left_finger
  front_right_hip: right_shoulder
  front_right_foot: right_finger
  hind_left_hip: left_upper_leg
  hind_left_foot: left_toe
  hind_right_hip: right_upper_leg
  hind_right_foot: right_toe
