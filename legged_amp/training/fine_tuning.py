"""Start a new run from a trained one, which is only read."""

import logging
from typing import Any

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import flatten
from legged_amp.configs.resuming import fixed_changes
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.ppo.transfer import Inheritance, demonstrated_moments
from legged_amp.robots.model import Robot
from legged_amp.tasks.protocol import Task
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun

log = logging.getLogger(__name__)

_OF_THE_NETWORKS = ("hidden", "critic_hidden", "activation", "bound", "estimates_velocity")
_MUST_MATCH = ("task", "env.control_dt", *(f"policy.{name}" for name in _OF_THE_NETWORKS))
_OF_THE_PRIOR = ("amp.frames", "amp.spacing", "amp.hidden", "amp.spectral_norm", "amp.discriminator")
_GENTLE = {
    "noise.std": 0.2,
    "noise.iterations": 150,
    "amp.ramp_iterations": 0,
    "warm_start.steps": 500,
    "warm_start.fade_iterations": 100,
}
_OF_THE_LEARNER = ("seed", "noise.", "warm_start.", "ppo.", "amp.ramp_iterations", "amp.updates")
_SEEN_BY_THE_EXAM = ("motions", "styles", "commands", "init", *_OF_THE_LEARNER)
_BRIEF = {"until_passed.min_iterations": 50, "eval.interval": 50}
_DEMONSTRATIONS = 18_432


class Origin:
    """The run that ``init`` names."""

    def __init__(self, path: str) -> None:
        self._path, self._saved = path, SavedRun(open_run(path))
        self._settings = flatten(self._saved.experiment.model_dump())

    @property
    def kind(self) -> dict[str, Any]:
        """The settings that other defaults depend on."""
        return {key: self._settings[key] for key in ("task", "get_up")}

    def defaults(self, experiment: Experiment) -> dict[str, Any]:
        """A harder world takes a fresh run's noise and time. Only what the exam sees can end a run early."""
        old = self._saved.experiment
        defaults = {key: self._settings[key] for key in (*_MUST_MATCH, "mirror", "get_up")}
        if old.policy.history > experiment.policy.history:
            defaults["policy.history"] = old.policy.history
        is_harder = experiment.robust > old.robust or experiment.get_up > old.get_up
        if is_harder or experiment.terrain.levels > old.terrain.levels:
            return defaults | {key: value for key, value in _GENTLE.items() if not key.startswith("noise.")}
        changes = fixed_changes(old, experiment).keys() - defaults.keys()
        return defaults | _GENTLE | (_BRIEF if all(key.startswith(_SEEN_BY_THE_EXAM) for key in changes) else {})

    def check(self, experiment: Experiment, robot: Robot) -> None:
        old = self._saved.robot
        if old.per_joint("name") != robot.per_joint("name") or len(old.feet) != len(robot.feet):
            raise LeggedAmpError(
                f"{self._path}: was trained for '{old.name}', whose joints or feet are not those of '{robot.name}'. "
                "Give --init a run of this robot."
            )
        changes = fixed_changes(self._saved.experiment, experiment)
        for key in (*_MUST_MATCH, *["mirror"] * experiment.mirror):
            if key in changes:
                raise LeggedAmpError(
                    f"{self._path}: was trained with {key} = {changes[key][0]}, so its networks do not fit "
                    f"{changes[key][1]}. Set {key} as it was, or leave out --init."
                )

    def inheritance(self, experiment: Experiment, task: Task) -> Inheritance:
        saved, changes = self._saved, fixed_changes(self._saved.experiment, experiment)
        checkpoint, interface = saved.checkpoint, saved.task.interface
        log.info(
            "It starts from %s, at iteration %d. Settings that differ from that run's: %s.",
            self._path,
            checkpoint["progress"]["iteration"],
            ", ".join(key for key in changes if key != "init") or "none",
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            pool = saved.task.demonstrations(_DEMONSTRATIONS) if saved.experiment.amp.uses_style else None
        keeps_prior = task.window_labels == saved.task.window_labels and changes.keys().isdisjoint(_OF_THE_PRIOR)
        parts = ("normalizer.", "discriminator.") if keeps_prior else ()
        return Inheritance(
            actor=dict(saved.controller.actor.state_dict()),
            critic={key.removeprefix("obs_"): value for key, value in checkpoint["ppo"]["critic"].items()},
            prior={key: value for key, value in checkpoint["prior"].items() if key.startswith(parts)},
            labels=interface.labels,
            action_scale=interface.action_scale,
            demonstrated=demonstrated_moments(pool, interface) if pool else torch.zeros(0),
        )

    @property
    def record(self) -> dict[str, Any]:
        progress = self._saved.checkpoint["progress"]
        return {"run": self._path, "iteration": progress["iteration"], "steps": progress["steps"]}
