# Unitree G1 on flat ground. A starting point: it has not been tuned, or shown to walk.
robot: g1
motions: [twist2]
max_minutes: 20
commands: {forward: [0.0, 1.2]}
