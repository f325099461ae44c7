"""A strict stand-in for Isaac Gym, for tests only. Its physics is MuJoCo's, so no figure from it is Isaac Gym's."""

import sys

if "torch" in sys.modules:
    raise ImportError("torch was imported before isaacgym")
print("The stand-in prints a banner, as the real one does.")
