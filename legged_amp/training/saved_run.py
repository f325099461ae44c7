"""Use the latest or the best checkpoint of a run."""

import logging
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from legged_amp.amp.giveaways import Giveaway
from legged_amp.configs.loading import with_overrides
from legged_amp.deploy.export import export_policy
from legged_amp.deploy.unitree.folder import write_unitree_folder
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.evaluation.stress import StressTest
from legged_amp.learning.controller import Controller
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.networks import DeterministicActor, build_actor
from legged_amp.runs.checkpoints import load_best_checkpoint, load_latest_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.tasks.exam import Evaluation, Figures
from legged_amp.training.assembly import build_task
from legged_amp.training.diagnosis import diagnose
from legged_amp.training.snapshots import restore_parts

log = logging.getLogger(__name__)

# The run may have moved to a machine without the devices that it trained on, and without its plug-ins for training.
_ANYWHERE = {"device": "auto", "physics.device": "auto", "commands.source": None}


class SavedRun:
    def __init__(self, run: RunFolder, best: bool = False, overrides: Mapping[str, Any] | None = None) -> None:
        experiment = with_overrides(run.read_experiment(), {**_ANYWHERE, **(overrides or {})})
        self._run, self.experiment, self.robot = run, experiment, run.read_robot()
        checkpoint = (load_best_checkpoint if best else load_latest_checkpoint)(run.checkpoints)
        if checkpoint is None:
            raise LeggedAmpError(f"{run.checkpoints}: holds no checkpoint. Wait for the first, or put them back.")
        run.check_matches(checkpoint)
        self.task = build_task(experiment, self.robot, run.read_clips)
        actor = DeterministicActor(build_actor(experiment.policy, experiment.noise, self.task.interface))
        self.controller = Controller(self.task.interface, actor).requires_grad_(False)
        restore_parts({"policy": self.controller}, checkpoint, run)
        self.checkpoint = checkpoint

    @torch_threads(1)
    def evaluation(self, episodes: int) -> Evaluation:
        evaluation = Evaluator(self.task, self.experiment.engine).evaluate(self.controller, episodes)
        evaluation.figures["training"] = self.checkpoint["progress"]
        return evaluation

    @torch_threads(1)
    def evaluate(self, stress: bool = False) -> Figures:
        experiment = self.experiment
        figures = self.evaluation(experiment.eval.episodes).figures
        if stress:
            test = StressTest(self.controller, self.task, experiment.engine, experiment.eval.episodes)
            figures["stress"] = test.table(experiment.stress)
        return figures

    def diagnose(self, evaluation: Evaluation) -> tuple[str, list[Giveaway]]:
        return diagnose(self.task, self.experiment.amp, self.checkpoint.get("prior", {}), evaluation)

    def export(self) -> None:
        export_policy(self.controller, self.robot, self.experiment.env.control_dt, self._run.policy)
        self._warn(self._reservations())

    def export_for_unitree(self, folder: Path, overwrite: bool, allow_unsafe: bool) -> None:
        with TemporaryDirectory() as scratch:
            policy = Path(scratch) / "policy.onnx"
            export_policy(self.controller, self.robot, self.experiment.env.control_dt, policy)
            write_unitree_folder(policy, folder, overwrite=overwrite, allow_unsafe=allow_unsafe)

    def _warn(self, reservations: list[str]) -> None:
        for reservation in reservations:
            log.warning("%s: %s", self._run.path, reservation)

    def _reservations(self) -> list[str]:
        """Against putting it on a robot."""
        fragile = (
            "The policy was trained without --robust, so it has met no real motors, delay or pushes. Train with it."
        )
        found, figures = [fragile] * (not self.experiment.robust), self._run.read_evaluation() or {}
        if "passed" not in figures or figures["training"]["iteration"] != self.checkpoint["progress"]["iteration"]:
            return [*found, "The run holds no exam of this checkpoint. See that it passes, with `legged-amp eval`."]
        return found + [" ".join(["The policy failed its exam.", *figures["problems"][:1]])] * (not figures["passed"])
