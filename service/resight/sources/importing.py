"""Sending a source's crops to a server, with an outcome for each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from resight.client import Client, Outcome, Uploader
from resight.domain.errors import InvalidInput
from resight.sources.manifest import Row

Report = Callable[[str, str, str | None], None]
"""Hears where a crop came from, its status, and why it was rejected, if it was. Must be thread-safe."""


@dataclass(frozen=True, slots=True)
class Item:
    origin: str
    """Where a person would look for it, such as "row 7"."""
    image: Path | bytes
    camera_id: str
    timestamp: datetime | float
    track_id: str | None = None
    external_id: str | None = None


def manifest_items(rows: Iterable[Row]) -> Iterator[Item]:
    for row in rows:
        assert row.timestamp, "The manifest must be read with timestamp required"
        yield Item(
            f"row {row.number}", row.image, row.camera_id, row.timestamp, row.track_id, row.external_id
        )


def upload(client: Client, items: Iterable[Item], report: Report) -> None:
    """Running it again resumes: the server recognises what it has, and does not embed it twice."""

    def settled(outcome: Outcome) -> None:
        report(str(outcome.tag), outcome.status, outcome.reason)

    # Images are held while they wait, so the buffer is only what keeps the connections busy.
    with Uploader(client, max_buffered=256, on_outcome=settled) as uploader:
        for item in items:
            try:
                uploader.add(
                    _read(item.image),
                    camera_id=item.camera_id,
                    timestamp=item.timestamp,
                    track_id=item.track_id,
                    external_id=item.external_id,
                    tag=item.origin,
                )
            except InvalidInput as error:
                report(item.origin, "rejected", str(error))


def _read(image: Path | bytes) -> bytes:
    try:
        return image if isinstance(image, bytes) else image.read_bytes()
    except OSError as error:
        raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}.") from error
