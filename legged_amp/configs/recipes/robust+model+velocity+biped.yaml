until_passed: {min_iterations: 400}
