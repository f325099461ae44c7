"""A run's policy, to be examined and exported."""

import json
import logging
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import FOR_CLIPS, values_of
from legged_amp.configs.loading import with_overrides
from legged_amp.deploy.export import export_policy
from legged_amp.deploy.unitree.run_policy import doubts_about
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluator, exam_engine
from legged_amp.evaluation.stress import StressTest
from legged_amp.files import atomic_write
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.networks import Controller
from legged_amp.learning.registry import find_learner
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot
from legged_amp.runs.folder import RunFolder, Which
from legged_amp.tasks.exam import Evaluation, Figures
from legged_amp.tasks.registry import task_of
from legged_amp.training.assembly import build_task, experiment_clips
from legged_amp.training.snapshots import restore_parts

log = logging.getLogger(__name__)

# The run may have moved to a machine without the devices that it trained on, and without its plug-ins for training.
_ANYWHERE = {"device": "auto", "physics.device": "auto", "commands.source": None}
_FOR_OTHER_CLIPS = {
    key: value
    for key, value in values_of(Experiment(robot="", motions=("",))).items()
    if key.startswith(("read.", "styles", "track.lead_in_seconds", "track.starts_lying"))
}


def which_policy(best: bool, latest: bool) -> Which:
    if best and latest:
        raise LeggedAmpError("command line: 'best' and 'latest' are both asked for. Choose one.")
    return "best" if best else "latest" if latest else None


class SavedRun:
    """``checkpoint`` is the latest, with the chosen policy and its progress in their places."""

    def __init__(
        self,
        run: RunFolder,
        which: Which = None,
        overrides: Mapping[str, Any] | None = None,
        held: Mapping[str, Clip] | None = None,
    ) -> None:
        """With ``motions`` among the overrides, a tracker gets those clips. ``held`` are clips in memory, by name."""
        overrides, stored = overrides or {}, run.read_experiment()
        self._has_other_clips = _takes_other_clips(run, stored, overrides)
        experiment = with_overrides(stored, _ANYWHERE | (_FOR_OTHER_CLIPS if self._has_other_clips else {}))
        experiment = with_overrides(experiment, overrides)
        self._run, self.experiment, self.robot = run, experiment, run.read_robot()
        self.engine = experiment.engine if "sim" in overrides else exam_engine(experiment.engine)
        checkpoint, self._run_iterations = run.read_checkpoint(which)
        figures = run.read_evaluation()
        clips = partial(experiment_clips, experiment, self.robot, held) if self._has_other_clips else run.read_clips
        self.checkpoint, self.task = (
            checkpoint,
            build_task(experiment, self.robot, clips, own_terrain=run.read_terrain()),
        )
        actor = find_learner(experiment.learner).build_actor(experiment, self.task.interface)
        self.controller = Controller(self.task.interface, actor).requires_grad_(False)
        restore_parts({"policy": self.controller}, checkpoint, run)
        is_its_own = figures and figures["training"]["iteration"] == checkpoint["progress"]["iteration"]
        self.stored_figures = figures if is_its_own and not self._has_other_clips else None

    @torch_threads(1)
    def evaluation(self, episodes: int) -> Evaluation:
        evaluation = Evaluator(self.task, self.engine, self.experiment.eval.min_level).evaluate(
            self.controller, episodes
        )
        evaluation.figures |= {"training": self.checkpoint["progress"], "run_iterations": self._run_iterations}
        return evaluation

    @torch_threads(1)
    def evaluate(self, stress: bool = False) -> Figures:
        figures, episodes = self.evaluation(self.experiment.eval.episodes).figures, self.experiment.eval.episodes
        if stress:
            figures["stress"] = StressTest(self.controller, self.task, self.engine, episodes).table(
                self.experiment.stress
            )
        return figures

    def export(self, out: Path | None = None) -> None:
        """To a file, or else to the run's own, with ``eval.json``."""
        self.check_one_clip()
        if out:
            self.write_policy(out)
        else:
            write_results(self._run, self.controller, self.robot, self.experiment, self.verdict)
        for doubt in doubts_about({"robust": self.experiment.robust, "exam": self.verdict}):
            log.warning("%s: %s", out or self._run.path, doubt)

    def write_policy(self, path: Path) -> None:
        self.check_one_clip()
        export_policy(self.controller, self.robot, self.experiment, self.verdict, path)

    def check_one_clip(self) -> None:
        if self._has_other_clips and (count := len(self.task.motion.clips)) > 1:
            raise LeggedAmpError(f"'motions': a policy's file holds one clip, and these are {count}. Export each.")

    @cached_property
    def verdict(self) -> Figures:
        """An exam that did not yet look at the limbs is sat again."""
        if self.stored_figures and "limbs" in self.stored_figures.get("criteria", {}):
            return self.stored_figures
        log.info("The policy sits its exam first, so that the file can say what it passed.")
        return self.evaluate()


def _takes_other_clips(run: RunFolder, stored: Experiment, overrides: Mapping[str, Any]) -> bool:
    if "motions" not in overrides:
        for key in filter(lambda key: key.startswith(FOR_CLIPS), overrides):
            raise LeggedAmpError(f"command line: '{key}' is for new clips. Add --motions, or leave it out.")
        return False
    if not task_of(stored).takes_other_clips:
        raise LeggedAmpError(
            f"{run.path}: its task is '{stored.task}', and only a tracker performs clips that it was not trained on. "
            "Leave out --motions, or use pretrained:g1-tracker."
        )
    if stored.track.sees_time:
        raise LeggedAmpError(
            f"{run.path}: this policy knows its one clip by the time (track.sees_time), so it performs no other. "
            "Train a new one with --task track."
        )
    return True


def write_results(
    run: RunFolder, controller: Controller, robot: Robot, experiment: Experiment, figures: Figures
) -> None:
    """``policy.onnx`` and ``eval.json`` take their places together, or neither does."""
    with atomic_write(run.evaluation) as scratch:
        scratch.write_text(json.dumps(figures, indent=1, allow_nan=False), encoding="utf-8")
        export_policy(controller, robot, experiment, figures, run.policy)
