# Unitree Go2, blind, on slopes, stairs and bumps. Keys that are not given here come from the terrain's recipe.
base: go2
terrain: {levels: 5}
commands: {forward: [0.0, 1.2]}
reward: {smoothness_weight: 0.4}
