"""Tasks by the name that the setting ``task`` gives."""

from legged_amp.envs.tasks.protocol import Task
from legged_amp.envs.tasks.velocity.task import VelocityTask
from legged_amp.errors import LeggedAmpError, suggest

_TASKS: dict[str, type[Task]] = {"velocity": VelocityTask}


def register_task(name: str, task: type[Task]) -> None:
    _TASKS[name] = task


def find_task(name: str) -> type[Task]:
    if name not in _TASKS:
        raise LeggedAmpError(f"'task': there is no task '{name}'. {suggest(name, _TASKS)}")
    return _TASKS[name]
