"""Trained policies that come with the package. On first use each becomes an ordinary run folder in the cache."""

import hashlib
import shutil
from pathlib import Path

from legged_amp import __version__
from legged_amp.catalogue.cache import cache_folder, making
from legged_amp.configs.loading import PRETRAINED_PREFIX, names_a_pretrained_run
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.runs.folder import RunFolder
from legged_amp.training.assembly import experiment_clips

SHIPPED = Path(__file__).parent.parent / "pretrained"


def open_run(given: str | Path) -> RunFolder:
    """A folder, or ``pretrained:NAME``."""
    if not names_a_pretrained_run(given):
        return RunFolder(Path(given))
    name, names = str(given).removeprefix(PRETRAINED_PREFIX), sorted(path.name for path in SHIPPED.iterdir())
    if name not in names:
        raise LeggedAmpError(f"{given}: no such policy comes with this release. {suggest(name, names)}")
    shipped = RunFolder(SHIPPED / name)
    digest = hashlib.sha256(shipped.policy.read_bytes() + __version__.encode()).hexdigest()[:12]
    folder = cache_folder() / "pretrained" / digest / name
    with making(folder):
        if not folder.exists():
            _unpack(shipped, folder)
    return RunFolder(folder)


def shipped_runs() -> dict[str, RunFolder]:
    """As they are in the package, with no clips. Their names are as ``open_run`` takes them."""
    return {PRETRAINED_PREFIX + path.name: RunFolder(path) for path in sorted(SHIPPED.iterdir())}


def _unpack(shipped: RunFolder, folder: Path) -> None:
    """Its synthetic clips are made again, since they are larger than the policy."""
    settings, robot = shipped.read_settings(), shipped.read_robot()
    scratch = RunFolder(folder.with_name(f".{folder.name}.partial"))
    shutil.rmtree(scratch.path, ignore_errors=True)
    scratch.path.mkdir()
    scratch.create(settings, robot, experiment_clips(settings.experiment, robot))
    scratch.remove_half_written_files()
    for path in filter(Path.is_file, shipped.path.rglob("*")):
        shutil.copyfile(path, scratch.path / path.relative_to(shipped.path))
    scratch.path.rename(folder)
