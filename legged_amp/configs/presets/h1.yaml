# Unitree H1 on flat ground. Its model is downloaded on first use.
robot: h1
motions: [synthetic:walk-run]
commands: {forward: [-0.4, 1.2], sideways: [-0.3, 0.3]}
