"""``metrics.jsonl`` and its TensorBoard twin: one row an iteration."""

import json
import logging
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from legged_amp.errors import JobError
from legged_amp.files import write_text

log = logging.getLogger(__name__)

METRICS_FORMAT_VERSION = 1


class MetricsLog:
    def __init__(self, path: Path, iteration: int) -> None:
        """Rows past ``iteration`` were logged after the checkpoint that the run goes on from, and are dropped."""
        self._path = path
        rows = read_metrics(path)
        kept = [row for row in rows if row["iteration"] <= iteration]
        if len(kept) < len(rows):
            log.info("The last job logged %d iteration(s) after that point. They are run again.", len(rows) - len(kept))
        write_text(path, "".join(json.dumps(row) + "\n" for row in kept))
        self._board = SummaryWriter(str(path.parent), purge_step=iteration + 1 if rows else None)

    def add(self, iteration: int, figures: dict[str, Any]) -> None:
        known = {key: value for key, value in figures.items() if value is not None and math.isfinite(value)}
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
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue  # a killed job can leave half a line
    return [row for row in rows if isinstance(row, dict) and "iteration" in row]
