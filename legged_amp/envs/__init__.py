"""The locomotion task: commands, observations, rewards and resets."""
