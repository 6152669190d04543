"""Adding crops: all of a request or none of it, durable before the reply."""

from collections.abc import Sequence

from resight.context import Context
from resight.domain.budget import Budget
from resight.domain.callers import Caller
from resight.domain.errors import Detail, Forbidden, InvalidInput
from resight.embedding.cutting import Cutout
from resight.gallery.arrivals import Arrival, read_arrivals
from resight.gallery.intake import Batch, Intake, ModelChanged, Prepared, outcome
from resight.gallery.repeats import recognise
from resight.schemas.fields import invalid
from resight.schemas.gallery import Added, NewCrops
from resight.store.vectors import pack
from resight.sync.follower import Loaded, View

# Pixels are held for this many crops of a request at a time.
CHUNK = 128


class Ingest:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._intake = Intake(context)
        self.queued = Budget(context.settings.max_queued_crops, "queued crops")

    def add(self, caller: Caller, request: NewCrops) -> list[Added]:
        with self.queued.spend(len(request.crops)):
            try:
                return self._add(caller, request, self._context.follower.view)
            except ModelChanged:
                return self._add(caller, request, self._context.follower.catch_up())

    def _add(self, caller: Caller, request: NewCrops, view: View) -> list[Added]:
        zone, now_us = self._context.settings.timezone, self._context.timekeeper.latest_us()
        arrivals, faults = read_arrivals(request.crops, view, zone, now_us)
        if request.model is not None or any(arrival.vector for arrival in arrivals):
            view.model.embedder.require_model(request.model)
        _require_cameras(caller, arrivals)
        outcomes: dict[int, Added] = {}
        if not faults and len(arrivals) > 1:
            # A resumed import resends what is stored already, and should not pay for embedding it.
            # For a lone crop, which is seldom a repeat, asking first costs more than it saves.
            with self._context.database.read() as connection:
                found = recognise(connection, arrivals, view.model.networks["appearance"])
            outcomes = {
                arrival.index: outcome(found.known[fingerprint])
                for arrival, fingerprint in zip(arrivals, found.fingerprints, strict=True)
                if fingerprint in found.known
            }
        if new := [Prepared(arrival) for arrival in arrivals if arrival.index not in outcomes]:
            self._context.room.require()
        for start in range(0, len(new), CHUNK):
            for model in view.models:
                _embed(new[start : start + CHUNK], model, faults, current=model is view.model)
        if faults:
            raise invalid(sorted(set(faults), key=lambda fault: fault.index or 0))
        if new:
            stored = self._context.writer.run_together(self._intake.store, Batch(new, view))
            outcomes |= {item.arrival.index: added for item, added in zip(new, stored, strict=True)}
        return [outcomes[arrival.index] for arrival in arrivals]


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
    for item, result in zip(pictured, model.embedder.cut_all(pictures), strict=True):
        if isinstance(result, InvalidInput):
            faults.append(Detail(item.arrival.index, "image", str(result)))
        else:
            cut.append((item, result))
    if faults:
        return
    for (item, cutout), vectors in zip(cut, model.embedder.embed([cutout for _, cutout in cut]), strict=True):
        item.vectors |= {model.networks[name]: pack(vector) for name, vector in vectors.items()}
        item.media_type, item.flaws = cutout.media_type, int(cutout.flaws)
        if cutout.head_source:
            item.head_source, item.head_quality = cutout.head_source, cutout.head_quality
