"""Use the latest or the best checkpoint of a run."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from legged_amp.amp.giveaways import Giveaway
from legged_amp.configs.loading import with_overrides
from legged_amp.deploy.controller import Controller
from legged_amp.deploy.export import export_policy
from legged_amp.envs.observations import ActorInterface
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluation, Evaluator, Figures
from legged_amp.evaluation.stress import stress_table
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.networks import AveragedActor, build_actor
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.mirror import Mirror
from legged_amp.runs.checkpoints import load_best_checkpoint, load_latest_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.training.diagnosis import diagnose
from legged_amp.training.snapshots import restore_parts

# The run may have moved to a machine without the devices that it trained on.
_ANY_DEVICE = {"device": "auto", "physics.device": "auto"}


class SavedRun:
    def __init__(self, run: RunFolder, best: bool = False, overrides: Mapping[str, Any] | None = None) -> None:
        experiment = with_overrides(run.read_experiment(), {**_ANY_DEVICE, **(overrides or {})})
        self._run, self.experiment, self.robot = run, experiment, run.read_robot()
        checkpoint = (load_best_checkpoint if best else load_latest_checkpoint)(run.checkpoints)
        if checkpoint is None:
            raise LeggedAmpError(f"{run.checkpoints}: holds no checkpoint. Wait for the first, or train with --resume.")
        mirror = Mirror(self.robot) if experiment.mirror else None
        interface = ActorInterface(self.robot, experiment.policy, experiment.env.control_dt, mirror)
        self.controller = Controller(interface, AveragedActor(build_actor(experiment, interface)))
        restore_parts({"policy": self.controller}, checkpoint, run)
        self._checkpoint = checkpoint

    @cached_property
    def clips(self) -> list[Clip]:
        return self._run.read_clips()

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.experiment, self.robot, self.clips)

    def evaluation(self, episodes: int) -> Evaluation:
        with torch_threads(1):
            evaluation = self.evaluator.evaluate(self.controller, episodes)
        evaluation.figures["training"] = self._checkpoint["progress"]
        return evaluation

    def evaluate(self, stress: bool = False) -> Figures:
        figures = self.evaluation(self.experiment.eval.episodes).figures
        with torch_threads(1):
            return figures | ({"stress": stress_table(self.controller, self.experiment, self.robot)} if stress else {})

    def diagnose(self, evaluation: Evaluation) -> tuple[str, list[Giveaway]]:
        return diagnose(self.experiment, self.robot, self.clips, self._checkpoint["prior"], evaluation)

    def export(self) -> None:
        export_policy(self.controller, self.robot, self.experiment.env.control_dt, self._run.policy)
