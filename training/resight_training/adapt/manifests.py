"""A manifest's crops as footage, chosen as a gallery chooses its own."""

import hashlib
import time
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np

from resight.domain.columns import NO_TRACK, Crops, Ids, Seconds
from resight.embedding.network import Network
from resight.ranking.fit.casts import fit_casts
from resight.ranking.fit.visits import thin_visits
from resight.ranking.visits import LONGEST_TRACKED_PAUSE_SECONDS, label_visits
from resight.schemas.learning import DIGEST_DIGITS, Footage, FootageCrop
from resight.sources.manifest import Row, read_manifest
from resight_training.adapt.material import Material, require_enough_crops
from resight_training.crops import read_pixels


def read_footage(
    path: Path, zone: tzinfo | None, network: Network, limit: int, until: float | None
) -> Material:
    """Keep the latest crops: one unbroken stretch of time holds both ends of people's journeys."""
    timed = [
        (row.timestamp.timestamp(), row) for row in read_manifest(path, zone).complete() if row.timestamp
    ]
    timed = sorted((pair for pair in timed if until is None or pair[0] <= until), key=lambda pair: pair[0])
    require_enough_crops(len(timed))
    seconds, rows = np.array([moment for moment, _ in timed]), [row for _, row in timed]
    cameras = (1 + np.unique([row.camera_id for row in rows], return_inverse=True)[1]).astype(np.int32)
    tracks = _number_tracks(rows, seconds)
    # Long tracks are thinned before any picture is read.
    alone = np.where(tracks == NO_TRACK, -1 - np.arange(len(rows)), tracks)
    chosen = thin_visits(np.unique(alone, return_inverse=True)[1], seconds)[-limit:]
    require_enough_crops(len(chosen))
    pixels = read_pixels([rows[row].image for row in chosen], network.stream)
    started, vectors = time.monotonic(), network.embed_all(pixels)
    took = time.monotonic() - started
    crops = Crops(
        chosen, vectors, cameras[chosen], seconds[chosen], tracks[chosen], np.zeros(len(chosen), np.int8)
    )
    visits = label_visits(crops, fit_casts(crops))
    kept = thin_visits(visits, crops.seconds)
    listed = [
        FootageCrop(
            id=str(row),
            camera=cameras[row],
            seconds=seconds[row],
            visit=visit,
            digest=hashlib.sha256(rows[row].image.read_bytes()).hexdigest()[:DIGEST_DIGITS],
        )
        for row, visit in zip(chosen[kept].tolist(), visits[kept].tolist(), strict=True)
    ]
    return Material(Footage(crops=listed), pixels[kept], vectors[kept], took)


def _number_tracks(rows: Sequence[Row], seconds: Seconds) -> Ids:
    """Trackers reuse their ids, so an id that comes back after a gap starts a new track."""
    latest: dict[tuple[str, str], tuple[int, float]] = {}
    tracks = np.full(len(rows), NO_TRACK)
    for place, row in enumerate(rows):
        if row.track_id is not None:
            track, before = latest.get((row.camera_id, row.track_id), (NO_TRACK, -np.inf))
            tracks[place] = place + 1 if seconds[place] - before > LONGEST_TRACKED_PAUSE_SECONDS else track
            latest[row.camera_id, row.track_id] = tracks[place], seconds[place]
    return tracks
