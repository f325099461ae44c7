# Unitree G1 with its waist locked, so that it only turns: 27 joints.
format_version: 1
name: g1-locked-waist
base: g1
fixed: [waist_roll_joint, waist_pitch_joint]
