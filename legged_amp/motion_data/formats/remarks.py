"""Kinds of remark on a file. A plain text says what was assumed or decided, and is always shown."""

import logging
from collections.abc import Iterable

log = logging.getLogger(__name__)


class Evidence(str):
    """What was measured. It may go unsaid among many."""


class Doubt(str):
    """An assumption that may well be wrong. It is a warning."""


def tell_remarks(origin: object, remarks: Iterable[str]) -> None:
    for remark in remarks:
        log.log(logging.WARNING if isinstance(remark, Doubt) else logging.INFO, "%s: %s.", origin, remark)
