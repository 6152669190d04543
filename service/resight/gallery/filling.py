"""Embedding stored images with networks that have not seen them: a new model, or long-term mode."""

from functools import partial

from sqlalchemy import Connection, bindparam, false, or_, select

from resight.context import Context
from resight.embedding.bundle import StreamName
from resight.embedding.cutting import Cutout
from resight.store.changes import record_rewrite
from resight.store.crops import Condition, next_matching
from resight.store.images import read_images
from resight.store.models import network_keys
from resight.store.tables import crops
from resight.store.vectors import insert_vectors, lacks_vector, pack
from resight.sync.follower import Loaded

CHUNK = 64

_SET_HEAD = crops.update().where(crops.c.id == bindparam("crop"))


def unfilled(model: Loaded, streams: list[StreamName]) -> Condition:
    """Crops whose image has yet to pass through one of these streams."""
    lacking = (lacks_vector(model.networks[name]) for name in streams)
    return crops.c.media_type.is_not(None) & or_(false(), *lacking)


def fill(context: Context, model: Loaded, streams: list[StreamName], after: int) -> int | None:
    """Embed the next few crops past the id `after`. Return where to go on from, or None at the end."""
    with context.database.read() as connection:
        ids, go_on = next_matching(connection, unfilled(model, streams), after, CHUNK)
        lacks = [lacks_vector(model.networks[name]) for name in streams]
        rows = connection.execute(select(crops.c.id, *lacks).where(crops.c.id.in_(ids))).all()
        images = read_images(connection, ids)
    if rows:
        cutouts = {
            crop_id: model.embedder.cut_stored(
                images[crop_id], [name for name, lack in zip(streams, flags, strict=True) if lack]
            )
            for crop_id, *flags in rows
        }
        vectors: dict[int, dict[int, bytes]] = {}
        for crop_id, embedded in zip(cutouts, model.embedder.embed(list(cutouts.values())), strict=True):
            for name, vector in embedded.items():
                vectors.setdefault(model.networks[name], {})[crop_id] = pack(vector)
        context.writer.run(partial(_store, vectors=vectors, cutouts=cutouts))
    return go_on


def _store(connection: Connection, vectors: dict[int, dict[int, bytes]], cutouts: dict[int, Cutout]) -> None:
    # A crop may have been erased, or a network dropped, while this was being computed.
    for network in vectors.keys() & network_keys(connection):
        still_wanted = select(crops.c.id).where(crops.c.id.in_(vectors[network]), lacks_vector(network))
        if ids := list(connection.scalars(still_wanted)):
            insert_vectors(connection, [(network, crop_id, vectors[network][crop_id]) for crop_id in ids])
            record_rewrite(connection, ids, network)
    heads = [
        {"crop": crop_id, "head_source": cutout.head_source, "head_quality": cutout.head_quality}
        for crop_id, cutout in cutouts.items()
        if cutout.head_source
    ]
    if heads:
        connection.execute(_SET_HEAD, heads)
