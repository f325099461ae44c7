until_passed: {min_iterations: 1800}
