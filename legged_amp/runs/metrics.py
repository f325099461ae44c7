"""``metrics.jsonl``, one row an iteration, and its twins in TensorBoard and in Weights & Biases."""

import json
import logging
import math
import os
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import JobError, LeggedAmpError
from legged_amp.files import write_bytes, write_text

log = logging.getLogger(__name__)

METRICS_FORMAT_VERSION = 1


class MetricsLog:
    def __init__(self, path: Path, iteration: int) -> None:
        """Rows past ``iteration`` were logged after the checkpoint that the run goes on from, and are dropped."""
        self._path = path
        rows, damaged = _read(path)
        if damaged:
            aside = path.with_name("metrics.damaged.txt")
            write_bytes(aside, (aside.read_bytes() if aside.exists() else b"") + b"\n".join([*damaged, b""]))
            log.info("Those rows are kept in %s.", aside)
        kept = [row for row in rows if row["iteration"] <= iteration]
        if len(kept) < len(rows):
            log.info("The last job logged %d iteration(s) after that point. They are run again.", len(rows) - len(kept))
        write_text(path, "".join(json.dumps(row) + "\n" for row in kept))
        from torch.utils.tensorboard import SummaryWriter  # slow to load

        self._board = SummaryWriter(str(path.parent), purge_step=iteration + 1 if rows else None)

    def add(self, iteration: int, metrics: dict[str, Any]) -> None:
        known = {key: value for key, value in metrics.items() if value is not None and math.isfinite(value)}
        row = {"format_version": METRICS_FORMAT_VERSION, "iteration": iteration, **known}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
            for key, value in known.items():
                self._board.add_scalar(key, value, iteration)
        except OSError as error:
            raise JobError(
                f"{self._path}: cannot be written ({error.strerror}). Free some space; "
                "--resume then goes on from the last good checkpoint."
            ) from error

    def flush(self) -> None:
        """So that no checkpoint is ahead of the log."""
        with suppress(OSError), self._path.open("rb+") as file:  # the checkpoint will report a full disk
            os.fsync(file.fileno())
            self._board.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._board.close()


def read_metrics(path: Path) -> list[dict[str, Any]]:
    return _read(path)[0]


def _read(path: Path) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The rows, and the lines that are damaged."""
    rows, damaged = [], {}
    # What follows the last line break is a row that a job is writing, or was writing when it was killed.
    *lines, unfinished = (path.read_bytes() if path.exists() else b"").split(b"\n")
    for number, line in enumerate(lines, 1):
        if row := _row(line):
            rows.append(row)
        elif line.strip():
            damaged[number] = line
    if damaged:
        numbers = ", ".join(map(str, list(damaged)[:5])) + ", ..." * (len(damaged) > 5)
        log.warning("%s: %d damaged row(s) are left out of the curves, at line %s.", path, len(damaged), numbers)
    return rows + [row for row in [_row(unfinished)] if row], list(damaged.values())


def _row(line: bytes) -> dict[str, Any] | None:
    try:
        row = json.loads(line)
        is_whole = type(row["iteration"]) is int and "steps" in row
        return row if is_whole and all(map(math.isfinite, row.values())) else None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None


def check_wandb_installed() -> None:
    found = find_spec("wandb")
    if found is None or found.origin is None:  # a folder of its logs looks like a package
        raise LeggedAmpError("'wandb.project' is set, and wandb is not installed. Run: pip install wandb")


def start_wandb(experiment: Experiment, folder: Path) -> Any:
    """A resumed job goes on with the same run there."""
    wandb, settings, name_file = import_module("wandb"), experiment.wandb, folder / "wandb_id"
    if not name_file.exists():
        write_text(name_file, uuid4().hex)
    try:
        if (
            not settings.offline
            and not wandb.setup().settings.mode == "offline"
            and not wandb.login(timeout=1, verify=False)
        ):
            raise wandb.Error("not logged in")
        return wandb.init(
            project=settings.project,
            name=folder.resolve().name,
            id=name_file.read_text().strip(),
            resume=None if settings.offline else "allow",
            mode="offline" if settings.offline else None,
            dir=folder,
            config=experiment.model_dump(mode="json"),
            settings=wandb.Settings(console="off", silent=True),
        )
    except wandb.Error as error:
        raise LeggedAmpError(
            f"Weights & Biases did not start ({error}). Run `wandb login`, or add --wandb.offline; then add --resume."
        ) from error
