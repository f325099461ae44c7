"""The run folder. It holds all that evaluating, exporting and resuming need, so it can be moved."""

import hashlib
import io
import json
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock, Timeout

from legged_amp import __version__
from legged_amp.configs.documents import validate
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import FREE_ON_RESUME, Merged, changes
from legged_amp.configs.loading import CONFIG_FORMAT_VERSION, stored_experiment, with_overrides
from legged_amp.configs.yaml_files import format_yaml, read_mapping
from legged_amp.envs.reward_terms import REWARDS
from legged_amp.errors import LeggedAmpError, check_format_version
from legged_amp.files import MIB, file_error, read_bytes, read_json, write_bytes, write_text
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.robots.model import ROBOT_FORMAT_VERSION, Robot
from legged_amp.runs.checkpoints import find_best_checkpoint, load_best_checkpoint, load_latest_checkpoint, save_init
from legged_amp.runs.location import check_holds_no_run, check_is_a_run
from legged_amp.runs.metrics import read_metrics
from legged_amp.sim.terrain.tiles import Relief

EVAL_FORMAT_VERSION = 1
_LIBRARIES = ("torch", "rsl-rl-lib", "mujoco", "numpy", "onnx", "onnxruntime")

Which = Literal["best", "latest"] | None
"""None is the run's own policy: the best, unless ``policy.onnx`` is of the latest."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.checkpoints = path / "checkpoints"
        self.metrics = path / "metrics.jsonl"
        self.curves = path / "curves.png"
        self.evaluation = path / "eval.json"
        self.policy = path / "policy.onnx"
        self.videos = path / "videos"
        self._robot = path / "robot.json"
        self._clips = path / "clips"
        self._clip_list = self._clips / "list.json"
        self._terrain = path / "terrain.npz"
        self._unfinished = path / ".unfinished"

    def check_unused(self) -> None:
        # A job that was killed while it made the folder has left nothing worth keeping.
        early = () if self._unfinished.exists() else (self.checkpoints, self._robot, self._clips, self._terrain)
        check_holds_no_run(self.path)
        for path in (self.metrics, self.curves, self.evaluation, self.policy, *early):
            if path.exists():
                raise LeggedAmpError(
                    f"{self.path}: already holds a run's {path.name}, but {self.config.name} is missing, so it cannot "
                    "be resumed. Put that file back, or choose another --out."
                )

    def check_nothing_was_trained(self) -> None:
        """Before starting from the beginning for want of a checkpoint, as after a kill in the first minute."""
        rows = read_metrics(self.metrics)
        had_checkpoints = any(row.get("time/all_checkpoints") for row in rows) or (
            rows and not self.checkpoints.is_dir()
        )
        kept = [path for path in (self.policy, self.evaluation, self.curves) if path.exists()]
        for path in kept + [self.metrics] * bool(had_checkpoints):
            raise LeggedAmpError(
                f"{self.checkpoints}: holds no checkpoint to resume from, and starting afresh would overwrite "
                f"{path.name}. Put the checkpoints back, or choose another --out."
            )

    def check_matches(self, checkpoint: Mapping[str, Any]) -> None:
        """Refuse files that differ from those that the checkpoint was trained under. Format 1 recorded none."""
        if (recorded := checkpoint.get("trained_under")) is None:
            return
        trained = stored_experiment(recorded["settings"], self.checkpoints)
        if changed := changes(trained, self.read_experiment(), but=FREE_ON_RESUME):
            listed = [f"{key} = {json.dumps(old)}, not {json.dumps(new)}" for key, (old, new) in changed.items()]
            raise LeggedAmpError(
                f"{self.config}: was edited or cut short. The checkpoint was trained with {'; '.join(listed[:5])}"
                f"{f'; and {len(listed) - 5} more' * (len(listed) > 5)}. Restore that, or start a new run."
            )
        for name, digest in self._digests().items():
            if recorded["files"][name] != digest:
                raise LeggedAmpError(
                    f"{self.path / name}: differs from the one that the checkpoint was trained with. Restore it, or "
                    "start a new run."
                )

    def trained_under(self, experiment: Experiment) -> dict[str, Any]:
        """For each checkpoint to record."""
        own_terms = [name for name in experiment.reward.weights if name in REWARDS]
        return {"settings": experiment.model_dump(mode="json"), "files": self._digests(), "registered_terms": own_terms}

    def _digests(self) -> dict[str, str]:
        """Of the content, however it is laid out. Where a robot's meshes are may change."""
        files = {self._robot: ROBOT_FORMAT_VERSION} | ({self._clip_list: 1} if self._clip_list.exists() else {})
        return {
            path.relative_to(self.path).as_posix(): hashlib.sha256(
                json.dumps(read_json(path, version) | {"model_file": None}, sort_keys=True).encode()
            ).hexdigest()
            for path, version in files.items()
        }

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock with the process, so a killed job never blocks its own resume."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout as error:
            raise LeggedAmpError(
                f"{self.path}: another job is writing to it. Wait, or choose another --out."
            ) from error
        except OSError as error:
            raise file_error(self.path, "cannot be written", error) from error
        with held:
            yield

    def create(
        self,
        settings: Merged,
        robot: Robot,
        clips: Sequence[Clip],
        init: dict[str, Any] | None = None,
        own_terrain: Relief | None = None,
    ) -> list[Clip]:
        """Returns the clips under their names in the folder."""
        self.check_unused()
        self._unfinished.touch()
        self._clips.mkdir(exist_ok=True)
        self.checkpoints.mkdir(exist_ok=True)
        names = [f"{index:03d}-{_file_stem(clip.origin)}.npz" for index, clip in enumerate(clips)]
        for clip, name in zip(clips, names, strict=True):
            native.write(clip, self._clips / name)
        write_text(self._clip_list, json.dumps({"format_version": 1, "clips": names}, indent=1))
        write_text(self._robot, robot.model_dump_json())
        if init:
            save_init(self.checkpoints, init)
        if own_terrain:
            np.savez(stored := io.BytesIO(), format_version=1, heights=own_terrain.heights, cell=own_terrain.cell)
            write_bytes(self._terrain, stored.getvalue())
        self.write_settings(settings)
        return [replace(clip, origin=str(self._clips / name)) for clip, name in zip(clips, names, strict=True)]

    def remove_half_written_files(self) -> None:
        """Call with the lock held, once the folder is made."""
        for folder in (self.path, self.checkpoints, self._clips):
            for path in folder.glob(".*.partial"):
                path.unlink()
        self._unfinished.unlink(missing_ok=True)

    def write_settings(self, settings: Merged) -> None:
        versions = {"legged-amp": __version__, "python": platform.python_version()}
        header = {"format_version": CONFIG_FORMAT_VERSION, "versions": versions | {n: version(n) for n in _LIBRARIES}}
        document = header | settings.experiment.model_dump(mode="json") | {"sources": settings.sources}
        write_text(self.config, format_yaml(document))

    def read_experiment(self) -> Experiment:
        return self.read_settings().experiment

    def read_settings(self) -> Merged:
        check_is_a_run(self.path)
        document = read_mapping(self.config)
        check_format_version(self.config, document.pop("format_version", None), CONFIG_FORMAT_VERSION)
        document.pop("versions", None)
        sources = document.pop("sources", None)
        experiment = stored_experiment(document, self.config)
        if (python := experiment.physics.isaacgym_python) and not self._is_an_installed_python(Path(python)):
            experiment = with_overrides(experiment, {"physics.isaacgym_python": None})
        return Merged(experiment, {str(key): str(x) for key, x in sources.items()} if isinstance(sources, dict) else {})

    def _is_an_installed_python(self, path: Path) -> bool:
        """A folder from someone else must not bring a program for us to run, and one that has moved may name none."""
        came_with_it = path.parent.resolve().is_relative_to(self.path.resolve())
        return (
            bool(re.fullmatch(r"python[\d.]*", path.name))
            and path.is_absolute()
            and path.is_file()
            and not came_with_it
        )

    def read_robot(self) -> Robot:
        return validate(Robot, read_json(self._robot, ROBOT_FORMAT_VERSION), self._robot)

    def read_terrain(self) -> Relief | None:
        """Its copy of ``terrain.file``, as heights."""
        if not self.read_experiment().terrain.file:
            return None
        data = io.BytesIO(read_bytes(self._terrain, 4 * MIB))
        try:
            stored = dict(np.load(data))
            version, relief = int(stored["format_version"]), Relief(stored["heights"], float(stored["cell"]))
        except Exception as error:  # damage can surface as any error of zipfile, zlib or numpy
            raise LeggedAmpError(f"{self._terrain}: is damaged. Copy the run folder again.") from error
        check_format_version(self._terrain, version, 1)
        return relief

    def read_evaluation(self) -> dict | None:
        return read_json(self.evaluation, EVAL_FORMAT_VERSION) if self.evaluation.exists() else None

    def read_checkpoint(self, which: Which = None) -> tuple[dict[str, Any], int]:
        """The latest, with the chosen policy and its progress in their places. Also how many iterations were run."""
        latest, figures = load_latest_checkpoint(self.checkpoints) or {}, self.read_evaluation()
        iterations = latest["progress"]["iteration"] if latest else 0
        if which == "best":
            checkpoint = latest | load_best_checkpoint(self.checkpoints)
        elif which == "latest" or (figures and figures["training"]["iteration"] == iterations):
            checkpoint = latest
        else:
            checkpoint = latest and latest | (find_best_checkpoint(self.checkpoints) or {})
        if not checkpoint:
            raise LeggedAmpError(f"{self.checkpoints}: holds no checkpoint. Wait for the first, or put them back.")
        self.check_matches(checkpoint)
        return checkpoint, iterations

    def read_clips(self) -> list[Clip]:
        """By the list, so that a clip lost in copying is noticed."""
        paths = [self._clips / Path(name).name for name in read_json(self._clip_list, 1)["clips"]]
        return [native.read_as_stored(MotionFile(path, 1024 * MIB)) for path in paths]


def _file_stem(origin: str) -> str:
    name = re.sub(r"\.[A-Za-z]+$", "", Path(origin).name)
    name = re.sub(r"^\d{3}-", "", name) if Path(origin).parent.name == "clips" else name  # another run's numbering
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", name)[:80]
