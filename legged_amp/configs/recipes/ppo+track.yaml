until_passed: {max_iterations: 1500}
ppo: {steps: 8, epochs: 5, kl_target: 0.04, gamma: 0.975, gae_lambda: 0.9}
noise: {std: 0.35, floor: 0.12, iterations: 400}
policy: {averaging: 0.9}
