import time
from collections import Counter
from typing import Any


def time_calls(owner: Any, name: str, seconds: Counter) -> None:
    """From now on, add the time spent in a method to ``seconds[name]``."""
    method = getattr(owner, name)

    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = method(*arguments)
        seconds[name] += time.perf_counter() - started
        return result

    setattr(owner, name, timed)
