"""Copying held crops and cases from a gallery into its backup."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, select, true, union

from resight.embedding.embedder import Embedder
from resight.store.bulk import insert_missing, insert_rows
from resight.store.cameras import register_cameras, update_standings
from resight.store.changes import read_state
from resight.store.crops import delete_crops, existing_ids, insert_crops, read_crops
from resight.store.holds import hold_crops, is_held
from resight.store.images import insert_images, read_images
from resight.store.models import network_signatures, read_model
from resight.store.probes import select_probes
from resight.store.tables import (
    case_crops,
    case_reviews,
    case_searches,
    cases,
    crops,
    held_crops,
    holds,
    probe_images,
    probe_uses,
    probes,
    vectors,
)
from resight.store.vectors import insert_vectors, lacks_vector, pack
from resight.sync.models import load_model

_PICTURES_AT_ONCE = 64
_CROP_COLUMNS = crops.c.keys()


def copy_crops(live: Connection, saved: Connection, ids: Sequence[int]) -> list[int]:
    """Copy those that the gallery has, and return them."""
    rows, images = read_crops(live, ids), read_images(live, ids)
    cameras = register_cameras(saved, {row.camera_id for row in rows.values()})
    for row in rows.values():
        _put_crop(saved, row, cameras[row.camera_id])
    insert_images(saved, images)
    update_standings(saved, cameras.values())
    return list(rows)


def copy_vectors(live: Connection, saved: Connection, ids: Sequence[int]) -> None:
    """Those of the networks that the backup has too."""
    keys = {signature: key for key, signature in network_signatures(saved).items()}
    for key, signature in network_signatures(live).items():
        if signature in keys:
            found = rows_of(live, vectors, (vectors.c.network_key == key) & vectors.c.crop_id.in_(ids))
            insert_rows(saved, vectors, [{**row, "network_key": keys[signature]} for row in found])


def count_altered(saved: Connection, ids: Sequence[int]) -> int:
    """SQLite notices no damage inside a picture, but its hash does."""
    count = 0
    for start in range(0, len(ids), _PICTURES_AT_ONCE):
        images = read_images(saved, some := ids[start : start + _PICTURES_AT_ONCE])
        pictured = (row for row in read_crops(saved, some).values() if row.media_type)
        count += sum(hashlib.sha256(images.get(row.id, b"")).digest() != row.sha256 for row in pictured)
    return count


def embed_again(saved: Connection, ids: Sequence[int]) -> int:
    """Give crops from another model the backup's. Return how many cannot be, for want of an image."""
    model = read_model(saved, read_state(saved).model_key)
    network = model.networks["appearance"]
    lacking = existing_ids(saved, ids, lacks_vector(network))
    pictured = sorted(existing_ids(saved, list(lacking), crops.c.media_type.is_not(None)))
    if not pictured or model.manifest is None:
        return len(lacking)
    with closing(Embedder(load_model(saved, model))) as embedder:
        for start in range(0, len(pictured), _PICTURES_AT_ONCE):
            images = read_images(saved, pictured[start : start + _PICTURES_AT_ONCE])
            embedded = embedder.embed(
                [embedder.cut_stored(image, ["appearance"]) for image in images.values()]
            )
            pairs = zip(images, embedded, strict=True)
            insert_vectors(saved, [(network, crop_id, pack(each["appearance"])) for crop_id, each in pairs])
    return len(lacking) - len(pictured)


def held_cases(live: Connection) -> list[int]:
    """Those that a hold names, or that have a held crop or probe."""
    named = select(cases.c.id).join(holds, holds.c.case_name == cases.c.reference)
    with_crops = select(case_crops.c.case_id).join(crops).where(is_held(live))
    held_probes = set(select_probes(live, true()).held)
    with_probes = {
        case for probe, case in live.execute(select(probes.c.id, probes.c.case_id)) if probe in held_probes
    }
    return sorted(with_probes.union(live.scalars(union(named, with_crops))))


def copy_case(live: Connection, saved: Connection, case_id: int, *, knows_all: bool) -> None:
    """The later of two verdicts holds. One that only the backup has was withdrawn, if the gallery knows all."""
    insert_missing(saved, cases, rows_of(live, cases, cases.c.id == case_id))
    if not rows_of(saved, cases, cases.c.id == case_id):
        return
    own, reviews = (
        case_crops.c.case_id == case_id,
        rows_of(live, case_reviews, case_reviews.c.case_id == case_id),
    )
    searches = select(case_searches.c.id).where(case_searches.c.case_id == case_id)
    if knows_all:
        # Sightings that have since expired stay as the backup has them.
        for crop_id in existing_ids(live, saved.scalars(select(case_crops.c.crop_id).where(own)).all()):
            saved.execute(case_crops.delete().where(own, case_crops.c.crop_id == crop_id))
        known = case_reviews.c.sighting_id.in_({review["sighting_id"] for review in reviews})
        emptied = case_reviews.c.sighting_id.not_in(select(case_crops.c.sighting_id).where(own))
        saved.execute(case_reviews.delete().where(case_reviews.c.case_id == case_id, known | emptied))
        saved.execute(probe_uses.delete().where(probe_uses.c.search_id.in_(searches)))
    for review in reviews:
        same = case_reviews.delete().filter_by(sighting_id=review["sighting_id"], reviewer=review["reviewer"])
        saved.execute(same.where(case_reviews.c.reviewed_us < review["reviewed_us"]))
    own_probes = select(probes.c.id).where(probes.c.case_id == case_id)
    for table, where in (
        (case_reviews, case_reviews.c.case_id == case_id),
        (case_crops, own),
        (case_searches, case_searches.c.case_id == case_id),
        (probes, probes.c.case_id == case_id),
        (probe_images, probe_images.c.probe_id.in_(own_probes)),
        (probe_uses, probe_uses.c.search_id.in_(searches)),
    ):
        copy_rows(live, saved, table, where)


def copy_rows(live: Connection, saved: Connection, table: Table, where: ColumnElement[bool]) -> None:
    """Add the rows that the backup lacks, unless they are about a crop that it lacks too."""
    rows = rows_of(live, table, where)
    present = existing_ids(saved, [row["crop_id"] for row in rows if row.get("crop_id")])
    insert_missing(saved, table, [row for row in rows if not row.get("crop_id") or row["crop_id"] in present])


def rows_of(connection: Connection, table: Table, where: ColumnElement[bool]) -> list[dict[str, Any]]:
    return [row._asdict() for row in connection.execute(select(table).where(where))]


def _put_crop(saved: Connection, row: Row[Any], camera_key: int) -> None:
    """A crop that expired and was sent again is in the backup under its old id, and its external id may be reused."""
    twin_holds: Sequence[int] = ()
    if twin := saved.scalar(select(crops.c.id).where(crops.c.fingerprint == row.fingerprint)):
        twin_holds = saved.scalars(select(held_crops.c.hold_id).where(held_crops.c.crop_id == twin)).all()
        delete_crops(saved, [twin])
    if row.external_id is not None:
        namesake = crops.update().filter_by(camera_key=camera_key, external_id=row.external_id)
        saved.execute(namesake.values(external_id=None))
    insert_crops(saved, [{name: getattr(row, name) for name in _CROP_COLUMNS} | {"camera_key": camera_key}])
    for hold_id in twin_holds:
        hold_crops(saved, hold_id, [row.id])
