"""Tasks by the name that the setting ``task`` gives."""

from legged_amp.envs.tasks.protocol import Task
from legged_amp.envs.tasks.velocity.task import VelocityTask
from legged_amp.errors import LeggedAmpError, suggest

_BUILT_IN: dict[str, type[Task]] = {"velocity": VelocityTask}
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
