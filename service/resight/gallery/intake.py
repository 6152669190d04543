"""Writing crops that have been read and embedded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection

from resight.context import Context
from resight.domain.callers import SYSTEM
from resight.domain.errors import Conflict, Detail, Unavailable
from resight.domain.times import DAY_US, from_micros, now, to_micros
from resight.gallery.arrivals import Arrival
from resight.gallery.repeats import recognise
from resight.schemas.gallery import Added
from resight.store.cameras import Standing, beyond_limit, register_cameras, update_standings
from resight.store.changes import read_state, take_numbers
from resight.store.clocks import Correction, corrected, end_correction, read_corrections
from resight.store.crops import insert_crops
from resight.store.images import insert_images
from resight.store.topology import mark_stale
from resight.store.vectors import insert_vectors
from resight.sync.follower import View

_RESET_CLOCK_US = 3650 * DAY_US
"""With no retention period, a crop that seems this old on arrival is taken to have a wrong time."""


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


class Batch(NamedTuple):
    items: list[Prepared]
    view: View


class Intake:
    def __init__(self, context: Context) -> None:
        self._context = context

    def store(self, connection: Connection, batches: list[Batch]) -> list[list[Added]]:
        """Store several requests as one, and say what became of each crop."""
        state, view = read_state(connection), batches[-1].view
        for _, seen in batches:
            if (state.model_key, state.next_model_key) != (seen.state.model_key, seen.state.next_model_key):
                raise ModelChanged("The gallery's model has just changed. Retry.")
        items = [item for batch in batches for item in batch.items]
        found = recognise(connection, [item.arrival for item in items], view.model.networks["appearance"])
        # Of equal crops, the first is created.
        new: dict[bytes, Prepared] = {}
        for fingerprint, item in zip(found.fingerprints, items, strict=True):
            if fingerprint not in found.known:
                new.setdefault(fingerprint, item)
        ids = found.known
        if new:
            ids |= self._insert(
                connection, new, view if view.state.cameras_version == state.cameras_version else None
            )
        outcomes = (
            outcome(ids[fingerprint], created=new.get(fingerprint) is item)
            for fingerprint, item in zip(found.fingerprints, items, strict=True)
        )
        return [[next(outcomes) for _ in batch.items] for batch in batches]

    def _insert(
        self, connection: Connection, new: dict[bytes, Prepared], view: View | None
    ) -> dict[bytes, int]:
        """`view` is given if its cameras are up to date."""
        arrivals = [item.arrival for item in new.values()]
        names = {arrival.crop.camera_id for arrival in arrivals}
        cameras = {
            name: view.camera_keys[name]
            for name in names
            if view and view.standings.get(name) == Standing.LASTING
        }
        unsettled = self._register(connection, names - cameras.keys(), arrivals)
        cameras |= unsettled
        timekeeper = self._context.timekeeper
        now_us, received_us, running_us = (
            timekeeper.latest_us(),
            to_micros(now()),
            timekeeper.running.running_us,
        )
        oldest_us = now_us - (timekeeper.retention_us or _RESET_CLOCK_US)
        corrections = self._corrections(connection, arrivals, cameras, now_us)
        ids = dict(zip(new, take_numbers(connection, len(new)), strict=True))
        rows = []
        for fingerprint, item in new.items():
            camera_key = cameras[item.arrival.crop.camera_id]
            time_us = corrected(corrections, camera_key, item.arrival.captured_us)
            rows.append(
                {
                    "id": ids[fingerprint],
                    "fingerprint": fingerprint,
                    "camera_key": camera_key,
                    "time_us": time_us,
                    "received_us": received_us,
                    "kept_from_us": running_us if time_us <= oldest_us else None,
                    **_columns(item),
                }
            )
        insert_crops(connection, rows)
        numbered = list(zip(ids.values(), new.values(), strict=True))
        insert_images(
            connection, {number: image for number, item in numbered if (image := item.arrival.crop.image)}
        )
        insert_vectors(
            connection,
            [(key, number, data) for number, item in numbered for key, data in item.vectors.items()],
        )
        if unsettled:
            update_standings(connection, unsettled.values())
        return ids

    def _register(
        self, connection: Connection, names: set[str], arrivals: Sequence[Arrival]
    ) -> dict[str, int]:
        if not names:
            return {}
        limit = self._context.settings.max_cameras
        if refused := beyond_limit(connection, names, limit):
            message = (
                f"The site has its limit of {limit} cameras. Check that the pipeline sends a camera's id and not "
                "a track's; then retire cameras, or raise RESIGHT_MAX_CAMERAS."
            )
            blamed = (arrival.index for arrival in arrivals if arrival.crop.camera_id in refused)
            raise Conflict(message, [Detail(index, "camera_id", message) for index in blamed])
        return register_cameras(connection, names)

    def _corrections(
        self, connection: Connection, arrivals: Sequence[Arrival], cameras: dict[str, int], now_us: int
    ) -> list[Correction]:
        """End any correction whose camera has been put right, before it sends crops into the future."""
        corrections = read_corrections(connection)
        for arrival in sorted(arrivals, key=lambda arrival: arrival.captured_us) if corrections else ():
            camera_id, captured_us = arrival.crop.camera_id, arrival.captured_us
            if ended := [c for c in corrections if c.is_outlived_by(cameras[camera_id], captured_us, now_us)]:
                for correction in ended:
                    end_correction(connection, correction, captured_us - 1)
                mark_stale(connection)
                until = from_micros(captured_us - 1).isoformat()
                self._context.audit.record(SYSTEM, "end_clock_correction", camera_id=camera_id, until=until)
                corrections = read_corrections(connection)
        return corrections


def outcome(crop_id: int | None, *, created: bool = False) -> Added:
    if crop_id is None:
        return Added(id=None, status="erased")
    return Added(id=str(crop_id), status="created" if created else "duplicate")


def _columns(item: Prepared) -> dict[str, Any]:
    arrival = item.arrival
    return {
        "captured_us": arrival.captured_us,
        "track_id": arrival.crop.track_id,
        "track_hash": arrival.track_hash,
        "external_id": arrival.crop.external_id,
        "sha256": arrival.sha256,
        "media_type": item.media_type,
        "flaws": item.flaws,
        "head_source": item.head_source,
        "head_quality": item.head_quality,
    }
