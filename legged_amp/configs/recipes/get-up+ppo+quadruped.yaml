until_passed: {min_iterations: 800}
eval: {interval: 200}
reward: {haste_weight: 4}
noise: {iterations: 1000}
ppo: {gamma: 0.98, steps: 8}
warm_start: {fade_iterations: 2000}  # or it stands still at side steps and at turns on the spot
