"""``metrics.jsonl`` and its TensorBoard twin: one row an iteration."""

import json
import math
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_text

METRICS_FORMAT_VERSION = 1


class MetricsLog:
    def __init__(self, path: Path, iteration: int) -> None:
        """Rows past ``iteration`` were logged after the checkpoint that the run goes on from, and are dropped."""
        self._path = path
        write_text(path, "".join(json.dumps(row) + "\n" for row in read_metrics(path) if row["iteration"] <= iteration))
        self._board = SummaryWriter(str(path.parent), purge_step=iteration + 1 if iteration else None)

    def add(self, iteration: int, figures: dict[str, Any]) -> None:
        known = {key: value for key, value in figures.items() if value is not None and math.isfinite(value)}
        row = {"format_version": METRICS_FORMAT_VERSION, "iteration": iteration, **known}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
        except OSError as error:
            raise LeggedAmpError(
                f"{self._path}: cannot be written ({error.strerror}). Free some space, then use --resume."
            ) from error
        for key, value in known.items():
            self._board.add_scalar(key, value, iteration)

    def close(self) -> None:
        self._board.close()


def read_metrics(path: Path) -> list[dict[str, Any]]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue  # a killed job can leave half a line
    return rows
