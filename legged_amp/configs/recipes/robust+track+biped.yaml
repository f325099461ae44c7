randomization: {friction: [0.5, 1.25]}
