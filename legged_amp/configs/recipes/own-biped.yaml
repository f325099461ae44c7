# What `train SPEC.yaml` begins with, for a robot on two feet.
motions: [synthetic:walk-run]
commands: {forward: [-0.4, 1], sideways: [-0.2, 0.2]}
