# Unitree G1, in Unitree's version of 23 joints.
format_version: 1
name: g1-23dof
base: g1
fixed:
  - waist_roll_joint
  - waist_pitch_joint
  - left_wrist_pitch_joint
  - left_wrist_yaw_joint
  - right_wrist_pitch_joint
  - right_wrist_yaw_joint
