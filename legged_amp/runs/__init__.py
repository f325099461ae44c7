"""The run folder: config, clips, metrics, checkpoints and lock."""
