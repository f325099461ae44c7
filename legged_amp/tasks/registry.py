"""Tasks by the name that the setting ``task`` gives."""

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError
from legged_amp.tasks import hooks
from legged_amp.tasks.names import ADDED_TASKS, check_task_name
from legged_amp.tasks.own.task import extended
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.tracking.task import TrackingTask
from legged_amp.tasks.velocity.getting_up.task import GaitGetUpTask, GetUpTask
from legged_amp.tasks.velocity.reference_gait.task import GaitTask
from legged_amp.tasks.velocity.task import VelocityTask

_BUILT_IN: dict[str, type[Task]] = {"velocity": VelocityTask, "track": TrackingTask}
_OF_AN_INSTANCE = {"__init__", "device", "goal", "interface", "motion", "robot", "name"}


def add_task(name: str, task: type[hooks.Task]) -> None:
    if name in _BUILT_IN:
        raise LeggedAmpError(f"register_task: '{name}' is a built-in task. Choose another name.")
    if not issubclass(task, Task):
        ours = {*dir(GetUpTask), *dir(GaitGetUpTask)} - {*dir(hooks.VelocityTask)} | _OF_AN_INSTANCE
        written = {key for kind in task.__mro__ if kind not in hooks.VelocityTask.__mro__ for key in vars(kind)}
        for key in sorted(written & ours - {"__slots__", "__abstractmethods__", "_abc_impl", "__annotations__"}):
            raise LeggedAmpError(f"register_task: '{name}' defines '{key}', which the trainer uses. Rename it.")
    ADDED_TASKS[name] = task


def find_task(name: str, has_reference_gait: bool = False, gets_up: bool = False) -> type[Task]:
    check_task_name(name)
    task: type[hooks.Task] = (_BUILT_IN | ADDED_TASKS)[name]
    if not issubclass(task, hooks.VelocityTask):
        if gets_up:
            raise LeggedAmpError(f"'get_up' belongs to the task velocity, not to '{name}'. Leave one of them out.")
        return task if issubclass(task, Task) else extended(name, task, None)
    if gets_up and task.terminate is not hooks.Task.terminate:
        raise LeggedAmpError(f"'get_up' ends no episode early, and '{name}' has a terminate. Leave one of them out.")
    kinds = (GaitTask, GaitGetUpTask) if has_reference_gait else (VelocityTask, GetUpTask)
    return kinds[gets_up] if name in _BUILT_IN else extended(name, task, kinds[gets_up])


def task_of(experiment: Experiment) -> type[Task]:
    return find_task(experiment.task, experiment.gait.reference, experiment.get_up)
