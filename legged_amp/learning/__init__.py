"""The algorithm: PPO with a motion prior, on top of rsl_rl. It knows nothing of files, clocks or tasks."""
