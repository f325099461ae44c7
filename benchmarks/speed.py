"""Steps a second and time to gait, side by side in one run. Needs a quiet machine.

    python -m benchmarks.speed --clips pace

Time to gait is the training time, warm start included and evaluations left out, until the first evaluation with at
most 2% falls in which every straight line is within 0.10 m/s, and within 15% of the clips' cadence.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch

from benchmarks.clip_sets import CLIP_SETS, settings_for
from benchmarks.tables import markdown_table
from legged_amp.configs.loading import load_experiment
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.training.hardware import torch_threads
from legged_amp.training.preparation import Prepared, prepare_new
from legged_amp.training.trainer import Trainer, training_simulator

LARGE, LARGE_DISCRIMINATOR = [512, 256, 128], [1024, 512]
PUBLISHED_SIZES = {
    "policy.hidden": LARGE,
    "policy.critic_hidden": LARGE,
    "policy.activation": "elu",
    "amp.hidden": LARGE_DISCRIMINATOR,
    "amp.updates": 16,  # one step, of the same size, for each of PPO's mini-batches
    "amp.batch_size": 1536,
    "precision": "fp32",
    "physics.dt": 0.005,
}

Contender = Callable[[dict[str, Any]], tuple[Prepared, Any]]


def ours(extra: dict[str, Any]) -> Contender:
    def build(settings: dict[str, Any]) -> tuple[Prepared, Any]:
        prepared = prepare_new(load_experiment("a1", settings | extra))
        return prepared, Trainer(prepared.task, training_simulator(prepared.task))

    return build


def peer(large: bool) -> Contender:
    def build(settings: dict[str, Any]) -> tuple[Prepared, Any]:
        from benchmarks.peer import ENVIRONMENT, PeerTrainer

        prepared = prepare_new(load_experiment("a1", settings | ENVIRONMENT))
        experiment = prepared.task.experiment
        sizes = (LARGE, LARGE_DISCRIMINATOR) if large else (experiment.policy.hidden, experiment.amp.hidden)
        return prepared, PeerTrainer(prepared.task, prepared.clips, *sizes)

    return build


CONTENDERS = {
    "ours": ours({}),
    "peer": peer(large=True),
    "peer-our-sizes": peer(large=False),
    "ours-published-sizes": ours(PUBLISHED_SIZES),
}


def has_gait(figures: dict[str, Any]) -> bool:
    straight = [row for row in figures["per_command"] if row["command"][0] and not any(row["command"][1:])]
    on_target = (row["speed_error"] <= 0.1 and abs(row["cadence_ratio"] - 1) <= 0.15 for row in straight)
    return figures["fall_rate"] <= 0.02 and all(on_target)


def race(contender: Contender, settings: dict[str, Any], cap_seconds: float) -> tuple[float, float]:
    """Steps a second after the warm start, and seconds to gait: infinite if the cap came first."""
    torch.manual_seed(settings["seed"])
    prepared, trainer = contender(settings)
    experiment = prepared.task.experiment
    evaluator = Evaluator(experiment, prepared.task.robot, prepared.clips)
    seconds = warming = timed(lambda: trainer.warm_start(lambda: False)) if isinstance(trainer, Trainer) else 0.0
    iteration, due, reached = 0, 0.0, False
    while not iteration or (seconds < cap_seconds and not reached):
        seconds += timed(lambda: trainer.iterate(iteration))  # noqa: B023
        iteration += 1
        if seconds >= due:
            due = seconds + max(3.0, 0.05 * seconds)
            with torch_threads(1):
                reached = has_gait(evaluator.evaluate(trainer.controller(), 1).figures)
                reached = reached and has_gait(evaluator.evaluate(trainer.controller(), 6).figures)
    return iteration * experiment.env.num_envs * experiment.ppo.steps / (
        seconds - warming
    ), seconds if reached else float("inf")


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", choices=CLIP_SETS, default="synthetic")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cap-minutes", type=float, default=20)
    arguments = parser.parse_args()
    cap, rows = 60 * arguments.cap_minutes, []

    def in_words(seconds: float) -> str:
        return f"{seconds:.0f} s" if seconds < float("inf") else f"more than {cap:.0f} s"

    for name in arguments.contenders:
        results = [race(CONTENDERS[name], settings_for(arguments.clips) | {"seed": s}, cap) for s in arguments.seeds]
        rates, times = zip(*results, strict=True)
        rows.append(
            {
                "learner": name,
                "steps/s": f"{median(rates):,.0f}",
                "time to gait": in_words(median(times)),
                "by seed": ", ".join(map(in_words, times)),
            }
        )
        print(rows[-1], flush=True)
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
