# Unitree Go1 on flat ground. Keys that are not given here have their defaults.
robot: go1
motions: [synthetic:trot]
