until_passed: {min_iterations: 600}
randomization:
  push: 0.6  # a walker steps with a push, and a dancer has to stay in its dance
  delay: [0, 0.02]
