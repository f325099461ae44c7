"""Robot specs, models, state, kinematics and left-right symmetry."""
