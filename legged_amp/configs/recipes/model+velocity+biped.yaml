env: {episode_seconds: 10}
until_passed: {min_iterations: 400, max_iterations: 4000}
model: {annealing_iterations: 2000}
