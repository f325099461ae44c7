"""What a simulator is asked to be. Worker processes import this, so it needs no torch."""

import math
from dataclasses import dataclass

import numpy as np

GRAVITY = 9.81
FRICTION = 1.0


@dataclass(frozen=True)
class Worlds:
    """Model parameters with one value for each environment."""

    friction: np.ndarray
    payload: np.ndarray
    """Kilograms at the root's centre of mass."""
    gain: np.ndarray
    """A factor on every joint's kp and kd."""


@dataclass(frozen=True)
class SimOptions:
    num_envs: int
    control_dt: float
    max_physics_dt: float
    """A control step is cut into the fewest equal substeps that are no longer than this."""
    all_colliders: bool = True
    """False keeps only the feet against the floor, which is faster."""
    threads: int = 1
    device: str = "cpu"
    worlds: Worlds | None = None
    contacts_per_env: int = 16
    patience_s: float = 120.0
    """How long a worker process may take over a step."""
    isaacgym_python: str | None = None

    @property
    def substeps(self) -> int:
        return max(1, math.ceil(self.control_dt / self.max_physics_dt - 1e-6))

    @property
    def physics_dt(self) -> float:
        return self.control_dt / self.substeps
