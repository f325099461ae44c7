randomization: {push: 1.0, friction: [0.5, 1.25], delay: [0, 0.02]}
