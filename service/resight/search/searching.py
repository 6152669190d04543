"""Answering one query."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from resight.access.context import Context
from resight.domain.callers import Caller
from resight.domain.columns import Crops, Filter, Ids
from resight.domain.errors import Detail
from resight.domain.times import from_micros
from resight.ranking.probes import Probes
from resight.ranking.ranker import Ranker
from resight.schemas.fields import invalid, read_range
from resight.schemas.query import Matches, Query
from resight.search.long_term import ByStreams, long_term_ranker, streams_for
from resight.search.paging import Page, fill_page
from resight.search.probes import combine, own_crops, read_probes
from resight.search.shortlist import ByAppearance, Shortlister
from resight.search.silence import silent_cameras
from resight.search.whole_visits import whole_visits
from resight.store.crops import external_ids_of
from resight.sync.follower import View


class Searching:
    def __init__(self, context: Context) -> None:
        self._context = context

    def query(self, caller: Caller, query: Query) -> Matches:
        context = self._context
        context.require_case(query.case)
        view = context.follower.catch_up()
        where = self._filter(caller, view, query)
        streams = streams_for(view, query)
        seen = read_probes(context, caller, view, query, streams)
        probes, own, site = combine(seen), own_crops(seen), view.topology.site
        index = view.indexes["appearance"]
        fused = ByStreams(context.database, view.indexes, seen, query.fusion) if len(streams) > 1 else None
        comparison = fused or ByAppearance(index, probes)
        ranker = (
            long_term_ranker(site, probes, query)
            if fused
            else Ranker(site, probes, query.metric, reranking=query.rerank)
        )
        if query.min_probability is not None and not ranker.gives_probabilities:
            raise invalid([Detail(None, "min_probability", _NO_PROBABILITIES)])

        page = fill_page(
            Shortlister(comparison, ranker, where, own), query, partial(whole_visits, index, site.scale)
        )
        ranking = page.shortlist.ranking
        shown = page.shortlist.crops[ranking.rows[page.places]]
        with context.database.read() as connection:
            external_ids = external_ids_of(connection, shown.ids.tolist())
            silent = silent_cameras(connection, probes.origins, where)
        names = view.camera_names
        if not names.keys() >= {*shown.cameras.tolist(), *silent}:
            # Indexes are shared with later views, so they can hold a camera that this one has not met.
            names = context.follower.catch_up().camera_names
        probabilities = ranking.probabilities
        reply = Matches.model_validate(
            {
                "query_id": uuid.uuid4().hex,
                "metric": ranker.metric,
                "reranked": ranker.reranks,
                "confident": None
                if probabilities is None
                else bool((probabilities[page.places] >= 0.5).any()),
                "model": view.model.embedder.model.id,
                "topology_version": view.topology.version,
                "silent_cameras": sorted(names[key] for key in silent),
                "matches": _matches(page, shown, probes, own, names, external_ids, fused),
            }
        )
        context.audit.record(
            caller,
            "search",
            query.case,
            **reply.model_dump(include={"query_id", "metric", "model", "topology_version"}),
            probes=[one.record for one in seen],
            options=query.model_dump(mode="json", exclude={"probes", "model", "case"}, exclude_defaults=True),
            crop_ids=[match.crop_id for match in reply.matches],
        )
        return reply

    def _filter(self, caller: Caller, view: View, query: Query) -> Filter:
        cameras = caller.narrow(query.cameras)
        since, until = read_range(query.since, query.until, self._context.settings.timezone)
        return Filter(
            None if cameras is None else view.keys_of(cameras),
            view.keys_of(query.exclude_cameras),
            None if since is None else since / 1e6,
            None if until is None else until / 1e6,
        )


_NO_PROBABILITIES = (
    "This search has no probabilities. They need mode=appearance, the joint or visual metric, and a gallery in which "
    "enough people have walked between cameras; GET /topology says when it is calibrated. Leave min_probability out."
)


def _matches(
    page: Page,
    shown: Crops,
    probes: Probes,
    own: Ids,
    names: Mapping[int, str],
    external_ids: Mapping[int, str | None],
    fused: ByStreams | None,
) -> list[dict[str, Any]]:
    """A crop that was erased during the search has no entry in `external_ids`, and is left out."""
    ranking, nothing = page.shortlist.ranking, [None] * len(shown)
    cosines = np.clip((shown.vectors @ probes.vectors.T).max(axis=1), -1, 1)
    columns: dict[str, list[Any]] = {
        "camera_id": [names[key] for key in shown.cameras.tolist()],
        "timestamp": _times(shown),
        "visual_score": cosines.tolist(),
        "stream_scores": fused.stream_scores(shown) if fused else nothing,
        "score": ranking.scores[page.places].tolist(),
        "time_score": nothing if ranking.time_scores is None else ranking.time_scores[page.places].tolist(),
        "probability": nothing
        if ranking.probabilities is None
        else ranking.probabilities[page.places].tolist(),
        "visit": nothing if page.visits is None else [_visit(visit, own) for visit in page.visits],
    }
    rows = [row for row in zip(shown.ids.tolist(), *columns.values(), strict=True) if row[0] in external_ids]
    return [
        dict(
            zip(columns, values, strict=True),
            rank=rank,
            crop_id=str(crop_id),
            external_id=external_ids[crop_id],
        )
        for rank, (crop_id, *values) in enumerate(rows, 1)
    ]


def _visit(crops: Crops, own: Ids) -> dict[str, Any]:
    first, last = _times(crops[np.array([0, -1])])
    left_out = set(own.tolist())
    return {
        "first_seen": first,
        "last_seen": last,
        "crop_ids": [str(i) for i in crops.ids.tolist() if i not in left_out],
    }


def _times(crops: Crops) -> list[datetime]:
    return [from_micros(micros) for micros in np.rint(crops.seconds * 1e6).astype(np.int64).tolist()]
