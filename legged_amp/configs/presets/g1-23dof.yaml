# Unitree's G1 of 23 joints: waist roll and pitch, and wrist pitch and yaw, are fixed.
base: g1
robot: g1-23dof
