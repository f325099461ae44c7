"""Files that hold several motions."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from legged_amp.errors import LeggedAmpError

_MOST_LISTED = 50


def told_apart(names: Sequence[str]) -> list[str]:
    """A name that is empty or repeated gains its place in the list, as "Walk#2"."""
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"{name}#{place + 1}" for place, name in enumerate(names)]


def choose_take(names: Sequence[str], asked: str | None, path: Path) -> int:
    """By its name, or by the one name that ends so: exporters put "Armature|" or a folder in front."""
    names = told_apart(names)
    if asked is None:
        found = list(range(len(names)))
    else:
        found = [place for place, name in enumerate(names) if name == asked]
        ends = tuple(f"{separator}{asked.lower()}" for separator in "|/:")
        found = found or [place for place, name in enumerate(names) if f"|{name.lower()}".endswith(ends)]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(f"{name!r:.200}" for name in names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)
    problem = f"it holds {len(names)} takes" if asked is None else f"no one take is called {asked!r:.80}"
    raise LeggedAmpError(f"{path}: {problem}. Choose with --take NAME from: {listed}.")
