# No robot climbs icy stairs while it is kicked.
reward: {late_terms: {level_smoothness: -2}}
noise: {std: 0.28}
randomization: {friction: [0.5, 1.25], push: 0.6}
