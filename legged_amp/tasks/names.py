"""The names of the tasks, apart from their code, so that a wrong one is refused before torch loads."""

from legged_amp.errors import LeggedAmpError, suggest

ADDED_TASKS: dict[str, type] = {}


def check_task_name(name: str) -> None:
    if name not in (names := ("velocity", "track", *ADDED_TASKS)):
        raise LeggedAmpError(
            f"'task': there is no task '{name}'. {suggest(name, names)} "
            "One of your own needs the file that calls register_task, as --plugin FILE.py."
        )
