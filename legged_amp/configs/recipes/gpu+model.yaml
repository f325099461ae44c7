model: {batch_size: 4096, replay_size: 1000000}
