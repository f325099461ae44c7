"""Trained policies that come with the package. On first use each becomes an ordinary run folder in the cache."""

import hashlib
import shutil
from pathlib import Path

from legged_amp import __version__
from legged_amp.catalogue.cache import cache_folder, making
from legged_amp.configs.loading import PRETRAINED_PREFIX, names_a_pretrained_run
from legged_amp.deploy.runner import PolicyRunner
from legged_amp.robots.model import Robot
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.location import SHIPPED, find_run, shipped_runs
from legged_amp.training.assembly import experiment_clips


def open_run(given: str | Path) -> RunFolder:
    """A folder, or ``pretrained:NAME``."""
    if not names_a_pretrained_run(given):
        return RunFolder(Path(given))
    shipped = RunFolder(find_run(given))
    contents = b"".join(path.read_bytes() for path in sorted(shipped.path.rglob("*")) if path.is_file())
    digest = hashlib.sha256(contents + __version__.encode()).hexdigest()[:12]
    folder = cache_folder() / "pretrained" / digest / shipped.path.name
    with making(folder):
        if not folder.exists():
            _unpack(shipped, folder)
    return RunFolder(folder)


def shipped_for(robot: Robot, task: str) -> dict[str, RunFolder]:
    """The runs of a task whose robot has the same limbs, as they are in the package, by what ``open_run`` takes."""
    runs = {PRETRAINED_PREFIX + path.name: RunFolder(path) for path in shipped_runs()}
    return {
        name: run
        for name, run in runs.items()
        if run.read_robot().has_limbs_of(robot) and run.read_experiment().task == task
    }


def shipped_rises(robot: Robot) -> list[Path]:
    """Policies that are named for the side that they begin on, each with its clip beside it."""
    paths = sorted(SHIPPED.glob("*-rising/*.onnx"))
    return [path for path in paths if PolicyRunner(path).joint_names == list(robot.joint_names)]


def _unpack(shipped: RunFolder, folder: Path) -> None:
    """It has no clips. They are played from the policy's own gait, or else are synthetic, and are made again."""
    from legged_amp.training.saved_run import SavedRun  # slow to load

    settings, robot = shipped.read_settings(), shipped.read_robot()
    scratch = RunFolder(folder.with_name(f".{folder.name}.partial"))
    shutil.rmtree(scratch.path, ignore_errors=True)
    scratch.path.mkdir()
    holds_its_gait = settings.experiment.gait.reference
    clips = (
        SavedRun(shipped).task.clips_in_the_goal() if holds_its_gait else experiment_clips(settings.experiment, robot)
    )
    scratch.create(settings, robot, clips)
    scratch.remove_half_written_files()
    for path in filter(Path.is_file, shipped.path.rglob("*")):
        shutil.copyfile(path, scratch.path / path.relative_to(shipped.path))
    scratch.path.rename(folder)
