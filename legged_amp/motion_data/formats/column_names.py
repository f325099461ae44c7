"""Finds a robot's joints among a file's names, whatever case, order of words, prefix, suffix or unit they have."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|°")
_SYNONYMS = {"l": "left", "r": "right", "hind": "rear", "back": "rear", "fore": "front"}
_SYNONYMS |= {
    code: f"{end} {side}"
    for letters, end in (("f", "front"), ("rhb", "rear"))
    for letter in letters
    for side in ("left", "right")
    for code in (letter + side[0], side[0] + letter)
} | {"rl": "rear left"}
_DEGREES = {"deg", "degree", "degrees", "°"}
ANGLE_UNITS = _DEGREES | {"rad", "radian", "radians"}
_OF_POSITION = ANGLE_UNITS | {"joint", "joints", "j", "q", "qpos", "jpos", "pos", "position", "positions", "dof"}
_OF_POSITION |= {"angle", "angles", "in"}
_OF_OTHER_QUANTITY = re.compile(
    r"vel|speed|acc|torque|effort|force|current|temp|err|^(d+q|qd+|qdot|dot|v|w|omega|tau|nm|k[pd]|s|sec)$"
)

_Leftover = Callable[[str, str], list[str] | None]


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name[:200]))


def is_in_degrees(name: str) -> bool:
    return not _DEGREES.isdisjoint(words_of(name))


def is_other_quantity(words: Sequence[str]) -> bool:
    """Such as a velocity or a torque."""
    return any(map(_OF_OTHER_QUANTITY.search, words))


def only_numbers_columns(names: Sequence[str]) -> bool:
    """As j0, j1 and so on do, or a spreadsheet's letters."""
    return len({re.sub(r"\d+|^[A-Z]{1,2}$", "", name) for name in names}) <= 1


@lru_cache(64)
def find_joint_columns(names: tuple[str, ...], joints: tuple[str, ...]) -> dict[int, list[int]]:
    """For each joint that is found, its columns: one, unless the names leave it open which holds the angle."""
    found = [_match(names, joints, leftover) for leftover in (_around_letters, _besides_words)]
    return max(found, key=len)


def _match(names: Sequence[str], joints: Sequence[str], leftover: _Leftover) -> dict[int, list[int]]:
    """Columns are grouped by what their names say besides the joint's. One group must serve for all joints."""
    groups: dict[tuple[str, ...], dict[int, list[int]]] = defaultdict(dict)
    for column, name in enumerate(names):
        rests = {index: rest for index, joint in enumerate(joints) if (rest := leftover(name, joint)) is not None}
        least = min((len("".join(rest)) for rest in rests.values()), default=0)
        nearest = [index for index, rest in rests.items() if len("".join(rest)) == least]
        if len(nearest) == 1 and not is_other_quantity(rests[nearest[0]]):
            said = tuple(word for word in rests[nearest[0]] if word not in _OF_POSITION and not word.isdigit())
            groups[said].setdefault(nearest[0], []).append(column)
    most = max(map(len, groups.values()), default=0)
    best = {said: group for said, group in groups.items() if len(group) == most}
    if () in best:
        return {joint: _barest(names, joints[joint], columns) for joint, columns in best[()].items()}
    merged: dict[int, list[int]] = defaultdict(list)
    for group in best.values():
        for joint, columns in group.items():
            merged[joint] += columns
    return dict(merged)


def _barest(names: Sequence[str], joint: str, columns: list[int]) -> list[int]:
    """Beside "knee", "knee_2" is another joint."""
    return [column for column in columns if _letters(names[column]) == _letters(joint)] or columns


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.strip().lower().removesuffix("_joint"))


@lru_cache(1024)
def _pattern(joint: str) -> re.Pattern[str]:
    return re.compile(r"[\W_]*".join(map(re.escape, _letters(joint))) + r"(?!\d)", re.IGNORECASE)


def _around_letters(name: str, joint: str) -> list[str] | None:
    parts = _pattern(joint).split(name[:200], maxsplit=1)
    return [*words_of(parts[0]), *words_of(parts[1])] if len(parts) == 2 else None


@lru_cache(4096)
def _usual_words(name: str) -> Counter[str]:
    return Counter(" ".join(_SYNONYMS.get(word, word) for word in words_of(name) if word != "joint").split())


def _besides_words(name: str, joint: str) -> list[str] | None:
    given, wanted = _usual_words(name), _usual_words(joint)
    return list((given - wanted).elements()) if wanted and wanted <= given else None
