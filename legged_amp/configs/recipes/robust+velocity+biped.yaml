until_passed: {min_iterations: 2100}
randomization: {push: 0.6, friction: [0.5, 1.25]}
