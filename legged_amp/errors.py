"""The error for mistakes that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class LeggedAmpError(Exception):
    """Bad input, such as a file or a setting.

    ``str(error)`` names the place, the cause and the fix. The command line prints that, and exits with 2.
    """


class JobError(LeggedAmpError):
    """A failure that is no mistake in the input. The command line exits 1."""


class EngineError(JobError):
    """An engine's worker died or hung."""


class RankError(JobError):
    """Another process of the job died, stalled or disagrees."""


class DivergenceError(JobError):
    """A network's weights have run away."""


class InterruptedBySignal(Exception):
    """Raised once the checkpoint is safe."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them all."""
    names = list(valid)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def check_format_version(where: object, found: object, supported: int) -> None:
    """Refuse a stored file whose version this release does not know."""
    if isinstance(found, bool) or not isinstance(found, int) or found < 1:
        raise LeggedAmpError(f"{where}: format_version is {found!r}, not a version number. Use {supported}.")
    if found > supported:
        raise LeggedAmpError(
            f"{where}: format_version is {found}, and this release reads up to {supported}. Upgrade legged-amp."
        )
