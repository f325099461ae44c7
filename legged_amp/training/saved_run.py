"""Use the latest or the best checkpoint of a run."""

from collections.abc import Mapping
from typing import Any

from legged_amp.configs.loading import with_overrides
from legged_amp.deploy.controller import Controller
from legged_amp.deploy.export import export_policy
from legged_amp.envs.observations import ActorInterface
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluator, Figures
from legged_amp.evaluation.stress import stress_table
from legged_amp.robots.mirror import Mirror
from legged_amp.runs.checkpoints import load_best_checkpoint, load_latest_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.training.hardware import torch_threads
from legged_amp.training.networks import AveragedActor, build_actor
from legged_amp.training.snapshots import restore_parts


class SavedRun:
    def __init__(self, run: RunFolder, best: bool = False) -> None:
        self._run, self._experiment, self._robot = run, run.read_experiment(), run.read_robot()
        checkpoint = (load_best_checkpoint if best else load_latest_checkpoint)(run.checkpoints)
        if checkpoint is None:
            raise LeggedAmpError(f"{run.checkpoints}: holds no checkpoint. Wait for the first, or train with --resume.")
        mirror = Mirror(self._robot) if self._experiment.mirror else None
        interface = ActorInterface(self._robot, self._experiment.policy, self._experiment.env.control_dt, mirror)
        self.controller = Controller(interface, AveragedActor(build_actor(self._experiment, interface)))
        restore_parts({"policy": self.controller}, checkpoint, run)
        self._progress = checkpoint["progress"]

    def evaluate(self, overrides: Mapping[str, Any], stress: bool = False) -> Figures:
        # The run may have moved to a machine without the devices that it trained on.
        experiment = with_overrides(self._experiment, {"device": "auto", "physics.device": "auto", **overrides})
        with torch_threads(1):
            evaluator = Evaluator(experiment, self._robot, self._run.read_clips())
            figures = evaluator.evaluate(self.controller, experiment.eval.episodes).figures
            if stress:
                figures["stress"] = stress_table(self.controller, experiment, self._robot)
        return figures | {"training": self._progress}

    def export(self) -> None:
        export_policy(self.controller, self._robot, self._experiment.env.control_dt, self._run.policy)
