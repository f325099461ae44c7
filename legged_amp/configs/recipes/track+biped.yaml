reward: {smoothness_weight: 0.02}
