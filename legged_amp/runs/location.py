"""Where the run is that a user names. It needs no torch, so that a wrong name is refused at once."""

from pathlib import Path

from legged_amp.configs.loading import PRETRAINED_PREFIX, names_a_pretrained_run
from legged_amp.errors import LeggedAmpError, suggest

SHIPPED = Path(__file__).parent.parent / "pretrained"


def shipped_runs() -> list[Path]:
    return sorted(config.parent for config in SHIPPED.glob("*/config.yaml"))


def find_run(given: str | Path) -> Path:
    """A run's folder, or that of ``pretrained:NAME`` in the package."""
    if not names_a_pretrained_run(given):
        check_is_a_run(Path(given))
        return Path(given)
    name, names = str(given).removeprefix(PRETRAINED_PREFIX), [path.name for path in shipped_runs()]
    if name not in names:
        raise LeggedAmpError(f"{given}: no such policy comes with this release. {suggest(name, names)}")
    return SHIPPED / name


def find_runs(path: Path) -> list[Path]:
    """A folder of runs stands for them all."""
    inside = [] if (path / "config.yaml").exists() else sorted(c.parent for c in path.glob("*/config.yaml"))
    if not inside:
        check_is_a_run(path)
    return inside or [path]


def check_is_a_run(path: Path) -> None:
    if (config := path / "config.yaml").is_file():
        return
    if (path / "checkpoints").is_dir():
        raise LeggedAmpError(f"{config}: is missing. Put it back; the run cannot be used without it.")
    raise LeggedAmpError(f"{path}: not a run folder: it has no config.yaml. Give a folder made by train.")


def check_holds_no_run(path: Path) -> None:
    if (path / "config.yaml").exists():
        raise LeggedAmpError(f"{path}: already holds a run. Choose another --out, or go on with --resume.")
