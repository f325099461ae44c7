"""Success in worlds that are harder than the evaluation's own, one hardship at a time."""

import math
from contextlib import closing
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.evaluation.commands import evaluation_commands, follows
from legged_amp.evaluation.rollout import AnyController, Drive, Recording, evaluation_options, record, starts_at_rest
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.sim.options import Worlds
from legged_amp.sim.terrain import KINDS, describe_level, make_terrain

_NOMINAL = {"friction": 1.0, "payload": 0.0, "delay": 0.0, "push": 0.0}
_UNITS = {"friction": "", "payload": " kg", "delay": " s", "push": " m/s"}
_SECONDS_BETWEEN_PUSHES = 2.0
_TERRAIN_M_PER_S = 0.5  # crosses a tile in an episode
_TERRAIN_HEADING_RAD = 0.3


def stress_table(controller: AnyController, experiment: Experiment, robot: Robot) -> list[dict[str, Any]]:
    kinematics = Kinematics(robot)
    return _on_the_flat(controller, experiment, kinematics) + _on_terrain(controller, experiment, kinematics)


def _on_the_flat(controller: AnyController, experiment: Experiment, kinematics: Kinematics) -> list[dict[str, Any]]:
    settings = experiment.stress.model_dump()
    settings["payload"] = settings["payload"] or _payloads(kinematics.robot.mass)
    cases = [("none", 0.0), *((factor, value) for factor in _NOMINAL for value in settings[factor])]
    listed = evaluation_commands(experiment)
    commands = torch.tensor(listed).repeat_interleave(experiment.eval.episodes, 0).repeat(len(cases), 1)
    given = {
        name: np.repeat([value if factor == name else usual for factor, value in cases], len(commands) // len(cases))
        for name, usual in _NOMINAL.items()
    }
    worlds = replace(Worlds.nominal(len(commands)), friction=given["friction"], payload=given["payload"])
    options = replace(evaluation_options(experiment, len(commands)), worlds=worlds)
    start = starts_at_rest(kinematics, len(cases) * len(listed), experiment.eval.episodes)
    period, random = round(_SECONDS_BETWEEN_PUSHES / options.control_dt), torch.Generator().manual_seed(0)

    def push(step: int) -> None:
        if step and step % period == 0:
            drive.push(math.tau * torch.rand(len(commands), generator=random), torch.tensor(given["push"]).float())

    with closing(Drive(controller, kinematics, experiment.sim, options, start, torch.tensor(given["delay"]))) as drive:
        outcomes = _outcomes(record(drive, commands, push), commands, kinematics, len(cases))
    return [
        {"factor": factor, "value": value, "label": f"{value:g}{_UNITS[factor]}" if factor in _UNITS else ""} | outcome
        for (factor, value), outcome in zip(cases, outcomes, strict=True)
    ]


def _on_terrain(controller: AnyController, experiment: Experiment, kinematics: Kinematics) -> list[dict[str, Any]]:
    levels, episodes = experiment.stress.terrain, 2 * experiment.eval.episodes
    if not levels:
        return []
    cases = list(product(range(len(KINDS)), levels))
    places = torch.tensor(np.array([make_terrain(max(levels)).centres[case] for case in cases])).float()
    headings = torch.linspace(-_TERRAIN_HEADING_RAD, _TERRAIN_HEADING_RAD, episodes).repeat(len(cases))
    start = starts_at_rest(kinematics, len(cases), episodes).turned(headings)
    start = start.moved(places.repeat_interleave(episodes, 0))
    speed = float(np.clip(_TERRAIN_M_PER_S, *experiment.commands.forward))
    commands = torch.tensor([speed, 0, 0]).repeat(len(headings), 1)
    options = replace(evaluation_options(experiment, len(commands)), terrain_levels=max(levels))
    with closing(Drive(controller, kinematics, experiment.sim, options, start)) as drive:
        outcomes = _outcomes(record(drive, commands), commands, kinematics, len(cases))
    return [
        {"factor": KINDS[kind], "value": level, "label": describe_level(KINDS[kind], level)} | outcome
        for (kind, level), outcome in zip(cases, outcomes, strict=True)
    ]


def _outcomes(recording: Recording, commands: Tensor, kinematics: Kinematics, cases: int) -> list[dict[str, Any]]:
    errors = Posture(recording.states, kinematics).twist_b.mean(1) - commands
    speed_error = errors[:, :2].norm(dim=1)
    columns = {
        "success_rate": follows(speed_error, errors[:, 2].abs()) & ~recording.fell,
        "fall_rate": recording.fell,
        "speed_error": speed_error,
    }
    means = {name: values.double().view(cases, -1).mean(1).tolist() for name, values in columns.items()}
    return [{"episodes": len(commands) // cases} | {name: means[name][case] for name in means} for case in range(cases)]


def _payloads(robot_kg: float) -> tuple[float, ...]:
    """Round figures near 7, 20 and 40% of the robot's mass."""
    unit = min(
        (step * 10.0**power for step in (1, 2, 5) for power in range(-3, 3)), key=lambda u: abs(15 * u - robot_kg)
    )
    return tuple(round(count * unit, 3) for count in (1, 3, 6))
