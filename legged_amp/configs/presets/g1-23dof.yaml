# Unitree's G1 of 23 joints: waist roll and pitch, and wrist pitch and yaw, are fixed.
base: g1
robot: g1-23dof
track: {start_from: null}  # the tracker that ships has 29 joints
