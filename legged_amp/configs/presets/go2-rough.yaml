# Unitree Go2, blind, on slopes, stairs, kerbs and bumps. Keys that are not given here come from the terrain's recipe.
base: go2
terrain: {levels: 5}
commands: {forward: [0.0, 1.2]}
synthetic: {lift: 0.42}  # high enough to clear a step that it cannot see
