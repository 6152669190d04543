"""One site's unlabelled crops, from a manifest or from a running gallery."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from resight.client import Client
from resight.domain.columns import NO_TRACK, Seconds
from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Stream
from resight.embedding.images import decode
from resight.embedding.regions import Pixels, region_pixels
from resight.ranking.arrays import Rows, evenly
from resight.ranking.visits import LONGEST_TRACKED_PAUSE_SECONDS
from resight.sources.manifest import read_manifest
from resight_training.crops import read_pixels

MAX_CROPS = 20_000
LEAST_CROPS = 200
CROPS_PER_TRACK = 8


@dataclass(frozen=True, slots=True)
class Site:
    pixels: Pixels
    cameras: Rows
    seconds: Seconds
    tracks: Rows
    """Numbered across the whole site, or NO_TRACK."""


class Listed(Protocol):
    @property
    def camera_id(self) -> str: ...
    @property
    def timestamp(self) -> datetime | None: ...
    @property
    def track_id(self) -> str | None: ...


L = TypeVar("L", bound=Listed)


def site_from_manifest(path: Path, zone: tzinfo | None, view: Stream, limit: int = MAX_CROPS) -> Site:
    rows = read_manifest(path, zone).complete()
    return _site(rows, limit, lambda chosen: read_pixels([row.image for row in chosen], view))


def site_from_gallery(client: Client, view: Stream, limit: int = MAX_CROPS, case: str | None = None) -> Site:
    """Read through the API, so that the audit log records every picture taken."""
    listed = (crop for crop in client.crops(order="newest", case=case) if crop.media_type)
    # Long tracks are thinned, so more crops are listed than will be fetched.
    crops = list(islice(listed, 25 * limit))

    def fetch(crop_id: str) -> Pixels:
        return region_pixels(decode(client.image(crop_id, case=case)), view.region, view.height, view.width)

    return _site(crops, limit, lambda chosen: np.stack([fetch(crop.id) for crop in chosen]))


def _site(crops: Sequence[L], limit: int, read: Callable[[list[L]], Pixels]) -> Site:
    """Keep the latest crops: one unbroken stretch of time holds both ends of people's journeys."""
    tracks, untracked = _tracks(crops), [(crop, NO_TRACK) for crop in crops if crop.track_id is None]
    thinned = [
        (track[row], number)
        for number, track in enumerate(tracks, 1)
        for row in evenly(len(track), CROPS_PER_TRACK)
    ]
    chosen = sorted(thinned + untracked, key=lambda pair: _seconds(pair[0]))[-limit:]
    if len(chosen) < LEAST_CROPS:
        raise InvalidInput(
            f"Adapting needs at least {LEAST_CROPS} crops with images, counting at most {CROPS_PER_TRACK} "
            f"of each track. There are {len(chosen)}; a few thousand work well."
        )
    return Site(
        read([crop for crop, _ in chosen]),
        np.unique([crop.camera_id for crop, _ in chosen], return_inverse=True)[1],
        np.array([_seconds(crop) for crop, _ in chosen]),
        np.array([track for _, track in chosen]),
    )


def _tracks(crops: Sequence[L]) -> list[list[L]]:
    """Trackers reuse their ids, so an id that comes back after a gap starts a new track."""
    by_id: dict[tuple[str, str], list[list[L]]] = defaultdict(list)
    for crop in sorted(crops, key=_seconds):
        if crop.track_id is not None:
            earlier = by_id[crop.camera_id, crop.track_id]
            if not earlier or _seconds(crop) - _seconds(earlier[-1][-1]) > LONGEST_TRACKED_PAUSE_SECONDS:
                earlier.append([])
            earlier[-1].append(crop)
    return [track for tracks in by_id.values() for track in tracks]


def _seconds(crop: Listed) -> float:
    assert crop.timestamp is not None
    return crop.timestamp.timestamp()
