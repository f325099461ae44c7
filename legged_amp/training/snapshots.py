"""A learner into a checkpoint and back, on any number of ranks."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from legged_amp.errors import LeggedAmpError, RankError
from legged_amp.learning.protocol import Learner
from legged_amp.migration import current_layout
from legged_amp.runs.folder import RunFolder
from legged_amp.training.ranks import Ranks, hash_of

log = logging.getLogger(__name__)


def seed_rank(seed: int, rank: int, iteration: int = 0) -> None:
    torch.manual_seed(
        int(np.random.SeedSequence([seed, rank, iteration]).generate_state(1)[0]) if rank or iteration else seed
    )


def take_snapshot(learner: Learner, ranks: Ranks) -> dict[str, Any]:
    """Every rank calls it, and the first gets the checkpoint's content."""
    own = learner.own_state() | {"hash": hash_of(learner.shared_tensors())}
    everyones = ranks.gather(own)
    if not ranks.is_first:
        return {}
    if len({state["hash"] for state in everyones}) > 1:
        raise RankError(
            "The ranks' weights have come apart, so no checkpoint is written. Give every node the same kind of "
            "processor, the same versions and the same number of threads, then add --resume."
        )
    shared = {name: part.state_dict() for name, part in learner.stateful_parts.items()}
    return shared | {"ranks": everyones, "layout": _layout(learner, ranks)}


def restore_snapshot(learner: Learner, checkpoint: Mapping[str, Any], ranks: Ranks, run: RunFolder) -> None:
    restore_parts(learner.stateful_parts, checkpoint, run)
    old, new = current_layout(checkpoint), _layout(learner, ranks)
    own = checkpoint["ranks"][ranks.rank % old["ranks"]]
    if old == new:
        with _fitting("episodes", run):
            learner.load_own_state(own)
        return
    changes = ", ".join(f"{key} {old[key]} to {new[key]}" for key in new if old[key] != new[key])
    log.info("The learner goes on, and the episodes start anew, since these changed: %s.", changes)
    seed_rank(learner.experiment.seed, ranks.rank, checkpoint["progress"]["iteration"])
    if learner.env.curriculum:
        learner.env.curriculum.adopt_levels(own["env"]["curriculum"]["level"])


def restore_parts(parts: Mapping[str, Any], checkpoint: Mapping[str, Any], run: RunFolder) -> None:
    for name, part in parts.items():
        with _fitting(name, run):
            part.load_state_dict(checkpoint[name])


@contextmanager
def _fitting(part: str, run: RunFolder) -> Iterator[None]:
    try:
        yield
    except (KeyError, RuntimeError, ValueError) as error:
        raise LeggedAmpError(
            f"{run.checkpoints}: the checkpoint's '{part}' does not fit {run.config.name}. "
            "Undo any edits to that file, and keep each run's checkpoints in its own folder."
        ) from error


def _layout(learner: Learner, ranks: Ranks) -> dict[str, Any]:
    """What must be unchanged for each rank's own state to fit."""
    env = learner.env
    layout = {"ranks": ranks.size, "envs": env.num_envs, "sim": learner.experiment.sim, "device": env.task.device.type}
    return layout | {"ground": "boxes" if env.ground else "flat"}
