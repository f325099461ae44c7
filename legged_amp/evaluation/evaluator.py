"""From a controller to the figures of ``eval.json``, through any task's exam."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from legged_amp.configs.experiment import EngineSettings
from legged_amp.evaluation.crossing import TerrainExam
from legged_amp.evaluation.rollout import AnyController, Drive, evaluation_options, record
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.kinematics import Kinematics
from legged_amp.runs.folder import EVAL_FORMAT_VERSION
from legged_amp.sim.engines import limbs_collide
from legged_amp.tasks.exam import Evaluation, Recording
from legged_amp.tasks.protocol import Task

_MAX_OVERLAP_M = 0.012  # limbs that the motors press together sink in by up to 11 mm
_LASTING_QUANTILE, _STRIDE = 0.98, 3
_IF_THEY_COLLIDED = "A fall presses them together. So does a clip in which they overlap, which `retarget` mends."


def exam_engine(engine: EngineSettings) -> EngineSettings:
    """A run's own, unless its limbs pass through each other there, or it is Warp with no GPU, which is slow."""
    if limbs_collide(engine.name) and (engine.name != "warp" or torch.cuda.is_available()):
        return engine
    return replace(engine, name="mujoco", physics=engine.physics.model_copy(update={"device": "auto"}))


class Evaluator:
    """Has its own simulator and random numbers, so that evaluating leaves training as it was."""

    def __init__(self, task: Task, engine: EngineSettings, min_level: int | None = None) -> None:
        self._exam, self._engine, self._kinematics = task.exam(), engine, Kinematics(task.robot)
        self._collisions = Collisions(task.robot)
        self._terrain = None
        if task.landscape.settings.levels:
            self._terrain = TerrainExam(self._exam, self._kinematics, engine, task.landscape, min_level)

    def evaluate(
        self,
        controller: AnyController,
        episodes: int,
        before_step: Callable[[int], object] = lambda step: None,
        is_quick: bool = False,
    ) -> Evaluation:
        engine, delay, evaluations, overlaps = self._engine, self._engine.evaluation_delay, [], []
        for part in self._exam.parts(is_quick):
            trials = part.trials(episodes)
            options = evaluation_options(engine, len(trials.commands))
            drive = Drive(controller, self._kinematics, engine.name, options, trials.start, delay, trials.goal_state)
            with closing(drive):
                recording = record(drive, trials.commands, before_step)
            evaluations.append(part.grade(trials, recording))
            overlaps.append(self._overlap(recording))
        evaluation = self._exam.combined(evaluations)
        conditions = {
            "format_version": EVAL_FORMAT_VERSION,
            "sim": engine.name,
            "physics_dt": options.physics_dt,
            "actuator_model": engine.realistic_actuators,
            "delay_seconds": delay,
        }
        (depth, bodies), figures = max(overlaps), evaluation.figures
        is_clear = depth <= _MAX_OVERLAP_M
        fix = _IF_THEY_COLLIDED if engine.physics.all_colliders else "Train with physics.all_colliders."
        problem = f"Limbs pass through each other: {bodies} overlap by {1000 * depth:.0f} mm. {fix}"
        evaluation.figures = (
            conditions
            | figures
            | {
                "limb_overlap_m": depth,
                "passed": figures["passed"] and is_clear,
                "criteria": figures["criteria"] | {"limbs": is_clear},
                "problems": figures["problems"] + [problem] * (not is_clear),
            }
        )
        if self._terrain:
            self._terrain.add_to(evaluation, controller, episodes, before_step)
        return evaluation

    def _overlap(self, recording: Recording) -> tuple[float, str]:
        """The deepest that lasts, and of which bodies. A hard knock sinks in for a step or two, and does not count."""
        depths, bodies = self._collisions.deepest_overlap(recording.states.joint_pos[:, ::_STRIDE].numpy())
        lasting = np.quantile(depths, _LASTING_QUANTILE, axis=1)
        return float(lasting.max()), " and ".join(bodies[lasting.argmax(), depths[lasting.argmax()].argmax()])
