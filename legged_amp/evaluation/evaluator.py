"""From a controller to the figures of ``eval.json``, through any task's exam."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from legged_amp.configs.experiment import EngineSettings
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options, record
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.kinematics import Kinematics
from legged_amp.runs.folder import EVAL_FORMAT_VERSION
from legged_amp.sim.engines import limbs_collide
from legged_amp.tasks.exam import Evaluation, Figures, Recording
from legged_amp.tasks.protocol import Task

_MAX_OVERLAP_M, _LASTING_QUANTILE, _STRIDE = (
    0.012,
    0.98,
    3,
)  # limbs that the motors press together sink in by up to 11 mm


def exam_engine(engine: EngineSettings) -> EngineSettings:
    """A run's own, unless its limbs pass through each other there, or it is Warp with no GPU, which is slow."""
    if limbs_collide(engine.name) and (engine.name != "warp" or torch.cuda.is_available()):
        return engine
    return replace(engine, name="mujoco", physics=engine.physics.model_copy(update={"device": "auto"}))


class Evaluator:
    """Has its own simulator and random numbers, so that evaluating leaves training as it was."""

    def __init__(self, task: Task, engine: EngineSettings) -> None:
        self._exam, self._engine, self._kinematics = task.exam(), engine, Kinematics(task.robot)
        self._collisions = Collisions(task.robot)

    def evaluate(
        self, controller: AnyController, episodes: int, before_step: Callable[[int], object] = lambda step: None
    ) -> Evaluation:
        engine, trials = self._engine, self._exam.trials(episodes)
        options, delay = evaluation_options(engine, len(trials.commands)), engine.evaluation_delay
        with closing(Drive(controller, self._kinematics, engine.name, options, trials.start, delay)) as drive:
            recording = record(drive, trials.commands, before_step)
        evaluation = self._exam.grade(trials, recording)
        conditions = {
            "format_version": EVAL_FORMAT_VERSION,
            "sim": engine.name,
            "physics_dt": options.physics_dt,
            "actuator_model": engine.realistic_actuators,
            "delay_seconds": delay,
        }
        evaluation.figures = conditions | self._with_limbs(evaluation.figures, recording)
        return evaluation

    def _with_limbs(self, figures: Figures, recording: Recording) -> Figures:
        """Whatever the task. A hard knock sinks in for a step or two, so only an overlap that lasts counts."""
        depths, bodies = self._collisions.deepest_overlap(recording.states.joint_pos[:, ::_STRIDE].numpy())
        lasting = np.quantile(depths, _LASTING_QUANTILE, axis=1)
        worst = int(lasting.argmax())
        step, is_clear = int(depths[worst].argmax()), bool(lasting[worst] <= _MAX_OVERLAP_M)
        problem = (
            f"Limbs pass through each other: {' and '.join(bodies[worst, step])} overlap by "
            f"{1000 * depths[worst, step]:.0f} mm. Train with physics.all_colliders, or mend the clips."
        )
        return figures | {
            "limb_overlap_m": float(lasting[worst]),
            "passed": figures["passed"] and is_clear,
            "criteria": figures["criteria"] | {"limbs": is_clear},
            "problems": figures["problems"] + [problem] * (not is_clear),
        }
