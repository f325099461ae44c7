"""A folder that runs a policy on a Unitree robot, and the logs that it writes."""
