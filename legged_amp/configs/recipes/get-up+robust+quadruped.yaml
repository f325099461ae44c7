until_passed: {min_iterations: 2000}
noise: {iterations: 1800}
