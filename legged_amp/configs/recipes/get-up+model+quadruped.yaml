until_passed: {min_iterations: 1800}
eval: {interval: 300}
reward: {haste_weight: 6}
model: {annealing_iterations: 2400}
