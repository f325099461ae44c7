noise: {iterations: 1200}
