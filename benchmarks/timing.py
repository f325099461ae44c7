import time
from collections import Counter
from typing import Any

import torch


def now() -> float:
    """Once the device has done all that it was given."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def time_calls(owner: Any, name: str, seconds: Counter) -> None:
    """From now on, add the time spent in a method to ``seconds[name]``."""
    method = getattr(owner, name)

    def timed(*arguments: Any) -> Any:
        started = now()
        result = method(*arguments)
        seconds[name] += now() - started
        return result

    setattr(owner, name, timed)
