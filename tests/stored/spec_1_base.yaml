# A spec of format 1 that builds on a built-in one.
format_version: 1
name: g1-stiff-wrists
base: g1
fixed: [left_wrist_yaw_joint, right_wrist_yaw_joint]
