"""PyBullet, which has one thread, on every core through worker processes."""

import os

from legged_amp.resources import own_python
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.model import Robot
from legged_amp.sim.options import SimOptions
from legged_amp.sim.workers import pybullet_worker
from legged_amp.sim.workers.shared import SharedSimulator

_LONGEST_STEP = 0.004  # explicit damping rings on longer ones
_MOST_DAMPING = 0.8  # the limit is 2 with a true armature, and 1 with Bullet's, which is on the links
_LEAST_ROBOTS_PER_WORKER = 8


class PyBulletSimulator(SharedSimulator):
    def __init__(self, robot: Robot, options: SimOptions) -> None:
        super().__init__(robot, options)
        options = self.stable_options(robot, options, _LONGEST_STEP, _MOST_DAMPING)
        config = {"robot": robot.model_dump(), "all_colliders": options.all_colliders, "friction": self.joint_friction}
        config |= {"dt": options.physics_dt, "decimation": options.decimation}
        config["terrain"] = options.terrain and options.terrain.for_a_worker()
        config["body_pairs"] = Collisions(robot).body_pairs if options.all_colliders else []
        workers = min(options.threads, options.num_envs // _LEAST_ROBOTS_PER_WORKER) if os.name == "posix" else 1
        self._local = pybullet_worker.Stepper(config, self.arrays) if workers < 2 else None
        if self._local:
            self.run_here(self._local)
            return
        command, environment = own_python(pybullet_worker.__name__)
        self.start_workers(workers, "PyBullet", command, environment | {"OPENBLAS_NUM_THREADS": "1"}, config)

    def close(self) -> None:
        super().close()
        if self._local:
            self._local.close()
            self._local = None
