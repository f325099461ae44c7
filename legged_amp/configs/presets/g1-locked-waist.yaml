# Unitree's G1 of 27 joints: waist roll and pitch are fixed.
base: g1
robot: g1-locked-waist
