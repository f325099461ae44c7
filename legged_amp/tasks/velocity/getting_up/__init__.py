"""The velocity task for a robot that may be down: it rises, and then follows the command."""
