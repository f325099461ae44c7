# An engine on a GPU. An update takes it no longer for a large batch, and learning needs about as many updates.
env: {num_envs: 4096, schedule_envs: 4096}
amp: {batch_size: 4096, replay_size: 250000}
