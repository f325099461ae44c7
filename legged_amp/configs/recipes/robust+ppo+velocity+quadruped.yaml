noise: {std: 0.3, iterations: 1400}
