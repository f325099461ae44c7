"""Our environment, for other people's trainers."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from legged_amp.api.manners import as_overrides, with_clips_named, with_own_torch
from legged_amp.api.runs import Run, check_policy_path, load_run
from legged_amp.configs.loading import read_layers
from legged_amp.deploy.export import export_policy
from legged_amp.errors import LeggedAmpError
from legged_amp.evaluation.evaluator import Evaluator, exam_engine
from legged_amp.integrations.vec_env import FixedTeacher, GroupedEnv, controller_of
from legged_amp.motion_data.clip import Clip
from legged_amp.paths import make_folder
from legged_amp.robots.model import Robot
from legged_amp.runs.folder import RunFolder
from legged_amp.training.assembly import build_environment, build_simulator, build_task
from legged_amp.training.preparation import Prepared, prepare_new
from legged_amp.training.saved_run import SavedRun
from legged_amp.training.snapshots import seed_rank

_OF_THE_PRIOR = {"frames", "spacing", "features", "key_bodies", "hidden", "gradient_penalty", "standardize_reward"}


class RslRlEnv(GroupedEnv):
    """An rsl_rl ``VecEnv``, from ``make_env``, which has ``prepared`` it.

    Its observation groups are ``policy``, which is what a robot measures and is told; ``ground``, with
    ``policy.sees_ground``; ``critic``, which adds what only a simulator knows; and ``amp``, for ``AmpPPO``.

    Attributes:
        amp: The ``amp`` settings of ``AmpPPO`` that give this experiment's clips and blend.
    """

    def __init__(self, prepared: Prepared) -> None:
        self._prepared, experiment, task = prepared, prepared.experiment, prepared.task
        env = build_environment(experiment, task, build_simulator(experiment, task))
        super().__init__(env, experiment.model_dump(mode="json"))
        amp = experiment.amp
        weight = amp.style_scale / self.step_dt if amp.blend == "additive" else 1 / max(amp.task_weight, 0.01) - 1
        self.amp = amp.model_dump(include=_OF_THE_PRIOR) | {"style_weight": weight, "mirror": experiment.mirror}
        self.amp |= {"robot": task.robot, "motions": prepared.clips}
        if env.ground:  # the group holds one height, and none for each foot
            self.amp["features"] = [name for name in amp.features if name != "clearance"]

    def teacher(self, run: str | Path | Run) -> dict[str, Any]:
        """The ``teacher`` section of a distillation's settings, for the policy of ``run``, which needs no loading."""
        with with_own_torch():
            saved, own = SavedRun(RunFolder(load_run(run).path)), self._env.task.interface
        theirs = saved.controller.interface
        if theirs.labels != own.labels[: len(theirs.labels)] or theirs.action_scale != own.action_scale:
            raise LeggedAmpError(f"{run}: its policy has other inputs or actions. Give make_env this run as init.")
        # Its gait is timed by its own stride clock.
        own.goal.load_state_dict(theirs.goal.state_dict())
        return {"class_name": FixedTeacher, "controller": saved.controller}

    def export(self, model: Any, out: str | Path, overwrite: bool = False) -> dict[str, Any]:
        """Have ``model`` sit the exam, write it to ``out`` as a policy's ONNX file, and return the exam's figures.

        ``model`` is an ``MLPModel`` or ``RNNModel``, as from ``runner.get_inference_policy()``. A recurrent one keeps
        its memory in the file's ``state``. ``overwrite`` replaces a file that exists.
        """
        experiment, own = self._prepared.experiment, self._prepared.task
        with with_own_torch():
            path, controller = check_policy_path(out, ".onnx", overwrite), controller_of(model, own.interface)
            task = build_task(experiment, own.robot, lambda: self._prepared.clips, own_terrain=own.landscape.own)
            evaluator = Evaluator(task, exam_engine(experiment.engine), experiment.eval.min_level)
            figures = evaluator.evaluate(controller, experiment.eval.episodes).figures
            make_folder(path.parent)
            export_policy(controller, own.robot, experiment, figures, path)
        return deepcopy(figures)

    def close(self) -> None:
        """End any worker processes of the engine."""
        self._env.simulator.close()


def make_env(experiment: str | Path | Robot, *, motions: Any = None, **settings: Any) -> RslRlEnv:
    """The environment that ``train`` would use, for rsl_rl's own runners. It draws with torch's global generator.

    Args:
        experiment: A preset, a YAML file, or a robot's spec file or ``Robot``.
        motions: As for ``train``.
        **settings: As for ``train``. Those of our learners have no effect. ``init`` gives a run's settings.
    """
    held: dict[str, Clip] = {}
    with with_own_torch():
        given = with_clips_named(settings | ({} if motions is None else {"motions": motions}), held)
        prepared = prepare_new(read_layers(with_clips_named(experiment, held), as_overrides(given)), held)
        seed_rank(prepared.experiment.seed, 0)
        return RslRlEnv(prepared)
