"""The gallery's own copy of its model, which lets it outlive an upgrade and reach every replica."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select

from resight.store.changes import take_numbers
from resight.store.tables import models, networks


@dataclass(frozen=True, slots=True)
class StoredModel:
    key: int
    model_id: str
    manifest: str | None
    """`model.json`, or None for external embeddings."""
    networks: Mapping[str, int]
    """For each stream, the key under which its vectors are stored."""


def save_model(
    connection: Connection,
    model_id: str,
    manifest: str | None,
    streams: Mapping[str, tuple[str, bytes | None]],
) -> StoredModel:
    """Store a model from each stream's (signature, graph). An equal signature shares its vectors."""
    keys = {}
    for stream, (signature, graph) in streams.items():
        key = connection.scalar(select(networks.c.key).where(networks.c.signature == signature))
        if key is None:
            key = take_numbers(connection)[0]
            connection.execute(
                networks.insert().values(key=key, stream=stream, signature=signature, graph=graph)
            )
        keys[stream] = key
    key = take_numbers(connection)[0]
    connection.execute(models.insert().values(key=key, model_id=model_id, manifest=manifest, networks=keys))
    return StoredModel(key, model_id, manifest, keys)


def read_model(connection: Connection, key: int) -> StoredModel:
    return StoredModel(*connection.execute(select(models).where(models.c.key == key)).one())


def read_graph(connection: Connection, network_key: int) -> bytes:
    return bytes(
        connection.execute(select(networks.c.graph).where(networks.c.key == network_key)).scalar_one()
    )


def network_signatures(connection: Connection) -> dict[int, str]:
    return {
        key: signature for key, signature in connection.execute(select(networks.c.key, networks.c.signature))
    }


def network_keys(connection: Connection, stream: str | None = None) -> list[int]:
    query = select(networks.c.key)
    return list(connection.scalars(query if stream is None else query.where(networks.c.stream == stream)))


def unused_networks(connection: Connection, model_keys: Iterable[int]) -> list[int]:
    used = {key for model in model_keys for key in read_model(connection, model).networks.values()}
    return [key for key in network_keys(connection) if key not in used]


def delete_network(connection: Connection, key: int, keep_models: Iterable[int]) -> None:
    connection.execute(networks.delete().where(networks.c.key == key))
    connection.execute(models.delete().where(models.c.key.not_in(keep_models)))
