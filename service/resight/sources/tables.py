"""Delimited text as spreadsheets and trackers save it."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from resight.domain.errors import InvalidInput

# The comma comes late because it may also be a decimal mark.
_DELIMITERS = ";\t|, "


@dataclass(frozen=True, slots=True)
class Rejection:
    """A row that cannot be used. `row` counts from 1, as a spreadsheet shows it."""

    row: int
    message: str

    def __str__(self) -> str:
        return f"row {self.row}: {self.message}"


def read_table(path: Path, starts: Callable[[list[str]], bool], expected: str) -> list[tuple[int, list[str]]]:
    """Return numbered rows of trimmed cells, without blank ones, from the first row that `starts` accepts.

    That row also settles the delimiter. `expected` describes it, for a file that has none.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from error
    lines = io.StringIO(text).readlines()
    for offset, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            if starts([cell.strip().strip('"') for cell in line.split(delimiter.strip(" ") or None)]):
                return _rows(path, lines[offset:], delimiter, offset + 1)
    raise InvalidInput(f"{path} has no {expected}.")


def _rows(path: Path, lines: list[str], delimiter: str, number: int) -> list[tuple[int, list[str]]]:
    rows = []
    try:
        # Strict, because an unclosed quote would otherwise swallow every later row.
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            if any(trimmed := [cell.strip() for cell in cells]):
                rows.append((number, trimmed))
            number += 1
    except csv.Error as error:
        raise InvalidInput(f"{path}, row {number}: {error}. Check its quotation marks.") from error
    return rows
