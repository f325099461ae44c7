"""Tasks by the name that the setting ``task`` gives."""

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.tracking.task import TrackingTask
from legged_amp.tasks.velocity.getting_up.task import GaitGetUpTask, GetUpTask
from legged_amp.tasks.velocity.reference_gait.task import GaitTask
from legged_amp.tasks.velocity.task import VelocityTask

_BUILT_IN: dict[str, type[Task]] = {"velocity": VelocityTask, "track": TrackingTask}
_TASKS = dict(_BUILT_IN)


def add_task(name: str, task: type[Task]) -> None:
    if name in _BUILT_IN:
        raise LeggedAmpError(f"register_task: '{name}' is a built-in task. Choose another name.")
    _TASKS[name] = task


def find_task(name: str) -> type[Task]:
    if name not in _TASKS:
        raise LeggedAmpError(
            f"'task': there is no task '{name}'. {suggest(name, _TASKS)} "
            "One of your own needs the file that calls register_task, as --plugin FILE.py."
        )
    return _TASKS[name]


def task_of(experiment: Experiment) -> type[Task]:
    task = find_task(experiment.task)
    if experiment.get_up and task is not VelocityTask:
        raise LeggedAmpError(
            f"'get_up' belongs to the task velocity, not to '{experiment.task}'. Leave one of them out."
        )
    if task is VelocityTask and experiment.gait.reference:
        return GaitGetUpTask if experiment.get_up else GaitTask
    return GetUpTask if experiment.get_up else task
