# A fall takes a biped longer than a quadruped, so it looks further ahead and explores more.
until_passed: {min_iterations: 1400, max_iterations: 4200}
eval: {interval: 700}
ppo: {gamma: 0.985}
noise: {std: 0.4, floor: 0.13, iterations: 1400}
randomization: {push: 0.3}
