"""AMP-PPO on top of rsl_rl, and the job that runs it."""
