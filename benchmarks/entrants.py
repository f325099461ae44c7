"""The races on real motion, and who runs in each. All sit the same exam, on the same robot and commands."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.clip_sets import corpus_folder, settings_for
from benchmarks.set_up import learner_of, prepare
from legged_amp.configs.loading import read_file
from legged_amp.training.preparation import Prepared

PRESETS = {"dog": "a1", "walks": "g1"}
PEER_RECIPES = Path(__file__).with_name("peer_recipes.json")
_OF_THE_PAPERS_ROBOT = ("actuators.", "commands.forward", "commands.sideways", "commands.yaw_rate")


@dataclass(frozen=True)
class Entrant:
    name: str
    preset: str
    settings: dict[str, Any]
    peer: dict[str, Any] | None = None
    """The fields of its ``Recipe``, if amp-rsl-rl is the learner."""

    def build(self, seed: int) -> tuple[Prepared, Any, int]:
        """The run, its learner, and the steps of a rollout."""
        settings = self.settings | {"seed": seed}
        if self.peer is None:
            learner = learner_of(prepared := prepare(self.preset, settings))
            return prepared, learner, learner.steps_per_iteration(prepared.experiment)
        from benchmarks.peer import PeerTrainer, Recipe

        recipe = Recipe(**self.peer)
        prepared = prepare(self.preset, settings | recipe.environment)
        return prepared, PeerTrainer(prepared, recipe), recipe.steps


def from_nothing(race: str, sim: str = "mujoco") -> dict[str, Any]:
    if race == "dog":
        return settings_for("dog") | {"sim": sim}
    return {"motions": [str(corpus_folder() / "motions" / "unitree_csv" / "g1")], "gait.start_from": None, "sim": sim}


def entrants_of(race: str, sim: str) -> list[Entrant]:
    preset, settings = PRESETS[race], from_nothing(race, sim)
    paper = {key: x for key, x in read_file("amp-paper")[-1].values.items() if not key.startswith(_OF_THE_PAPERS_ROBOT)}
    field = [
        Entrant("peer", preset, settings, json.loads(PEER_RECIPES.read_text(encoding="utf-8"))[race]),
        Entrant("amp-paper", preset, settings | paper | {"learner": "ppo", "gait.reference": False}),
        Entrant("ppo", preset, settings | {"learner": "ppo"}),
        Entrant("model", preset, settings | {"learner": "model"}),
    ]
    if race == "walks":
        field.append(Entrant("model-from-shipped", preset, settings | {"gait.start_from": "auto"}))
    return field
