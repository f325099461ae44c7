"""Tune amp-rsl-rl for a race by its own results, and keep the winner in peer_recipes.json.

    python -m benchmarks.tune_peer dog --jobs 2

Random recipes train briefly, and the best quarter of them train again for three times as long.
"""

import argparse
import json
import random
from typing import Any

from benchmarks.cores import on_own_cores
from benchmarks.entrants import PEER_RECIPES, PRESETS, Entrant, from_nothing
from benchmarks.race import Finish, race
from benchmarks.tables import markdown_table

_CHOICES: dict[str, list[Any]] = {
    "envs": [256, 512],
    "steps": [6, 12, 24],
    "hidden": [[128, 64], [128, 128]],
    "discriminator": [[64, 64], [128, 128]],
    "noise": [0.25, 0.5],
    "style_weight": [0.1, 0.2, 0.35],
    "epochs": [2, 3, 5],
    "mini_batches": [2, 4],
    "gamma": [0.92, 0.95, 0.98],
    "lam": [0.85, 0.95],
    "entropy": [0.003, 0.01],
    "desired_kl": [0.02, 0.04],
    "mirrors": [False, True, True],
}


def merit(finish: Finish) -> float:
    """The speed error tells apart those that follow no command yet."""
    return finish.followed - finish.speed_error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("race", choices=PRESETS)
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60, help="of training in the first round")
    parser.add_argument("--jobs", type=int, default=1, help="trials at once, which share out the cores")
    arguments, draw = parser.parse_args(), random.Random(0)
    recipes = [{key: draw.choice(values) for key, values in _CHOICES.items()} for _ in range(arguments.trials)]
    preset, settings = PRESETS[arguments.race], from_nothing(arguments.race)
    for seconds in (arguments.seconds, 3 * arguments.seconds):
        heats = [(Entrant("peer", preset, settings, recipe), 0, seconds, seconds) for recipe in recipes]
        merits = map(merit, on_own_cores(race, heats, arguments.jobs))
        ranked = sorted(zip(merits, recipes, strict=True), key=lambda pair: -pair[0])
        rows = [{f"merit at {seconds:g} s": f"{value:.2f}", "recipe": json.dumps(recipe)} for value, recipe in ranked]
        print(markdown_table(rows), end="\n\n", flush=True)
        recipes = [recipe for _, recipe in ranked[: max(1, len(ranked) // 4)]]
        if len(recipes) == 1:
            break
    kept = json.loads(PEER_RECIPES.read_text(encoding="utf-8")) | {arguments.race: recipes[0]}
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(recipe)}" for name, recipe in kept.items())
    PEER_RECIPES.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
