"""Rows of numbers in text, however a script or a spreadsheet saved them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from legged_amp.errors import LeggedAmpError

MAX_TITLE_LINES = 20
_MAX_LINE_LENGTH = 100_000
_LEAST_COLUMNS = 8
_HUGE = 1e12
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE | re.ASCII)
_LABEL = re.compile(r"(?!(nan?|inf|null|none)$)[^\W\d]{2}[^\d]*", re.IGNORECASE)
_EMPTY_LINE = re.compile(r'[\s,;|"]*')
_DELIMITERS = (";", "|", "\t", ",", " ")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    first_line: int
    """Counting from 0."""
    headers: tuple[tuple[str, ...], ...] = ()
    """The lines above the rows that have a cell for each column."""
    titles: tuple[str, ...] = ()
    """The other lines above them."""
    labels: tuple[int, ...] = ()
    """Columns of words under a header, such as a gait's name. Rows and headers come without them."""


def find_layout(text: str) -> Layout | None:
    """From the first lines. None if they are not a table of numbers."""
    head = text[: 10 * _MAX_LINE_LENGTH].split("\n")
    lines = list(
        islice(((i, line) for i, line in enumerate(head) if not _EMPTY_LINE.fullmatch(line)), 2 * MAX_TITLE_LINES)
    )
    if not lines or max(len(line) for _, line in lines) > _MAX_LINE_LENGTH:
        return None

    def count(delimiter: str) -> int:
        return sum(_count_numbers(_cells(line, delimiter)) for _, line in lines)

    # "1,5;2,5" is numbers by its semicolons alone, but "1,5 2,5" has some between its commas too.
    delimiter = max(_DELIMITERS, key=count)
    rows = [(index, _cells(line, delimiter), line) for index, line in lines]
    numeric = [cells for _, cells, line in rows if _count_numbers(cells) > len(cells) / 2 and not _is_comment(line)]
    widths = Counter(len(cells) for cells in numeric if len(cells) >= _LEAST_COLUMNS)
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    firsts = [cells[0] for cells in numeric[-3:]]
    counts_rows = len(firsts) == 3 and all(map(str.isdecimal, firsts)) and len(set(firsts)) == 3
    headers: list[tuple[str, ...]] = []
    titles: list[str] = []
    for index, cells, line in rows[: MAX_TITLE_LINES + 1]:
        counts_columns = [cell for cell in cells if cell] in ([*map(str, range(n))] for n in (width - 1, width))
        is_data = _count_numbers(cells) > width / 2 or _count_numbers(cells) == len(cells) > 2
        if is_data and not counts_columns and not _is_comment(line):
            labels = _label_columns([cells for cells in numeric if len(cells) == width][-3:]) if headers else ()
            named = tuple(tuple(_without(labels, header)) for header in headers)
            return Layout(delimiter, width - len(labels), index, named, tuple(titles), labels)
        if header := _header(line, delimiter, width, counts_rows):
            headers.append(header)
        else:
            titles.append(line)
    return None


def _label_columns(rows: list[list[str]]) -> tuple[int, ...]:
    """A column with digits in it may be a time or an angle, and is never passed over."""
    return tuple(column for column, cells in enumerate(zip(*rows, strict=True)) if all(map(_LABEL.fullmatch, cells)))


def _without(labels: tuple[int, ...], cells: Sequence[str]) -> list[str]:
    return [cell for column, cell in enumerate(cells) if column not in labels]


def _header(line: str, delimiter: str, width: int, counts_rows: bool) -> tuple[str, ...]:
    """It may have its own delimiter, a label in front, empty last cells, or no cell over row numbers."""
    line = re.sub(r"^[#%/ ]*\w+: ", "", line)
    for tried in (delimiter, *_DELIMITERS):
        # Between spaces, a unit in brackets belongs to the name before it.
        cells = _cells(re.sub(r" (?=[(\[])", "", line) if tried == " " else line, tried)
        is_padded = tried != " " and line.count(tried) >= width - 1 and sum(map(bool, cells)) > 1
        if len(cells) == width or (is_padded and len(cells) < width):
            return tuple(cell.lstrip("#%/ ") for cell in cells) + ("",) * (width - len(cells))
        if counts_rows and len(cells) == width - 1:
            return ("", *(cell.lstrip("#%/ ") for cell in cells))
    return ()


def read_rows(text: str, layout: Layout, path: Path) -> np.ndarray:
    lines = text.split("\n")
    numbers = [
        index
        for index, line in enumerate(lines)
        if index >= layout.first_line and not _EMPTY_LINE.fullmatch(line) and not _is_comment(line)
    ]
    blocks = [_read_block(lines, numbers[start : start + 2000], layout, path) for start in range(0, len(numbers), 2000)]
    return np.concatenate([np.zeros((0, layout.width)), *blocks])


def _read_block(lines: list[str], numbers: list[int], layout: Layout, path: Path) -> np.ndarray:
    try:
        delimiter = None if layout.delimiter == " " else layout.delimiter
        rows = np.loadtxt([lines[index] for index in numbers], delimiter=delimiter, comments=None, ndmin=2)
        if rows.shape[1] == layout.width and not layout.labels and (np.abs(rows) < _HUGE).all():
            return rows
    except ValueError:
        pass
    return np.array([_read_line(lines[index], layout, f"{path}, line {index + 1}") for index in numbers])


def _read_line(line: str, layout: Layout, where: str) -> list[float]:
    cells = _cells(line[:_MAX_LINE_LENGTH], layout.delimiter)
    if len(_without(layout.labels, cells)) != layout.width:
        raise LeggedAmpError(
            f"{where}: has {len(cells)} columns, where the rows should have {layout.width + len(layout.labels)}. "
            "Repair or remove that line."
        )
    cells = ["0" if column in layout.labels else cell for column, cell in enumerate(cells)]
    values = [float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else np.nan for cell in cells]
    for column in np.flatnonzero(~(np.abs(values) < _HUGE))[:1]:
        raise LeggedAmpError(
            f"{where}, column {column + 1}: {cells[column]!r:.40} is not a finite number. Repair or remove that line."
        )
    return [value for column, value in enumerate(values) if column not in layout.labels]


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.replace("\N{MINUS SIGN}", "-").replace("\0", "?")
    if delimiter == " ":
        return line.lstrip("#% ").split()
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _count_numbers(cells: list[str]) -> int:
    return sum(len(cell) < 64 and _NUMBER.fullmatch(cell) is not None for cell in cells)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("# ", "% ", "//", "##"))
