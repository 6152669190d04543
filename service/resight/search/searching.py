"""Answering one query."""

import hashlib
import uuid

import numpy as np

from resight.access.context import Context, visible_crops
from resight.domain.callers import Caller
from resight.domain.columns import Filter, Vectors
from resight.domain.errors import Detail, InvalidInput
from resight.domain.times import from_micros
from resight.schemas.fields import invalid, read_embedding, read_range
from resight.schemas.query import Match, Matches, Probe, Query
from resight.store.crops import read_crops
from resight.sync.follower import View


class Searching:
    def __init__(self, context: Context) -> None:
        self._context = context

    def query(self, caller: Caller, query: Query) -> Matches:
        self._context.require_case(query.case)
        cameras = caller.narrow(query.cameras)
        since, until = read_range(query.since, query.until, self._context.settings.timezone)
        view = self._context.follower.catch_up()
        vectors = np.stack(
            [self._vector(caller, view, query, i, probe) for i, probe in enumerate(query.probes)]
        )
        where = Filter(
            None if cameras is None else view.keys_of(cameras),
            view.keys_of(query.exclude_cameras),
            None if since is None else since / 1e6,
            None if until is None else until / 1e6,
        )
        own = [int(probe.crop_id) for probe in query.probes if probe.crop_id]
        shortlist = view.indexes["appearance"].search(vectors, limit=query.top_k + len(own), where=where)
        shortlist = shortlist[~np.isin(shortlist.ids, own)]
        scores = shortlist.vectors @ vectors.mean(0)
        order = np.lexsort((shortlist.ids, -scores))[: query.top_k]
        with self._context.database.read() as connection:
            rows = read_crops(connection, shortlist.ids[order].tolist())
        found = [
            (rows[i], float(score))
            for i, score in zip(shortlist.ids[order], scores[order], strict=True)
            if i in rows
        ]
        matches = [
            Match(
                rank=rank,
                crop_id=str(row.id),
                external_id=row.external_id,
                camera_id=row.camera_id,
                timestamp=from_micros(row.time_us),
                score=score,
                visual_score=score,
            )
            for rank, (row, score) in enumerate(found, 1)
        ]
        query_id = uuid.uuid4().hex
        self._context.audit.record(
            caller,
            "search",
            query.case,
            query_id=query_id,
            probes=[
                hashlib.sha256(p.image or v.tobytes()).hexdigest()
                for p, v in zip(query.probes, vectors, strict=True)
            ],
            model=view.model.embedder.model.id,
            topology_version=view.state.topology_version,
            crop_ids=[match.crop_id for match in matches],
        )
        return Matches(query_id=query_id, metric=query.metric, matches=matches)

    def _vector(self, caller: Caller, view: View, query: Query, index: int, probe: Probe) -> Vectors:
        embedder = view.model.embedder
        if probe.crop_id:
            with self._context.database.read() as connection:
                visible_crops(connection, caller, [int(probe.crop_id)])
            return np.asarray(
                view.indexes["appearance"].get(np.array([int(probe.crop_id)])).vectors[0], np.float32
            )
        try:
            if probe.embedding:
                embedder.require_model(query.model)
                return read_embedding(probe.embedding, embedder.model.dimension)
            embedder.require_network()
            return embedder.embed([embedder.cut(probe.image or b"", ["appearance"])], urgent=True)[0][
                "appearance"
            ]
        except InvalidInput as error:
            raise invalid([Detail(index, "embedding" if probe.embedding else "image", str(error))]) from error
