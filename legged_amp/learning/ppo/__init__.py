"""PPO with the motion prior, on the models and the storage of rsl_rl."""
