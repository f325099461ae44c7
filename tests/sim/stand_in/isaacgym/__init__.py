"""A strict stand-in for Isaac Gym, for tests only. Its physics is MuJoCo's, so no figure from it is Isaac Gym's."""

import os
import sys
from pathlib import Path

if "torch" in sys.modules:
    raise ImportError("torch was imported before isaacgym")
if str(Path(sys.executable).parent.parent / "lib") not in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
    raise ImportError("libpython3.8.so.1.0: cannot open shared object file")
print("The stand-in prints a banner, as the real one does.")

if "STAND_IN_NEW_CARD" in os.environ:
    import torch

    def _no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    torch.cuda.device_count, torch.ones = lambda: 1, _no_kernel
