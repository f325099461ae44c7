"""Training jobs for Slurm or for one machine, through submitit."""
