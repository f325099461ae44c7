"""Two parts of an update at once. Its operations are too small to split, but torch frees the GIL during each."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

First = TypeVar("First")
Second = TypeVar("Second")


class SideBySide:
    """The parts must share nothing that they write, and only one may draw random numbers. Then timing changes no bit.

    With no ``spare_threads`` for the second part, they run in turn.
    """

    def __init__(self, spare_threads: int) -> None:
        self._helper = None
        if spare_threads:
            self._helper = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(spare_threads,))

    def __call__(self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        if self._helper is None:
            return first(), second()
        offered = self._helper.submit(torch.set_grad_enabled(torch.is_grad_enabled())(second))
        result = first()
        # The helper may be busy with the second part of an outer call.
        return result, second() if offered.cancel() else offered.result()
