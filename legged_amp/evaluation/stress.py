"""Success under conditions that are harder than the evaluation's own, one hardship at a time."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import EngineSettings, StressSettings
from legged_amp.evaluation.crossing import cross, mean_outcomes
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.sim.options import RandomizedPhysics
from legged_amp.sim.terrain.kinds import describe_size
from legged_amp.tasks.exam import Trials
from legged_amp.tasks.protocol import Task

_NOMINAL = {"friction": 1.0, "payload": 0.0, "delay": 0.0, "push": 0.0}
_UNITS = {"friction": "", "payload": " kg", "delay": " s", "push": " m/s"}
_SECONDS_BETWEEN_PUSHES = 2.0

Row = dict[str, Any]


class StressTest:
    def __init__(self, controller: AnyController, task: Task, engine: EngineSettings, episodes: int) -> None:
        self._controller, self._engine, self._episodes = controller, engine, episodes
        self._exam, self._kinematics = task.exam(), Kinematics(task.robot)
        self._landscape = task.landscape

    def table(self, settings: StressSettings) -> list[Row]:
        with_actuators = [self._with_actuator_model()] if settings.actuators else []
        return self._on_the_flat(settings) + with_actuators + self._on_terrain(settings.terrain)

    def _on_the_flat(self, settings: StressSettings) -> list[Row]:
        values = settings.model_dump() | {"payload": settings.payload or _payloads(self._kinematics.robot.mass)}
        cases = [("none", 0.0), *((factor, value) for factor in _NOMINAL for value in values[factor])]
        trials = self._exam.stress_trials(self._episodes).repeated(len(cases))
        count, random = len(trials.commands), torch.Generator().manual_seed(0)
        given = {
            name: np.repeat([value if factor == name else usual for factor, value in cases], count // len(cases))
            for name, usual in _NOMINAL.items()
        }
        physics = replace(RandomizedPhysics.nominal(count), friction=given["friction"], payload=given["payload"])
        period = round(_SECONDS_BETWEEN_PUSHES / self._engine.control_dt)

        def push(drive: Drive, step: int) -> None:
            if step and step % period == 0:
                drive.push(math.tau * torch.rand(count, generator=random), torch.tensor(given["push"]).float())

        outcomes = self._outcomes(trials, len(cases), torch.tensor(given["delay"]), push, randomized=physics)
        return [
            {"factor": factor, "value": value, "label": f"{value:g}{_UNITS[factor]}" if factor in _UNITS else ""} | row
            for (factor, value), row in zip(cases, outcomes, strict=True)
        ]

    def _with_actuator_model(self) -> Row:
        friction = max(self._kinematics.robot.per_joint("friction"))
        (outcome,) = self._outcomes(self._exam.stress_trials(self._episodes), 1, realistic_actuators=True)
        return {"factor": "actuator model", "value": friction, "label": f"torque-speed, {friction:g} N m"} | outcome

    def _on_terrain(self, levels: tuple[int, ...]) -> list[Row]:
        if not levels:
            return []
        terrain = self._landscape.terrain(list(self._landscape.shares), levels)
        outcomes = cross(self._controller, self._exam, self._kinematics, self._engine, terrain, 2 * self._episodes)
        return [
            {"factor": tile.kind, "value": tile.level, "label": f"level {tile.level}, {size}"} | outcome
            for tile, outcome in zip(terrain.tiles, outcomes, strict=True)
            for size in [describe_size(tile.kind, tile.size)]
        ]

    def _outcomes(
        self,
        trials: Trials,
        cases: int,
        delays: Tensor | float = 0.0,
        before_step: Callable[[Drive, int], None] = lambda drive, step: None,
        **changes: Any,
    ) -> list[Row]:
        count = len(trials.commands)
        options = replace(evaluation_options(self._engine, count), **changes)
        with closing(
            Drive(
                self._controller, self._kinematics, self._engine.name, options, trials.start, delays, trials.goal_state
            )
        ) as drive:
            recording = record(drive, trials.commands, lambda step: before_step(drive, step))
        return mean_outcomes(self._exam.outcomes(trials, recording), cases)


def _payloads(robot_kg: float) -> tuple[float, ...]:
    """Round figures near 7, 20 and 40% of the robot's mass."""
    unit = min(
        (step * 10.0**power for step in (1, 2, 5) for power in range(-3, 3)), key=lambda u: abs(15 * u - robot_kg)
    )
    return tuple(round(count * unit, 3) for count in (1, 3, 6))
