"""Runs that exist."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from legged_amp.api.manners import as_library, as_overrides, with_clips_named, with_own_torch
from legged_amp.configs.layers import FOR_CLIPS, FOR_EVALUATION
from legged_amp.configs.loading import flags_layer
from legged_amp.deploy.runner import PolicyRunner
from legged_amp.deploy.unitree.folder import write_unitree_folder
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.paths import check_free, check_path, make_folder
from legged_amp.robots.model import Robot
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import read_metrics
from legged_amp.training.pretrained import open_run
from legged_amp.training.request import check_not_pretrained
from legged_amp.training.saved_run import SavedRun, which_policy
from legged_amp.training.show import stage_show


class Run:
    """A run folder, from ``train`` or ``load_run``. Each method reads it anew, so a running job can be watched.

    Args:
        path: The folder, or ``"pretrained:go2"``. The folder is kept as the attribute ``path``.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = open_run(check_path(path)).path.absolute()
        self._folder = RunFolder(self.path)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def settings(self) -> dict[str, Any]:
        """Every setting, in sections, as in ``config.yaml``."""
        return self._folder.read_experiment().model_dump(mode="json")

    def metrics(self) -> list[dict[str, Any]]:
        """The rows of ``metrics.jsonl``, one for each iteration."""
        return read_metrics(self._folder.metrics)

    def evaluation(self) -> dict[str, Any] | None:
        """The content of ``eval.json``, or None if training has not ended."""
        return self._folder.read_evaluation()

    def robot(self) -> Robot:
        """The robot, as it was trained."""
        return self._folder.read_robot()

    def clips(self) -> list[Clip]:
        """The clips that it learned from."""
        return self._folder.read_clips()

    def policy(self) -> PolicyRunner:
        """Its ``policy.onnx``, ready to step."""
        if not self._folder.policy.exists():
            raise LeggedAmpError(f"{self.path}: has no policy.onnx yet. Call export() to write one.")
        return PolicyRunner(self._folder.policy)

    def export(
        self,
        best: bool = False,
        *,
        latest: bool = False,
        out: str | Path | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> Path:
        """Write the run's policy as an ONNX file, and return its path. A policy that has not sat the exam does first.

        Args:
            best: Take the policy that did best in the exam, which is the run's unless the latest was asked for.
            latest: Take the policy as training left it.
            out: An ``.onnx`` file. None replaces the run's ``policy.onnx``, and its ``eval.json`` with it.
            overwrite: Replace ``out`` if it exists.
            **settings: For a tracker, ``motions`` is the clip to put into ``out``: a ``Clip``, a file or a name.
                ``read`` and ``retarget`` say how to read it.
        """
        with with_own_torch():
            path = check_policy_path(out, ".onnx", overwrite) if out else None
            if "motions" in settings and not path:
                raise LeggedAmpError("command line: --motions leaves the run as it is. Name a new file with --out.")
            saved = _saved(self, best, latest, settings, FOR_CLIPS)
            if path:
                make_folder(path.parent)
            saved.export(path)
        return path or self._folder.policy

    def export_torchscript(
        self, out: str | Path, best: bool = False, overwrite: bool = False, *, latest: bool = False, **settings: Any
    ) -> Path:
        """Write the policy as TorchScript, and return its path. It takes the ONNX file's inputs, in their order.

        Args:
            out: A ``.pt`` file.
            best: As for ``export``.
            overwrite: Replace ``out`` if it exists.
            latest: As for ``export``.
            **settings: As for ``export``.
        """
        with with_own_torch():
            path = check_policy_path(out, ".pt", overwrite)
            saved = _saved(self, best, latest, settings, FOR_CLIPS)
            make_folder(path.parent)
            saved.export(path)
        return path

    def export_for_unitree(
        self,
        out: str | Path,
        best: bool = False,
        overwrite: bool = False,
        allow_unsafe: bool = False,
        *,
        latest: bool = False,
        skills: Mapping[str, str | Path] | None = None,
        **settings: Any,
    ) -> Path:
        """Write a folder that runs the policy on a Go2 or a G1, and return its path. The run is left as it is.

        Args:
            out: The folder.
            best: As for ``export``.
            latest: As for ``export``.
            overwrite: Replace the files of an earlier export, unless they have been edited.
            allow_unsafe: Take a policy that failed its exam or is not robust, which is otherwise refused.
            skills: For a walker: what it performs on a button, by name. Each is a tracker's run, or a clip for the
                tracker that ships. One that fails its exam or a hand-over is refused, as an unsafe policy is.
            **settings: As for ``export``. With ``skills``, they tell how to read those clips.
        """
        with with_own_torch(), TemporaryDirectory() as scratch:
            check_not_pretrained(check_path(out))
            saved, policy = (
                _saved(self, best, latest, {} if skills else settings, FOR_CLIPS),
                Path(scratch, "policy.onnx"),
            )
            if skills:
                sources = {name: str(check_path(source)) for name, source in skills.items()}
                stage_show(saved, sources, _allowed(settings, FOR_CLIPS), policy.parent)
            else:
                saved.write_policy(policy)
            write_unitree_folder(policy, check_path(out), overwrite=overwrite, allow_unsafe=allow_unsafe)
        return check_path(out)


def load_run(path: str | Path | Run) -> Run:
    """Open a run, finished or not.

    Args:
        path: Its folder.
    """
    run = _as_run(path)
    with as_library():
        run.settings()
    return run


def evaluate(
    run: str | Path | Run, *, best: bool = False, latest: bool = False, stress: bool = False, **settings: Any
) -> dict[str, Any]:
    """Have a run's policy sit the exam. Nothing is written.

    Args:
        run: A run, or its folder.
        best: Take the policy that did best in the exam, which is the run's unless the latest was asked for.
        latest: Take the policy as training left it.
        stress: Add the table of hardships, as ``"stress"``.
        **settings: Those that ``legged-amp eval`` takes, such as ``sim="pybullet"`` or ``eval={"episodes": 2}``.
            A tracker takes ``motions``, which are clips to perform in place of its own.

    Returns:
        The keys of ``eval.json``.
    """
    with with_own_torch():
        return _saved(_as_run(run), best, latest, settings, FOR_EVALUATION).evaluate(stress)


def check_policy_path(out: str | Path, suffix: str, overwrite: bool) -> Path:
    path = check_path(out)
    run = RunFolder(path.parent if suffix == ".onnx" else path.parent.parent)
    if path.suffix != suffix or (run.config.exists() and (path == run.policy or path.parent == run.checkpoints)):
        own = "policy.onnx" if suffix == ".onnx" else "checkpoint"
        raise LeggedAmpError(f"{path}: give --out a name that ends in {suffix}, and is not a run's {own}.")
    check_free(path, overwrite)
    return path


def _saved(run: Run, best: bool, latest: bool, settings: dict[str, Any], allowed: tuple[str, ...]) -> SavedRun:
    held: dict[str, Clip] = {}
    overrides = _allowed(with_clips_named(settings, held), allowed)
    return SavedRun(RunFolder(run.path), which_policy(best, latest), overrides, held)


def _allowed(settings: dict[str, Any], prefixes: tuple[str, ...]) -> dict[str, Any]:
    overrides = as_overrides(settings)
    for key in flags_layer(overrides).values:
        if not key.startswith(prefixes):
            raise LeggedAmpError(f"arguments: '{key}' belongs to training, and cannot be changed here.")
    return overrides


def _as_run(run: str | Path | Run) -> Run:
    return run if isinstance(run, Run) else Run(run)
