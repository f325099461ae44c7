"""The optional copy of the metrics in Weights & Biases."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_text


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
