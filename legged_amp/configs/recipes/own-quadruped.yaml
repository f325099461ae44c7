# What `train SPEC.yaml` begins with, for a robot on four feet.
motions: [synthetic:trot]
commands: {forward: [0, 1.2]}
