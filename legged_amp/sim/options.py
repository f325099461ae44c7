"""What a simulator is asked to be. Worker processes import this, so it needs no torch."""

import math
from dataclasses import dataclass

import numpy as np

from legged_amp.sim.terrain.tiles import Terrain

FRICTION = 1.0


@dataclass(frozen=True)
class RandomizedPhysics:
    """Domain randomization: model parameters with one value for each environment."""

    friction: np.ndarray
    payload: np.ndarray
    """Kilograms at the root's centre of mass."""
    centre_shift: np.ndarray
    """(envs, 3), of the root's centre of mass."""
    stiffness: np.ndarray
    damping: np.ndarray
    strength: np.ndarray
    """Factors on every joint's kp, on its kd, and on its clipped torque."""
    twist_friction: np.ndarray
    """A foot's greatest torque about the floor's normal, over its load, m."""

    @classmethod
    def nominal(cls, count: int) -> "RandomizedPhysics":
        ones = np.ones(count)
        return cls(FRICTION * ones, np.zeros(count), np.zeros((count, 3)), ones, ones, ones, 0 * ones)

    @property
    def motor_factors(self) -> np.ndarray:
        """(3, envs, 1): on kp, kd and the effort limit."""
        return (self.strength * np.stack([self.stiffness, self.damping, np.ones_like(self.strength)]))[..., None]


@dataclass(frozen=True)
class SimOptions:
    num_envs: int
    control_dt: float
    max_physics_dt: float
    """A control step is cut into the fewest equal substeps that are no longer than this."""
    all_colliders: bool = True
    """False keeps only the feet against the floor, which is faster."""
    solver: str = "newton"
    threads: int = 1
    device: str = "cpu"
    randomized: RandomizedPhysics | None = None
    realistic_actuators: bool = False
    """Joint friction, and torque that falls with speed."""
    terrain: Terrain | None = None
    """None is a flat floor."""
    may_lie: bool = True
    """Whether a robot goes on after a fall, when it covers more ground."""
    contacts_per_env: int = 16
    patience_s: float = 120.0
    """How long a worker process may take over a step."""
    isaacgym_python: str | None = None

    @property
    def has_twist_friction(self) -> bool:
        return self.randomized is not None and bool(self.randomized.twist_friction.any())

    @property
    def decimation(self) -> int:
        return max(1, math.ceil(self.control_dt / self.max_physics_dt - 1e-6))

    @property
    def physics_dt(self) -> float:
        return self.control_dt / self.decimation
