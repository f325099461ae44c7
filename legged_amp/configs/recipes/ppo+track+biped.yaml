until_passed: {min_iterations: 600, max_iterations: 5000}
ppo: {steps: 12, epochs: 4, gamma: 0.98}
noise: {std: 0.4, iterations: 1000}
policy: {averaging: 0.97}
