"""Start a new run from a trained one, which is only read."""

import re
from pathlib import Path
from typing import Any

from legged_amp.configs.experiment import Experiment, TerrainSettings
from legged_amp.configs.layers import FREE_ON_RESUME, changes, values_of
from legged_amp.configs.loading import SYNTHETIC_PREFIX
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.registry import find_learner, shaped_by
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot
from legged_amp.runs.checkpoints import find_init
from legged_amp.sim.terrain.tiles import Relief
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.registry import task_of
from legged_amp.training.pretrained import open_run
from legged_amp.training.status import Schedule

_OF_THE_CLIPS = ("robot", "motions", "styles", "read.", "retarget.")
_SYNTHETIC = re.compile(r"\d+-synthetic_[\w-]+(_[-+]?\d+\.\d\d){3}\.npz")
# If nothing else changes, the new run is the old one going on.
_MINOR = ("init", "seed", "commands", *(key for key in FREE_ON_RESUME if key != "until_passed."))


class Misfit(LeggedAmpError):
    """A run's networks cannot be carried over to the new one."""


class Origin:
    """The run that ``init`` names."""

    def __init__(self, path: str) -> None:
        self.path, self._folder = path, open_run(path)
        self.experiment, self.sources = self._folder.read_settings()
        checkpoint, _ = self._folder.read_checkpoint()
        self.values, self.iteration = values_of(self.experiment), checkpoint["progress"]["iteration"]
        self.was_on_gpu = "gpu" in self.sources.values() or checkpoint.get("layout", {}).get("device") == "cuda"

    def check(self, experiment: Experiment, robot: Robot) -> None:
        old, from_nothing = (
            self._folder.read_robot(),
            "with no --init, and with --gait.start_from or --track.start_from null",
        )
        if not old.has_limbs_of(robot):
            raise Misfit(
                f"{self.path}: was trained for '{old.name}', whose joints or feet are not those of '{robot.name}'. "
                f"Give --init a run of this robot, or start from nothing: {from_nothing}."
            )
        changed, shaping = changes(self.experiment, experiment), shaped_by(experiment.learner)
        # An actor that follows a reference motion sees any other alike, and mirrors only its clips.
        runs = [(task_of(run).family, run.gait.reference) for run in (self.experiment, experiment)]
        follow = all(family == "track" or (family == "velocity" and reference) for family, reference in runs)
        of_the_task = [] if follow else ["gait.reference", *["mirror"] * experiment.mirror]
        of_the_task = ["task"] * (not follow and {family for family, _ in runs} != {"velocity"}) + of_the_task
        for key in (*of_the_task, "learner", "env.control_dt", "track.sees_time", *shaping):
            if key in changed:
                raise Misfit(
                    f"{self.path}: was trained with {key} = {changed[key][0]}, so its networks do not fit "
                    f"{changed[key][1]}. Set {key} as it was, or start from nothing: {from_nothing}."
                )

    def captured_clips(self, experiment: Experiment) -> list[Clip] | None:
        """Its own copies, if the new run names the same files, which may have gone. Synthetic gaits are made again."""
        if any(key.startswith(_OF_THE_CLIPS) for key in changes(self.experiment, experiment)):
            return None
        generates = any(SYNTHETIC_PREFIX in text for text in experiment.motions)
        return [c for c in self._folder.read_clips() if not (generates and _SYNTHETIC.fullmatch(Path(c.origin).name))]

    def own_terrain(self, settings: TerrainSettings) -> Relief | None:
        """Its own copy, if the new run reads the same file in the same way."""
        keys = {"file", "own_width", "own_height", "own_up_axis"}
        is_same = settings.model_dump(include=keys) == self.experiment.terrain.model_dump(include=keys)
        return self._folder.read_terrain() if is_same else None

    def bequest(self, experiment: Experiment, task: Task) -> dict[str, Any]:
        """The content of the new run's ``init.pt``."""
        from legged_amp.learning.protocol import Trained  # the networks' libraries load once the input is sound
        from legged_amp.training.saved_run import SavedRun

        saved = SavedRun(self._folder)
        progress = saved.checkpoint["progress"]
        old = Trained(self.experiment, saved.task, saved.controller, saved.checkpoint)
        head_start = 0.0
        if not changes(self.experiment, experiment, but=_MINOR):
            head_start = Schedule.of(self.experiment, find_init(self._folder.checkpoints)).at(
                progress["iteration"], progress["steps"]
            )
            if (saved.stored_figures or {}).get("passed"):
                head_start = max(head_start, self.experiment.until_passed.min_iterations)
        return {
            "terrain_levels": self.experiment.terrain.levels,
            "origin": {"run": self.path, "iteration": self.iteration, "steps": progress["steps"]},
            "inheritance": find_learner(experiment.learner).inheritance(old, experiment, task),
            "head_start": head_start,
        }
