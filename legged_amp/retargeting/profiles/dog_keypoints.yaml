# The dog of 27 points.
format_version: 1
roles:
  front_left_hip: point 6
  front_left_foot: point 10
  front_right_hip: point 11
  front_right_foot: point 15
  hind_left_hip: point 16
  hind_left_foot: point 19
  hind_right_hip: point 20
  hind_right_foot: point 23
