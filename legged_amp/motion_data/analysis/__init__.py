"""What clips show: gait, rhythm, velocities and faults."""
