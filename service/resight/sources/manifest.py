"""The CSV manifest: `image,camera_id,timestamp[,track_id,external_id]`, with labels for evaluation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from resight.domain.errors import InvalidInput
from resight.domain.times import parse_capture_time
from resight.sources.tables import Rejection, read_table

COLUMNS = ("image", "camera_id", "timestamp", "track_id", "external_id", "person_id", "split", "outfit")
REQUIRED = ("image", "camera_id", "timestamp")

_SPELLINGS = {name.replace("_", ""): name for name in COLUMNS}
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+")
_DECIMAL_COMMA = re.compile(r"\d{9,},\d+")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    image: Path
    camera_id: str
    timestamp: datetime | None
    track_id: str | None = None
    external_id: str | None = None
    person_id: str | None = None
    split: str | None = None
    outfit: str | None = None


@dataclass(frozen=True, slots=True)
class Manifest:
    rows: list[Row]
    rejected: list[Rejection]
    ignored_columns: list[str]

    def complete(self) -> list[Row]:
        """Return the rows, for uses in which a missing one would falsify the result."""
        if self.rejected:
            listed = "\n".join(map(str, self.rejected[:20]))
            raise InvalidInput(f"{len(self.rejected)} of the manifest's rows cannot be used:\n{listed}")
        return self.rows


def read_manifest(path: Path, zone: tzinfo | None = None, required: Sequence[str] = REQUIRED) -> Manifest:
    """Read every row or say why not. Images are relative to the file; `zone` is for times with no offset."""
    (_, header), *body = read_table(
        path, lambda cells: "image" in map(_column, cells), f"header row with {', '.join(required)}"
    )
    columns = [_column(cell) for cell in header]
    if missing := [name for name in required if name not in columns]:
        raise InvalidInput(f"{path} has no {' or '.join(missing)} column. Its header is: {', '.join(header)}")
    if repeated := [name for name in COLUMNS if columns.count(name) > 1]:
        raise InvalidInput(f"{path} has more than one {repeated[0]} column. Keep one.")

    for name in {"camera_id", "track_id", "person_id"}.intersection(columns):
        _restore_integers([cells for _, cells in body], columns.index(name))

    rows, rejected = [], []
    for number, cells in body:
        if cells == header:  # Files that were joined end to end.
            continue
        try:
            rows.append(_row(number, _values(columns, cells, required), path.parent, zone))
        except InvalidInput as error:
            rejected.append(Rejection(number, str(error)))
    return Manifest(rows, rejected, [cell for cell in header if cell and not _column(cell)])


def _column(heading: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\s_-]", "", heading.lower()))


def _restore_integers(rows: list[list[str]], column: int) -> None:
    """Data frames write 3 as 3.0 in a column with gaps. Beside a camera 3.1, though, 3.0 is a name."""
    filled = [cells for cells in rows if column < len(cells) and cells[column]]
    if all(re.fullmatch(r"\d+\.0", cells[column]) for cells in filled):
        for cells in filled:
            cells[column] = cells[column].removesuffix(".0")


def _values(columns: list[str | None], cells: list[str], required: Sequence[str]) -> dict[str, str]:
    if any(cells[len(columns) :]):
        raise InvalidInput("It has more cells than the header. Put values that contain a comma in quotes.")
    values = {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell}
    if empty := [name for name in required if name not in values]:
        raise InvalidInput(f"It has no {' or '.join(empty)}.")
    for name, value in values.items():
        if _ROUNDED.fullmatch(value):
            raise InvalidInput(f"A spreadsheet has rounded {name} to {value}. Format that column as text.")
    return values


def _row(number: int, values: dict[str, str], folder: Path, zone: tzinfo | None) -> Row:
    image = folder / values.pop("image").replace("\\", "/")
    time = values.pop("timestamp", None)
    if time and _DECIMAL_COMMA.fullmatch(time):
        time = time.replace(",", ".")
    timestamp = parse_capture_time(time, zone) if time else None
    if not image.is_file():
        raise InvalidInput(f"There is no image at {image}. Paths are relative to the manifest.")
    return Row(number, image, timestamp=timestamp, **values)
