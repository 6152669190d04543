"""A Milvus server's collections. They hold only what a search needs, and answer with ids."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import numpy as np
from grpc import RpcError
from pymilvus import DataType, MilvusClient, MilvusException

from resight.domain.columns import Crops, Filter, Ids, Vectors, Window
from resight.domain.errors import SetupError, Unavailable
from resight.index.exact import widen

TIMEOUT_SECONDS = 10
WRITE_TIMEOUT_SECONDS = 120
MOST_RESULTS = 16_384
NUMBERS_A_WRITE = 1 << 20
DAY_SECONDS = 86_400
PARTITIONS = 64
"""Days are hashed over these, so a search of a few days opens only a few."""
_MARK = "resight.sequence"


class Milvus:
    """Safe to share between threads. Whatever goes wrong with the server is raised as Unavailable."""

    def __init__(self, url: str) -> None:
        """`url` is http(s)://[USER:PASSWORD@ or TOKEN@]HOST:PORT[/DATABASE]."""
        parts = urlsplit(url)
        token, _, address = parts.netloc.rpartition("@")
        if parts.scheme not in ("http", "https") or not address:
            raise SetupError("RESIGHT_INDEX_URL must be http(s)://[USER:PASSWORD@]HOST:PORT[/DATABASE].")
        try:
            self._client = MilvusClient(
                f"{parts.scheme}://{address}",
                token=unquote(token),
                db_name=parts.path.strip("/"),
                timeout=TIMEOUT_SECONDS,
            )
        except MilvusException as error:
            raise SetupError(f"Milvus at {address} cannot be reached: {error.message}") from None

    def collections(self) -> list[str]:
        with self._call() as client:
            return list(client.list_collections(timeout=TIMEOUT_SECONDS))

    def create(self, collection: str, dimension: int) -> None:
        with self._call() as client:
            schema = client.create_schema()
            schema.add_field("id", DataType.INT64, is_primary=True)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
            schema.add_field("camera", DataType.INT32)
            schema.add_field("seconds", DataType.DOUBLE)
            schema.add_field("day", DataType.INT64, is_partition_key=True)
            index = client.prepare_index_params()
            index.add_index("vector", index_type="AUTOINDEX", metric_type="IP")
            client.create_collection(
                collection,
                schema=schema,
                index_params=index,
                num_partitions=PARTITIONS,
                consistency_level="Strong",  # Replicas let go of a crop as soon as the cursor passes it.
                timeout=WRITE_TIMEOUT_SECONDS,
            )

    def drop(self, collection: str) -> None:
        with self._call() as client:
            client.drop_collection(collection, timeout=WRITE_TIMEOUT_SECONDS)

    def count(self, collection: str) -> int:
        with self._call() as client:
            return int(client.get_collection_stats(collection, timeout=TIMEOUT_SECONDS)["row_count"])

    def read_mark(self, collection: str) -> int:
        """Return the number last left on the collection, or 0."""
        with self._call() as client:
            described = client.describe_collection(collection, timeout=TIMEOUT_SECONDS)
            return int(described["properties"].get(_MARK, 0))

    def write_mark(self, collection: str, number: int) -> None:
        with self._call() as client:
            client.alter_collection_properties(collection, {_MARK: str(number)}, timeout=TIMEOUT_SECONDS)

    def upsert(self, collection: str, crops: Crops) -> None:
        step = NUMBERS_A_WRITE // crops.vectors.shape[1]
        for start in range(0, len(crops), step):
            part = crops[start : start + step]
            columns = part.ids.tolist(), widen(part.vectors), part.cameras.tolist(), part.seconds.tolist()
            rows = [
                {"id": crop, "vector": vector, "camera": camera, "seconds": seconds, "day": _day(seconds)}
                for crop, vector, camera, seconds in zip(*columns, strict=True)
            ]
            with self._call() as client:
                client.upsert(collection, rows, timeout=WRITE_TIMEOUT_SECONDS)

    def delete(self, collection: str, ids: Ids) -> None:
        for start in range(0, len(ids), MOST_RESULTS):
            with self._call() as client:
                some = ids[start : start + MOST_RESULTS].tolist()
                client.delete(collection, ids=some, timeout=WRITE_TIMEOUT_SECONDS)

    def search(self, collection: str, queries: Vectors, limit: int, where: Filter) -> list[Ids]:
        """Return each query's nearest ids. Times are compared to the millisecond, erring towards a match."""
        with self._call() as client:
            found = client.search(
                collection,
                queries,
                limit=limit,
                filter=_expression(where),
                output_fields=["id"],
                consistency_level="Strong",
                timeout=TIMEOUT_SECONDS,
            )
            return [np.array(hits.ids, np.int64) for hits in found]

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _call(self) -> Iterator[MilvusClient]:
        try:
            yield self._client
        except (MilvusException, RpcError) as error:
            reason = getattr(error, "message", "it did not answer")
            raise Unavailable(f"The Milvus index is unavailable ({reason}). Retry shortly.") from error


def _day(seconds: float) -> int:
    return int(seconds // DAY_SECONDS)


def _expression(where: Filter) -> str:
    """Only numbers go into it."""
    since = -math.inf if where.since is None else where.since
    until = math.inf if where.until is None else where.until
    conditions = _between(since, until)
    if where.cameras is not None:
        conditions.append(f"camera in {sorted(map(int, where.cameras))}")
    if where.exclude_cameras:
        conditions.append(f"camera not in {sorted(map(int, where.exclude_cameras))}")
    # Collections hold no tracks, so whoever else passed during a skipped stay is skipped too.
    conditions += [f"not {_inside(stay)}" for stay in where.skipped]
    if where.windows is not None:
        conditions.append("(" + (" or ".join(map(_inside, where.windows)) or "id < 0") + ")")
        since = max(since, min((window.since for window in where.windows), default=since))
        until = min(until, max((window.until for window in where.windows), default=until))
    if 0 <= until - since < PARTITIONS * DAY_SECONDS:
        # Milvus skips partitions only for a list of keys, not for a range.
        conditions.append(f"day in {list(range(_day(since), _day(until) + 1))}")
    return " and ".join(conditions)


def _inside(window: Window) -> str:
    return "(" + " and ".join([f"camera == {window.camera:d}", *_between(window.since, window.until)]) + ")"


def _between(since: float, until: float) -> list[str]:
    limits = ((">=", since - 0.001), ("<=", until + 0.001))
    return [f"seconds {sign} {seconds:.3f}" for sign, seconds in limits if math.isfinite(seconds)]
