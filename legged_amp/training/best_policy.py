"""``best.pt``. Scores are compared only where both policies sat the same exam."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

from legged_amp.learning.controller import Controller
from legged_amp.runs.checkpoints import find_best_checkpoint, save_best_checkpoint
from legged_amp.tasks.exam import Evaluation


def keep_if_best(
    folder: Path,
    controller: Controller,
    evaluation: Evaluation,
    exam: dict[str, Any],
    evaluate: Callable[[Controller], Evaluation],
    record: dict[str, Any],
) -> None:
    """``exam`` is all that ``evaluate`` depends on, with its ``episodes``. ``record`` is stored beside the policy."""
    new = record | {"policy": controller.state_dict(), "score": evaluation.score, "exam": exam}
    best = find_best_checkpoint(folder)
    if best is None or best["progress"]["iteration"] == record["progress"]["iteration"]:
        save_best_checkpoint(folder, new)
        return
    sat, score = best.get("exam") or {}, best["score"]
    if sat != exam:
        # To pass the full exam is more than any result of the quick one.
        if sat == exam | {"episodes": 1} and evaluation.figures["passed"]:
            save_best_checkpoint(folder, new)
            return
        earlier = deepcopy(controller)
        earlier.load_state_dict(best["policy"])
        score = evaluate(earlier).score
    if evaluation.score >= score:
        save_best_checkpoint(folder, new)
    elif sat != exam:
        save_best_checkpoint(
            folder, record | {key: best[key] for key in ("policy", "progress")} | {"score": score, "exam": exam}
        )
