"""The steps that backward walking takes by --init, against a fresh run. Each run ends when it passes its exam.

python -m benchmarks.fine_tuning OUT --seeds 0 1 2
"""

import argparse
import json
from pathlib import Path

from benchmarks.learning import train
from benchmarks.plain_mujoco import PlainMujoco
from benchmarks.tables import markdown_table

_BACKWARD_M_PER_S = -0.6
# Both sit the exam equally often, and may end at any, so that neither is held back by a least length.
_UNTIL_PASSED = {"commands.forward": [_BACKWARD_M_PER_S, 1.8], "eval.interval": 25, "until_passed.min_iterations": 25}


def compare(out: Path, seed: int) -> dict[str, str]:
    forward, row = out / f"forward-{seed}", {"seed": str(seed)}
    train(forward, {"seed": seed})
    for name, origin in (("fresh", {}), ("fine-tuned", {"init": forward})):
        run = out / f"{name}-{seed}"
        train(run, {"seed": seed, **_UNTIL_PASSED, **origin})
        figures = json.loads((run / "eval.json").read_text())
        episode = PlainMujoco(run / "policy.onnx").run((_BACKWARD_M_PER_S, 0, 0))
        row[f"{name}, steps"] = f"{figures['training']['steps']:,}" + ("" if figures["passed"] else ", not passed")
        row[f"{name}, m/s"] = "fell" if episode.fell else f"{episode.velocity[0]:.2f}"
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    print(markdown_table([compare(given.out, seed) for seed in given.seeds]))
