"""The environment: actuators, resets, domain randomization and windows. It knows no task."""
