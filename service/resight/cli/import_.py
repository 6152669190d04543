"""`resight import`."""

import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Exit, Option

from resight.cli.output import console, progress
from resight.client import Client
from resight.domain.errors import Forbidden, InvalidInput
from resight.domain.settings import load_settings
from resight.domain.times import parse_capture_time
from resight.evaluation.layouts import MARKET_START_SECONDS, load_dataset
from resight.sources.importing import Item, manifest_items, upload
from resight.sources.manifest import read_manifest
from resight.sources.tables import Rejection
from resight.sources.tracks import CROPS_PER_TRACK

_VIDEO = "For a video"
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ""}
_OUTCOMES = {
    "created": "created",
    "duplicate": "already there",
    "erased": "erased earlier",
    "rejected": "rejected",
}


@dataclass(frozen=True, slots=True)
class Source:
    items: Iterable[Item]
    count: int
    rejected: list[Rejection]
    """May grow while the items are read."""


def import_(
    path: Annotated[Path, Argument(exists=True, help="A CSV manifest, a benchmark folder or a video.")],
    timezone: Annotated[
        str | None, Option(help="For times with no offset. By default RESIGHT_TIMEZONE, else the server's.")
    ] = None,
    tracks: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Its MOT-format boxes.", rich_help_panel=_VIDEO)
    ] = None,
    camera: Annotated[str | None, Option(help="The camera that recorded it.", rich_help_panel=_VIDEO)] = None,
    start: Annotated[str | None, Option(help="The time of its first frame.", rich_help_panel=_VIDEO)] = None,
    per_track: Annotated[
        int, Option(min=1, help="How many crops to keep of each track.", rich_help_panel=_VIDEO)
    ] = CROPS_PER_TRACK,
) -> None:
    """Add the crops in PATH to a running server's gallery. Run it again to resume."""
    zone = load_settings(timezone=timezone).timezone
    with Client() as client:
        me = client.me()
        if me.role not in ("ingest", "admin"):
            raise Forbidden(f"Importing needs an ingest or admin key, and this one's role is {me.role}.")
        zone = zone or (ZoneInfo(me.timezone) if me.timezone else None)
        if tracks and camera and start:
            source = _video(path, tracks, camera, start, zone, per_track)
        elif tracks or camera or start:
            raise InvalidInput("--tracks, --camera and --start are for a video, which needs all three.")
        else:
            source = _benchmark(path) if path.is_dir() else _manifest(path, zone)
        counts = _send(client, source)
    console().print(", ".join(f"{counts[status]} {words}" for status, words in _OUTCOMES.items()) + ".")
    if counts["rejected"]:
        raise Exit(1)


def _manifest(path: Path, zone: tzinfo | None) -> Source:
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        raise InvalidInput(
            f"{path.name} is not a CSV manifest. Save a workbook as 'CSV UTF-8'; "
            "with a video, give --tracks, --camera and --start."
        )
    manifest = read_manifest(path, zone)
    if not manifest.rows and not manifest.rejected:
        raise InvalidInput(f"{path} has a header but no rows.")
    if manifest.ignored_columns:
        console(stderr=True).print(f"Ignoring these columns: {', '.join(manifest.ignored_columns)}.")
    return Source(manifest_items(manifest.rows), len(manifest.rows), manifest.rejected)


def _benchmark(path: Path) -> Source:
    """The gallery split, so that the query split is left to search with."""
    items = []
    for sample in load_dataset(path).gallery:
        name = "/".join(sample.path.parts[-2:])
        items.append(
            Item(name, sample.path, sample.camera, sample.seconds or MARKET_START_SECONDS, None, name)
        )
    if not items:
        raise InvalidInput(f"{path} has no gallery images.")
    return Source(items, len(items), [])


def _video(path: Path, tracks: Path, camera: str, start: str, zone: tzinfo | None, per_track: int) -> Source:
    from resight.sources.video import TrackedVideo

    video = TrackedVideo(path, tracks, parse_capture_time(start, zone), per_track)
    items = (
        Item(f"row {crop.box.row}", crop.jpeg, camera, crop.timestamp, str(crop.box.track)) for crop in video
    )
    return Source(items, len(video), video.rejected)


def _send(client: Client, source: Source) -> Counter[str]:
    counts: Counter[str] = Counter()
    lock = threading.Lock()
    with progress() as bar:
        task = bar.add_task("Importing", total=source.count)

        def report(origin: str, status: str, reason: str | None) -> None:
            with lock:
                counts[status] += 1
                if reason:
                    bar.console.print(f"{origin}: {reason}", soft_wrap=True)
                bar.update(task, completed=min(counts.total(), source.count))

        upload(client, source.items, report)
        for rejection in source.rejected:
            report(f"row {rejection.row}", "rejected", rejection.message)
    return counts
