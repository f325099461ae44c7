"""The exam on terrain: each kind at each level, and the greatest size of each that the policy crosses."""

import math
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import EngineSettings
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.state import RobotState
from legged_amp.sim.terrain.kinds import Landscape, describe_size
from legged_amp.sim.terrain.tiles import Terrain, Tile
from legged_amp.tasks.exam import Evaluation, Exam, Figures

_FOOTPRINT_M = np.stack(np.meshgrid(*[np.linspace(-0.45, 0.3, 7)] * 2), -1)
_MOST_EPISODES, _SHARE_OF_LEVELS = 20, 2 / 3
_ENOUGH = 0.8


class TerrainExam:
    """A level counts as crossed if 80% of its episodes succeed, and so do those of every level below it."""

    def __init__(
        self, exam: Exam, kinematics: Kinematics, engine: EngineSettings, landscape: Landscape, min_level: int | None
    ) -> None:
        self._exam, self._kinematics, self._engine, top = exam, kinematics, engine, landscape.settings.levels
        self._terrain = landscape.terrain(list(landscape.shares), range(1, top + 1))
        self._min_level = math.ceil(_SHARE_OF_LEVELS * top) if min_level is None else min(min_level, top)

    def add_to(
        self, evaluation: Evaluation, controller: AnyController, episodes: int, before_step: Callable[[int], object]
    ) -> None:
        episodes = min(episodes, _MOST_EPISODES)
        found = cross(controller, self._exam, self._kinematics, self._engine, self._terrain, episodes, before_step)
        outcomes = dict(zip(self._terrain.tiles, found, strict=True))
        rows = [_of_a_kind(row, outcomes) for row in self._terrain.rows]
        missed = [
            f"{tiles[0].kind} at {describe_size(tiles[0].kind, tiles[row['level']].size)}"
            for tiles, row in zip(self._terrain.rows, rows, strict=True)
            if row["level"] < self._min_level
        ]
        problem = f"The policy does not cross: {', '.join(missed)}. Train for longer, or lower eval.min_level."
        figures, success = evaluation.figures, float(np.mean([outcome["success_rate"] for outcome in found]))
        evaluation.figures = figures | {
            "terrain": rows,
            "terrain_success_rate": success,
            "terrain_min_level": self._min_level,
            "passed": figures["passed"] and not missed,
            "criteria": figures["criteria"] | {"terrain": not missed},
            "problems": [problem] * bool(missed) + figures["problems"],
        }
        evaluation.score = [evaluation.score[0] + 2 * success, *evaluation.score[1:]]


def _of_a_kind(tiles: tuple[Tile, ...], outcomes: Mapping[Tile, Figures]) -> Figures:
    crossed = list(takewhile(lambda tile: outcomes[tile]["success_rate"] >= _ENOUGH, tiles))
    kind, size = tiles[0].kind, crossed[-1].size if crossed else 0.0
    return {
        "kind": kind,
        "level": len(crossed),
        "size": size,
        "greatest": describe_size(kind, size) if crossed else "none",
        "trained_up_to": describe_size(kind, tiles[-1].size),
        "levels": [{"level": tile.level, "size": tile.size} | outcomes[tile] for tile in tiles],
    }


def cross(
    controller: AnyController,
    exam: Exam,
    kinematics: Kinematics,
    engine: EngineSettings,
    terrain: Terrain,
    episodes: int,
    before_step: Callable[[int], object] = lambda step: None,
) -> list[Figures]:
    """The mean outcomes on each tile."""
    tiles = terrain.tiles
    own = exam.terrain_trials(episodes, max(tile.end for tile in tiles))
    trials = replace(own.repeated(len(tiles)), start=RobotState(torch.cat([on(t, own.start).packed for t in tiles])))
    options = replace(evaluation_options(engine, len(trials.commands)), terrain=terrain)
    drive = Drive(
        controller, kinematics, engine.name, options, trials.start, engine.evaluation_delay, trials.goal_state
    )
    with closing(drive):
        recording = record(drive, trials.commands, before_step)
    metres = torch.tensor([tile.end for tile in tiles]).repeat_interleave(len(own.commands))
    return mean_outcomes(exam.terrain_outcomes(trials, recording, metres), len(tiles))


def on(tile: Tile, start: RobotState) -> RobotState:
    """Starts at the origin of a flat floor, moved to the tile's middle."""
    return start.moved(torch.tensor([*tile.centre, tile.height_at(tile.centre + _FOOTPRINT_M).max()]).float())


def mean_outcomes(outcomes: Mapping[str, Tensor], cases: int) -> list[Figures]:
    """Of cases that have equally many episodes, one case after another."""
    by_case = {key: values.double().view(cases, -1) for key, values in outcomes.items()}
    episodes = by_case["success_rate"].shape[1]
    return [
        {"episodes": episodes} | {key: float(x[case].mean()) for key, x in by_case.items()} for case in range(cases)
    ]
