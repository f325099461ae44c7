# Unitree A1 on flat ground. Keys that are not given here have their defaults.
robot: a1
motions: [synthetic:trot]
