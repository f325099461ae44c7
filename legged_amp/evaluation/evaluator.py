"""From a controller to the figures of ``eval.json``, through any task's exam."""

from collections.abc import Callable
from contextlib import closing

from legged_amp.configs.experiment import EngineSettings
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.runs.folder import EVAL_FORMAT_VERSION
from legged_amp.tasks.exam import Evaluation
from legged_amp.tasks.protocol import Task


class Evaluator:
    """Has its own simulator and random numbers, so that evaluating leaves training as it was."""

    def __init__(self, task: Task, engine: EngineSettings) -> None:
        self._exam, self._engine, self._kinematics = task.exam(), engine, Kinematics(task.robot)

    def evaluate(
        self, controller: AnyController, episodes: int, before_step: Callable[[int], object] = lambda step: None
    ) -> Evaluation:
        engine, trials = self._engine, self._exam.trials(episodes)
        options, delay = evaluation_options(engine, len(trials.commands)), engine.evaluation_delay
        with closing(Drive(controller, self._kinematics, engine.name, options, trials.start, delay)) as drive:
            evaluation = self._exam.grade(trials, record(drive, trials.commands, before_step))
        conditions = {
            "format_version": EVAL_FORMAT_VERSION,
            "sim": engine.name,
            "physics_dt": options.physics_dt,
            "actuator_model": engine.realistic_actuators,
            "delay_seconds": delay,
        }
        evaluation.figures = conditions | evaluation.figures
        return evaluation
