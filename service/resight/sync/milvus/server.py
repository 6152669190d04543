"""A Milvus server's collections. They hold only what a search needs, and answer with ids."""

import math
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
from grpc import RpcError
from pymilvus import DataType, MilvusClient, MilvusException
from pymilvus.client.types import LoadState

from resight.domain.addresses import may_use_proxy
from resight.domain.columns import Crops, Filter, Ids, Vectors, Window
from resight.domain.errors import SetupError, Unavailable
from resight.index.exact import widen

TIMEOUT_SECONDS = 10
WRITE_TIMEOUT_SECONDS = 120
# The smallest hosted plans refuse a search that asks for more.
RESULTS_A_CALL = 1024
QUERIES_A_CALL = 10
NUMBERS_A_WRITE = 1 << 20
IDS_A_CALL = 16_384
DAY_SECONDS = 86_400
PARTITIONS = 64
"""Days are hashed over these, so a search of a few days opens only a few."""
_MARK = "resight.sequence"


class Milvus:
    """Safe to share between threads. Whatever goes wrong with the server is raised as Unavailable."""

    def __init__(self, url: str) -> None:
        """`url` is http(s)://[USER:PASSWORD@ or TOKEN@]HOST:PORT[/DATABASE][?ca=FILE]."""
        parts = urlsplit(url)
        token, _, address = parts.netloc.rpartition("@")
        options = dict(parse_qsl(parts.query))
        authority = options.pop("ca", "") if parts.scheme == "https" else ""
        if parts.scheme not in ("http", "https") or not address or options:
            raise SetupError(
                "RESIGHT_INDEX_URL must be http(s)://[USER:PASSWORD@]HOST:PORT[/DATABASE]. "
                "With https it may end in ?ca=FILE, the certificate of a private authority."
            )
        if authority:
            try:
                ssl.create_default_context(cafile=authority)  # gRPC would say only that it cannot connect.
            except OSError as error:
                raise SetupError(f"{authority} cannot be read as a PEM certificate: {error}") from error
        try:
            self._client = MilvusClient(
                f"{parts.scheme}://{address}",
                token=unquote(token),
                db_name=parts.path.strip("/"),
                timeout=TIMEOUT_SECONDS,
                server_pem_path=authority,
                grpc_options={"grpc.enable_http_proxy": int(may_use_proxy(url))},
            )
        except MilvusException as error:
            raise SetupError(f"Milvus at {address} cannot be reached: {error.message}") from None

    def collections(self) -> list[str]:
        with self._call() as client:
            return list(client.list_collections(timeout=TIMEOUT_SECONDS))

    def create(self, collection: str, dimension: int) -> None:
        """It cannot be used until it is loaded."""
        with self._call() as client:
            schema = client.create_schema()
            schema.add_field("id", DataType.INT64, is_primary=True)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
            schema.add_field("camera", DataType.INT32)
            schema.add_field("seconds", DataType.DOUBLE)
            schema.add_field("day", DataType.INT64, is_partition_key=True)
            client.create_collection(
                collection,
                schema=schema,
                num_partitions=PARTITIONS,
                consistency_level="Strong",  # Replicas let go of a crop as soon as the cursor passes it.
                timeout=WRITE_TIMEOUT_SECONDS,
            )

    def load(self, collection: str) -> None:
        """Index and load the collection, unless that is done. It may have been released at any time."""
        with self._call() as client:
            if not client.list_indexes(collection, timeout=TIMEOUT_SECONDS):
                index = client.prepare_index_params()
                index.add_index("vector", index_type="AUTOINDEX", metric_type="IP")
                client.create_index(collection, index, timeout=WRITE_TIMEOUT_SECONDS)
            if client.get_load_state(collection, timeout=TIMEOUT_SECONDS)["state"] != LoadState.Loaded:
                client.load_collection(collection, timeout=WRITE_TIMEOUT_SECONDS)

    def drop(self, collection: str) -> None:
        with self._call() as client:
            client.drop_collection(collection, timeout=WRITE_TIMEOUT_SECONDS)

    def read_mark(self, collection: str) -> int:
        """Return the number last left on the collection, or 0."""
        with self._call() as client:
            described = client.describe_collection(collection, timeout=TIMEOUT_SECONDS)
            return int(described["properties"].get(_MARK, 0))

    def write_mark(self, collection: str, number: int) -> None:
        with self._call() as client:
            client.alter_collection_properties(collection, {_MARK: str(number)}, timeout=TIMEOUT_SECONDS)

    def put(self, collection: str, crops: Crops) -> None:
        """Leave one copy of each crop in the collection, whatever an interrupted call left there."""
        step = min(NUMBERS_A_WRITE // crops.vectors.shape[1], IDS_A_CALL)
        for start in range(0, len(crops), step):
            part = crops[start : start + step]
            columns = part.ids.tolist(), widen(part.vectors), part.cameras.tolist(), part.seconds.tolist()
            rows = [
                {"id": crop, "vector": vector, "camera": camera, "seconds": seconds, "day": _day(seconds)}
                for crop, vector, camera, seconds in zip(*columns, strict=True)
            ]
            # Each upserted row costs Milvus a deletion, but an insert that is repeated leaves two copies.
            with self._call() as client:
                if not self._copies(collection, part.ids):
                    client.insert(collection, rows, timeout=WRITE_TIMEOUT_SECONDS)
                    if self._copies(collection, part.ids) == len(part):  # pymilvus may have sent it twice.
                        continue
                client.upsert(collection, rows, timeout=WRITE_TIMEOUT_SECONDS)

    def delete(self, collection: str, ids: Ids) -> None:
        for start in range(0, len(ids), IDS_A_CALL):
            with self._call() as client:
                some = ids[start : start + IDS_A_CALL].tolist()
                client.delete(collection, ids=some, timeout=WRITE_TIMEOUT_SECONDS)

    def search(self, collection: str, queries: Vectors, limit: int, where: Filter) -> list[Ids]:
        """Return each query's nearest ids. Times are compared to the millisecond, erring towards a match."""
        conditions, first = _conditions(where), min(limit, RESULTS_A_CALL)
        found: list[list[int]] = []
        for start in range(0, len(queries), QUERIES_A_CALL):
            found += self._search(collection, queries[start : start + QUERIES_A_CALL], first, conditions)
        for query, ids in zip(queries, found, strict=True):
            # An offset counts towards the limit on results, so later pages leave out the earlier ones by id.
            for asked in range(first, limit, RESULTS_A_CALL):
                if len(ids) < asked:
                    break
                page = min(limit - asked, RESULTS_A_CALL)
                ids += self._search(collection, query[None], page, [*conditions, f"id not in {ids}"])[0]
        return [np.array(ids, np.int64) for ids in found]

    def close(self) -> None:
        self._client.close()

    def _search(
        self, collection: str, queries: Vectors, limit: int, conditions: Sequence[str]
    ) -> list[list[int]]:
        with self._call() as client:
            found = client.search(
                collection,
                queries,
                limit=limit,
                filter=" and ".join(conditions),
                output_fields=["id"],
                consistency_level="Strong",
                timeout=TIMEOUT_SECONDS,
            )
            return [list(map(int, hits.ids)) for hits in found]

    def _copies(self, collection: str, ids: Ids) -> int:
        with self._call() as client:
            [row] = client.query(
                collection,
                f"id in {ids.tolist()}",
                ["count(*)"],
                consistency_level="Strong",
                timeout=WRITE_TIMEOUT_SECONDS,
            )
            return int(row["count(*)"])

    @contextmanager
    def _call(self) -> Iterator[MilvusClient]:
        try:
            yield self._client
        except (MilvusException, RpcError) as error:
            reason = getattr(error, "message", "it did not answer")
            raise Unavailable(f"The Milvus index is unavailable ({reason}). Retry shortly.") from error


def _day(seconds: float) -> int:
    return int(seconds // DAY_SECONDS)


def _conditions(where: Filter) -> list[str]:
    """Only numbers go into them."""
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
    return conditions


def _inside(window: Window) -> str:
    return "(" + " and ".join([f"camera == {window.camera:d}", *_between(window.since, window.until)]) + ")"


def _between(since: float, until: float) -> list[str]:
    limits = ((">=", since - 0.001), ("<=", until + 0.001))
    return [f"seconds {sign} {seconds:.3f}" for sign, seconds in limits if math.isfinite(seconds)]
