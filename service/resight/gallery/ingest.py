"""Adding crops: all of a request or none of it, durable before the reply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.budget import Budget
from resight.domain.callers import Caller
from resight.domain.errors import Detail, Forbidden, InvalidInput, Unavailable
from resight.domain.times import now, to_micros
from resight.embedding.cutting import Cutout
from resight.gallery.arrivals import Arrival, read_arrivals, seen_before
from resight.schemas.fields import invalid
from resight.schemas.gallery import Added, NewCrops
from resight.store.cameras import register_cameras
from resight.store.changes import read_state, take_numbers
from resight.store.clocks import Correction, corrected, read_corrections
from resight.store.crops import insert_crops
from resight.store.images import insert_images
from resight.store.vectors import insert_vectors, pack
from resight.sync.follower import Loaded, View

# Pixels are held for this many crops of a request at a time.
CHUNK = 128


class ModelChanged(Unavailable):
    """The gallery's models are no longer those that the request was embedded with."""


@dataclass(slots=True, eq=False)
class Prepared:
    arrival: Arrival
    vectors: dict[int, bytes] = field(default_factory=dict)
    """By network key."""
    media_type: str | None = None
    flaws: int | None = None
    head_source: str | None = None
    head_quality: float | None = None


class Ingest:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.queued = Budget(context.settings.max_queued_crops, "queued crops")

    def add(self, caller: Caller, request: NewCrops) -> list[Added]:
        with self.queued.spend(len(request.crops)):
            try:
                return self._add(caller, request, self._context.follower.view)
            except ModelChanged:
                return self._add(caller, request, self._context.follower.catch_up())

    def _add(self, caller: Caller, request: NewCrops, view: View) -> list[Added]:
        arrivals, faults = read_arrivals(request.crops, view, self._context.settings.timezone)
        if request.model is not None or any(arrival.vector for arrival in arrivals):
            view.model.embedder.require_model(request.model)
        _require_cameras(caller, arrivals)
        known: dict[bytes, int | None] = {}
        if not faults and len(arrivals) > 1:
            # A resumed import resends what is stored already, and should not pay for embedding it.
            # For a lone crop, which is seldom a repeat, asking first costs more than it saves.
            with self._context.database.read() as connection:
                known = seen_before(connection, arrivals)
        new = [Prepared(arrival) for arrival in arrivals if arrival.fingerprint not in known]
        for start in range(0, len(new), CHUNK):
            for model in view.models:
                _embed(new[start : start + CHUNK], model, faults, current=model is view.model)
        if faults:
            raise invalid(sorted(set(faults), key=lambda fault: fault.index or 0))
        created: set[int] = set()
        if new:
            ids, late = self._context.writer.run_together(_store, (new, view))
            created = {item.arrival.index for item in new if item in ids}
            known |= late
        return [_outcome(arrival, created, known) for arrival in arrivals]


def _require_cameras(caller: Caller, arrivals: Sequence[Arrival]) -> None:
    refused = [
        Detail(arrival.index, "camera_id", f"This key does not cover the camera {arrival.crop.camera_id!r}.")
        for arrival in arrivals
        if not caller.sees(arrival.crop.camera_id)
    ]
    if refused:
        raise Forbidden(refused[0].message, refused)


def _embed(chunk: Sequence[Prepared], model: Loaded, faults: list[Detail], *, current: bool) -> None:
    """Give each crop the vectors that it lacks. Once a request has a fault, only look for more."""
    pictured, pictures = [], []
    for item in chunk:
        arrival = item.arrival
        if arrival.vector and current:
            item.vectors[model.networks["appearance"]] = arrival.vector
        if arrival.crop.image is not None:
            streams = [name for name in model.embedder.streams if model.networks[name] not in item.vectors]
            pictured.append(item)
            pictures.append((arrival.crop.image, streams))
    cut: list[tuple[Prepared, Cutout]] = []
    for item, outcome in zip(pictured, model.embedder.cut_all(pictures), strict=True):
        if isinstance(outcome, InvalidInput):
            faults.append(Detail(item.arrival.index, "image", str(outcome)))
        else:
            cut.append((item, outcome))
    if faults:
        return
    for (item, cutout), vectors in zip(cut, model.embedder.embed([cutout for _, cutout in cut]), strict=True):
        item.vectors |= {model.networks[name]: pack(vector) for name, vector in vectors.items()}
        item.media_type, item.flaws = cutout.media_type, int(cutout.flaws)
        if cutout.head_source:
            item.head_source, item.head_quality = cutout.head_source, cutout.head_quality


def _store(
    connection: Connection, requests: list[tuple[list[Prepared], View]]
) -> list[tuple[dict[Prepared, int], dict[bytes, int | None]]]:
    """Store several requests as one. Give each the ids of all that was created, and the id for every fingerprint."""
    state = read_state(connection)
    for _, view in requests:
        if (state.model_key, state.next_model_key) != (view.state.model_key, view.state.next_model_key):
            raise ModelChanged("The gallery's model has just changed. Retry.")
    new = [item for prepared, _ in requests for item in prepared]
    known = seen_before(connection, [item.arrival for item in new])
    # Of equal crops, the first is created.
    first = {item.arrival.fingerprint: item for item in reversed(new)}
    items = [
        item
        for item in new
        if first[item.arrival.fingerprint] is item and item.arrival.fingerprint not in known
    ]
    if not items:
        return [({}, known)] * len(requests)
    names = {item.arrival.crop.camera_id for item in items}
    cameras = view.camera_keys if names <= view.camera_keys.keys() else register_cameras(connection, names)
    numbered = list(zip(take_numbers(connection, len(items)), items, strict=True))
    received_us, clocks = to_micros(now()), read_corrections(connection)
    insert_crops(
        connection,
        [
            _row(number, item, cameras[item.arrival.crop.camera_id], received_us, clocks)
            for number, item in numbered
        ],
    )
    insert_images(
        connection, {number: image for number, item in numbered if (image := item.arrival.crop.image)}
    )
    insert_vectors(
        connection, [(key, number, data) for number, item in numbered for key, data in item.vectors.items()]
    )
    known |= {item.arrival.fingerprint: number for number, item in numbered}
    return [({item: number for number, item in numbered}, known)] * len(requests)


def _row(
    crop_id: int, item: Prepared, camera_key: int, received_us: int, clocks: Sequence[Correction]
) -> dict[str, Any]:
    arrival = item.arrival
    return {
        "id": crop_id,
        "camera_key": camera_key,
        "time_us": corrected(clocks, camera_key, arrival.captured_us),
        "captured_us": arrival.captured_us,
        "received_us": received_us,
        "track_id": arrival.crop.track_id,
        "track_hash": arrival.track_hash,
        "external_id": arrival.crop.external_id,
        "sha256": arrival.sha256,
        "fingerprint": arrival.fingerprint,
        "media_type": item.media_type,
        "flaws": item.flaws,
        "head_source": item.head_source,
        "head_quality": item.head_quality,
    }


def _outcome(arrival: Arrival, created: set[int], known: dict[bytes, int | None]) -> Added:
    if (crop_id := known[arrival.fingerprint]) is None:
        return Added(id=None, status="erased")
    return Added(id=str(crop_id), status="created" if arrival.index in created else "duplicate")
