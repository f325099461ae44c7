"""Drive any controller from rest, and record what happens."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import torch
from torch import Tensor

from legged_amp.configs.experiment import EngineSettings
from legged_amp.envs.height_map import true_heights
from legged_amp.robots.actuators import Motors, motor_table
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.engines import make_simulator, options_for
from legged_amp.sim.options import RandomizedPhysics, SimOptions
from legged_amp.sim.protocol import is_sane
from legged_amp.sim.terrain.ground import Ground
from legged_amp.tasks.exam import Recording

_THROW = 1.2


class AnyController(Protocol):
    """The inputs and outputs of ``policy.onnx``, as tensors. Any other inputs follow the command's values.

    One that sees the ground also has ``height_points``, and the heights come last. A user's task has a ``guide``.
    """

    state_size: int

    def __call__(
        self,
        base_ang_vel: Tensor,
        projected_gravity: Tensor,
        command: Tensor,
        joint_pos: Tensor,
        joint_vel: Tensor,
        state: Tensor,
        /,
    ) -> tuple[Tensor, Tensor]: ...


def evaluation_options(engine: EngineSettings, count: int) -> SimOptions:
    return options_for(engine, count, engine.evaluation_dt)


class Drive:
    """Robots under a controller, a control step at a time. ``delays`` is in seconds, for all or for each."""

    def __init__(
        self,
        controller: AnyController,
        kinematics: Kinematics,
        engine: str,
        options: SimOptions,
        start: RobotState,
        delays: Tensor | float = 0.0,
        goal_state: Tensor | None = None,
    ) -> None:
        self._goal_state = goal_state
        self._controller, self._kinematics, self._start, self.options = controller, kinematics, start, options
        factors = (options.randomized or RandomizedPhysics.nominal(1)).motor_factors
        self._motors = Motors(motor_table(kinematics.robot, options.realistic_actuators, factors))
        self._ground = Ground(options.terrain, CPU) if options.terrain else None
        self.height_points: Tensor | None = getattr(controller, "height_points", None)
        self.has_map = torch.ones(options.num_envs, dtype=torch.bool)
        self._everyone = torch.ones(options.num_envs, dtype=torch.bool)
        self._lags = (delays * torch.ones(options.num_envs) / options.physics_dt).round().long()
        # A call per physics step: torque jumps with each new target, so power sampled once a control step is biased.
        self._simulator = make_simulator(engine, kinematics.robot, replace(options, control_dt=options.physics_dt))
        self.restart()

    def restart(self) -> None:
        self._simulator.set_state(self._everyone, self._start)
        self.posture = Posture(self._start, self._kinematics, self._ground)
        self.is_down = ~self._everyone
        self.targets, self.seconds = self._start.joint_pos, 0.0
        self.controller_state = torch.zeros(len(self.is_down), self._controller.state_size)
        if self._goal_state is not None:  # which comes first in a controller's state
            self.controller_state[:, : self._goal_state.shape[1]] = self._goal_state
        self._guide = (new_guide := getattr(self._controller, "guide", None)) and new_guide()
        kept = 1 + int(self._lags.max())
        self._sent = deque([self._start.joint_pos] * kept, kept)

    def push(self, direction: Tensor, speed: Tensor) -> None:
        self._simulator.set_state(speed != 0, self.posture.state.pushed(direction, speed))

    def knock_over(self) -> None:
        """Throws the robots up with the spin that lands them on their backs, or a biped on its side."""
        state, size = RobotState(self.posture.state.packed.clone()), self._kinematics.standing_height
        state.lin_vel_w[:, 2] = up = _THROW * math.sqrt(GRAVITY * size)
        state.ang_vel_b[:, 0] = math.pi * len(self._kinematics.robot.feet) / 4 * GRAVITY / (2 * up)
        self._simulator.set_state(self._everyone, state)

    @torch.no_grad()
    def step(self, commands: Tensor) -> Tensor:
        """Returns the mean watts that the motors put in."""
        state = self.posture.state
        commands = self._guide(commands, self.posture) if self._guide else commands
        if self.height_points is not None:
            heights = true_heights(self.posture, self.height_points).where(self.has_map[:, None], torch.nan)
            commands = torch.cat([commands, heights], 1)
        sensed = (state.ang_vel_b, self.posture.gravity_b, commands, state.joint_pos, state.joint_vel)
        self.targets, self.controller_state = self._controller(*sensed, self.controller_state)
        self.seconds += self.options.control_dt
        sent, within = [], []
        for _ in range(self.options.decimation):
            sent.append(self._delayed(self.targets))
            self._simulator.step(sent[-1])
            within.append(self._simulator.state().packed)
        path = RobotState(torch.stack(within).cpu())
        broken = ~is_sane(path[-1])
        if broken.any():
            self._simulator.set_state(broken, self._start)
        state = RobotState(torch.where(broken[:, None], self._start.packed, path.packed[-1]))
        self.posture = Posture(state, self._kinematics, self._ground)
        self.is_down = broken | self.posture.has_fallen
        torque = self._motors.torques(torch.stack(sent), path.joint_pos, path.joint_vel)
        return (torque * path.joint_vel).clamp(min=0).sum(-1).mean(0).masked_fill(broken, 0)

    def close(self) -> None:
        self._simulator.close()

    def _delayed(self, targets: Tensor) -> Tensor:
        if len(self._sent) == 1:
            return targets
        self._sent.appendleft(targets)
        return torch.stack(list(self._sent))[self._lags, torch.arange(len(targets))]


def record(drive: Drive, commands: Tensor, before_step: Callable[[int], object] = lambda step: None) -> Recording:
    """``commands`` is (robots, steps, command size)."""
    steps = []
    for step, command in enumerate(commands.unbind(1)):
        before_step(step)
        power = drive.step(command)
        steps.append((drive.posture.state.packed, drive.targets, power, drive.is_down))
    states, targets, power, fallen = (torch.stack(column, 1) for column in zip(*steps, strict=True))
    return Recording(RobotState(states), targets, power, fallen, drive.posture.ground)
