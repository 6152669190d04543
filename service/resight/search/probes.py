"""Turning a request's probes into vectors, cameras and times."""

import hashlib
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from resight.access.crops import visible_crops
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.columns import Ids, Vectors
from resight.domain.errors import Detail, InvalidInput, NotFound
from resight.domain.flaws import Flaws
from resight.domain.times import from_micros
from resight.embedding.bundle import StreamName
from resight.embedding.cutting import Cutout
from resight.embedding.regions import Box
from resight.ranking.casts import NO_CAMERA
from resight.ranking.probes import Origin, Probes
from resight.schemas.fields import invalid, read_embedding, read_time
from resight.schemas.query import Probe, Query
from resight.store.clocks import corrected
from resight.sync.follower import View


@dataclass(slots=True)
class Seen:
    """One probe, ready to search with."""

    vectors: dict[StreamName, Vectors]
    record: dict[str, Any]
    """What the audit log keeps of it."""
    origin: Origin = field(default_factory=Origin)
    crop_id: int | None = None
    head_quality: float | None = None
    flaws: Flaws = Flaws.NONE


def read_probes(
    context: Context, caller: Caller, view: View, query: Query, streams: list[StreamName]
) -> list[Seen]:
    """Every probe has an appearance vector, and those of the other `streams` that it can give."""
    seen, faults = [], []
    cutouts: list[tuple[Seen, Cutout]] = []
    for index, probe in enumerate(query.probes):
        if probe.crop_id is not None:
            seen.append(_from_gallery(context, caller, view, probe, index, streams))
            continue
        one = _placed(context, view, probe, index)
        try:
            if probe.image is not None:
                view.model.embedder.require_network()
                cutouts.append(
                    (one, view.model.embedder.cut(probe.image, streams, probe.box and Box(*probe.box)))
                )
            else:
                if query.model is not None:
                    view.model.embedder.require_model(query.model)
                one.vectors["appearance"] = read_embedding(
                    probe.embedding or [], view.model.embedder.model.dimension
                )
        except InvalidInput as error:
            faults.append(Detail(index, "embedding" if probe.image is None else "image", str(error)))
            continue
        one.record["sha256"] = hashlib.sha256(probe.image or one.vectors["appearance"].tobytes()).hexdigest()
        seen.append(one)
    if faults:
        raise invalid(faults)
    embedded = view.model.embedder.embed([cutout for _, cutout in cutouts], urgent=True)
    for (one, cutout), vectors in zip(cutouts, embedded, strict=True):
        one.vectors, one.head_quality, one.flaws = vectors, cutout.head_quality, cutout.flaws
    return seen


def combine(seen: list[Seen], stream: StreamName = "appearance") -> Probes:
    vectors = np.stack([one.vectors[stream] for one in seen])
    return Probes(vectors, tuple(one.origin for one in seen), reduce(and_, (one.flaws for one in seen)))


def own_crops(seen: list[Seen]) -> Ids:
    return np.array([one.crop_id for one in seen if one.crop_id is not None], np.int64)


def _placed(context: Context, view: View, probe: Probe, index: int) -> Seen:
    one = Seen(
        {}, probe.model_dump(include={"camera_id", "box", "time_uncertainty_seconds"}, exclude_defaults=True)
    )
    camera = view.camera_keys.get(probe.camera_id or "", NO_CAMERA)
    one.origin = Origin(camera)
    if probe.timestamp is not None:
        time_us = read_time(probe.timestamp, context.settings.timezone, "timestamp", index)
        one.record["timestamp"] = from_micros(time_us).isoformat()
        if probe.camera_id is not None:
            seconds = corrected(view.topology.corrections, camera, time_us) / 1e6
            one.origin = Origin(camera, seconds, probe.time_uncertainty_seconds)
    return one


def _from_gallery(
    context: Context, caller: Caller, view: View, probe: Probe, index: int, streams: list[StreamName]
) -> Seen:
    crop_id = int(probe.crop_id or 0)
    missing = NotFound(text := f"There is no crop {crop_id}.", [Detail(index, "crop_id", text)])
    try:
        with context.database.read() as connection:
            [row] = visible_crops(connection, caller, [crop_id])
    except NotFound:
        raise missing from None
    found = {stream: view.indexes[stream].get(np.array([crop_id])) for stream in streams}
    vectors = {
        stream: np.asarray(crops.vectors[0], np.float32) for stream, crops in found.items() if len(crops)
    }
    if "appearance" not in vectors:
        raise missing
    origin = Origin(row.camera_key, row.time_us / 1e6, probe.time_uncertainty_seconds)
    record = {"crop_id": str(crop_id), "sha256": row.sha256.hex()}
    return Seen(vectors, record, origin, crop_id, row.head_quality, Flaws(row.flaws or 0))
