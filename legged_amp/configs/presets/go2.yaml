# Unitree Go2 on flat ground. Keys that are not given here have their defaults.
robot: go2
motions: [synthetic:trot]
