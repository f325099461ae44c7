"""Drive any controller from rest, one command per robot, and record what happens."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.engines import make_simulator, options_for
from legged_amp.sim.ground import Ground
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import is_sane
from legged_amp.sim.terrain import make_terrain

EPISODE_SECONDS = 8.0
MEASURED_SECONDS = 6.0
_START_JITTER_RAD = 0.02


class AnyController(Protocol):
    """The inputs and outputs of ``policy.onnx``, as tensors."""

    state_size: int

    def __call__(
        self,
        base_ang_vel: Tensor,
        projected_gravity: Tensor,
        command: Tensor,
        joint_pos: Tensor,
        joint_vel: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]: ...


def evaluation_options(experiment: Experiment, count: int) -> SimOptions:
    """Always finer than training's physics, which would flatter."""
    physics_dt = min(experiment.eval.physics_dt, min(experiment.physics.dt, experiment.env.control_dt) / 2)
    return options_for(experiment, count, physics_dt)


def starts_at_rest(kinematics: Kinematics, groups: int, episodes: int) -> RobotState:
    """Each group's first episode starts in the default pose exactly. Repeats of it would add nothing."""
    default = kinematics.default_joint_pos
    draws = torch.rand(groups, episodes, len(default), generator=torch.Generator().manual_seed(0))
    jitter = _START_JITTER_RAD * (2 * draws - 1)
    jitter[:, 0] = 0
    return kinematics.at_rest((default + jitter).flatten(0, 1))


class Drive:
    """Robots under a controller, a control step at a time. ``delays`` holds each one's action delay, in seconds."""

    def __init__(
        self,
        controller: AnyController,
        kinematics: Kinematics,
        engine: str,
        options: SimOptions,
        start: RobotState,
        delays: Tensor | None = None,
    ) -> None:
        self._controller, self._kinematics, self._start, self.options = controller, kinematics, start, options
        self._gains = [torch.tensor(kinematics.robot.per_joint(field)) for field in ("kp", "kd", "effort_limit")]
        self._ground = Ground(make_terrain(options.terrain_levels), CPU) if options.terrain_levels else None
        self._everyone = torch.ones(options.num_envs, dtype=torch.bool)
        self._lags = None if delays is None else (delays / options.physics_dt).round().long()
        # A call per physics step: torque jumps with each new target, so power sampled once a control step is biased.
        self._simulator = make_simulator(engine, kinematics.robot, replace(options, control_dt=options.physics_dt))
        self.restart()

    def restart(self) -> None:
        self._simulator.set_state(self._everyone, self._start)
        self.posture = Posture(self._start, self._kinematics, self._ground)
        self.fell = ~self._everyone
        self._memory = torch.zeros(len(self.fell), self._controller.state_size)
        kept = 1 if self._lags is None else 1 + int(self._lags.max())
        self._sent = deque([self._start.joint_pos] * kept, kept)

    def push(self, direction: Tensor, speed: Tensor) -> None:
        self._simulator.set_state(speed != 0, self.posture.state.pushed(direction, speed))

    @torch.no_grad()
    def step(self, commands: Tensor) -> Tensor:
        """Returns the mean watts that the motors put in."""
        state, (kp, kd, limit) = self.posture.state, self._gains
        sensed = (state.ang_vel_b, self.posture.gravity_b, commands, state.joint_pos, state.joint_vel)
        targets, self._memory = self._controller(*sensed, self._memory)
        within = []
        for _ in range(self.options.substeps):
            self._simulator.step(self._delayed(targets))
            within.append(self._simulator.state().packed)
        path = RobotState(torch.stack(within).cpu())
        broken = ~is_sane(path[-1])
        if broken.any():
            self._simulator.set_state(broken, self._start)
        state = RobotState(torch.where(broken[:, None], self._start.packed, path.packed[-1]))
        self.posture = Posture(state, self._kinematics, self._ground)
        self.fell = self.fell | broken | self.posture.has_fallen
        torque = (kp * (targets - path.joint_pos) - kd * path.joint_vel).clamp(-limit, limit)
        return (torque * path.joint_vel).clamp(min=0).sum(-1).mean(0).masked_fill(broken, 0)

    def close(self) -> None:
        self._simulator.close()

    def _delayed(self, targets: Tensor) -> Tensor:
        if self._lags is None:
            return targets
        self._sent.appendleft(targets)
        return torch.stack(list(self._sent))[self._lags, torch.arange(len(targets))]


@dataclass(frozen=True)
class Recording:
    states: RobotState
    """(episodes, steps) over the measured time."""
    fell: Tensor
    """At any time, measured or not."""
    positive_power: Tensor
    """Mean watts that the motors put in over the measured time."""


def record(drive: Drive, commands: Tensor, before_step: Callable[[int], object] = lambda step: None) -> Recording:
    states, powers = [], []
    for step in range(round(EPISODE_SECONDS / drive.options.control_dt)):
        before_step(step)
        powers.append(drive.step(commands))
        states.append(drive.posture.state.packed)
    measured = round(MEASURED_SECONDS / drive.options.control_dt)
    states, powers = states[-measured:], powers[-measured:]
    return Recording(RobotState(torch.stack(states, 1)), drive.fell, torch.stack(powers).mean(0))
