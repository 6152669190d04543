"""Answering one query."""

import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np

from resight.access.crops import visible_crops
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.columns import Filter
from resight.domain.errors import Detail, NotFound
from resight.ranking.probabilities import LIKELY
from resight.ranking.ranker import Ranker
from resight.ranking.site import Norms
from resight.ranking.weights import WEIGHTS
from resight.schemas.fields import invalid, read_range
from resight.schemas.query import Matches, Query, Visit
from resight.search.long_term import ByStreams, streams_for
from resight.search.matches import columns_of, rows_of, visit_fields
from resight.search.paging import Page, fill_page
from resight.search.probes import Seen, combine, own_crops, read_probes
from resight.search.shortlist import Shortlister, Source
from resight.search.silence import silent_cameras
from resight.search.visits import VisitFinder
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
        seen = read_probes(context, caller, view, query, streams_for(view, query))
        reply = self._answer(caller, view, query, seen, where)
        context.audit.record(
            caller,
            "search",
            query.case,
            **reply.model_dump(include={"query_id", "metric", "model", "topology_version"}),
            probes=[one.record for one in seen],
            options=query.model_dump(mode="json", exclude={"probes", "model", "case"}, exclude_defaults=True),
            crop_ids=[
                crop
                for match in reply.matches
                for crop in (match.visit.crop_ids if match.visit else [match.crop_id])
            ],
        )
        return reply

    def visit(self, caller: Caller, crop_id: int, case: str | None) -> Visit:
        """Return a crop's visit with every one of its crops, however many."""
        context = self._context
        context.require_case(case)
        view = context.follower.catch_up()
        with context.database.read() as connection:
            visible_crops(connection, caller, [crop_id])
        index = view.indexes["appearance"]
        if not len(seed := index.get(np.array([crop_id]))):
            raise NotFound(f"There is no crop {crop_id}.")
        [visit] = VisitFinder(index, view.norms.casts).find(seed)
        ids = visit.long.all_ids(visit.crops.plus(seed).ids) if visit.long else visit.crops.ids
        whole = Visit(**visit_fields(visit.crops, ids, ids[:0], complete=True))
        context.audit.record(caller, "browse", case, crop_ids=whole.crop_ids)
        return whole

    def _answer(self, caller: Caller, view: View, query: Query, seen: list[Seen], where: Filter) -> Matches:
        probes, own, norms = combine(seen), own_crops(seen), view.norms
        fused = (
            ByStreams(self._context.database, view, seen, query.fusion) if query.mode == "long_term" else None
        )
        ranker = Ranker(
            view.topology.site,
            norms.casts,
            probes,
            query.metric,
            reranking=query.rerank,
            fused=fused.similarities if fused else None,
        )
        if query.min_probability is not None and not ranker.gives_probabilities:
            raise invalid([Detail(None, "min_probability", _NO_PROBABILITIES)])
        index = view.indexes["appearance"]
        visits = VisitFinder(index, norms.casts)
        source = cast_free = Source.by_appearance(
            index, norms.casts.as_queries(ranker.cast_free.vectors), visits, own
        )
        uncrowding = None if ranker.is_plain and query.group_by == "crop" else visits
        if fused:
            source = Source(fused.nearest, probes.vectors, uncrowding, own)
        elif ranker.is_plain:
            source = Source.by_appearance(index, probes.vectors, uncrowding, own)
        scope = Filter(None if caller.cameras is None else view.keys_of(caller.cameras))
        shortlister = Shortlister(ranker, source, cast_free if ranker.uses_neighbours else None, where, scope)
        page = fill_page(shortlister, query, visits)

        with self._context.database.read() as connection:
            external_ids = external_ids_of(connection, page.crops.ids.tolist())
            silent = silent_cameras(connection, probes.timed, where)
        names = self._camera_names(view, {*page.crops.cameras.tolist(), *silent})
        # A mistyped name matches nothing, which must not read as the person's absence.
        unheard = {*(query.cameras or ())}.difference(names.values(), query.exclude_cameras)
        columns = columns_of(page, probes, own, names)
        if fused:
            columns["stream_scores"] = fused.stream_scores(page.crops)
        return Matches(
            query_id=uuid.uuid4().hex,
            metric=ranker.metric,
            reranked=ranker.reranks,
            confident=_confident(page, columns, ranker, norms),
            model=view.model.embedder.model.id,
            topology_version=view.topology.version,
            silent_cameras=sorted(unheard.union(names[key] for key in silent)),
            matches=rows_of(page.crops.ids, columns, external_ids),
        )

    def _camera_names(self, view: View, keys: set[int]) -> Mapping[int, str]:
        """Indexes are shared with later views, so they can hold a camera that this one has not met."""
        return (view if view.camera_names.keys() >= keys else self._context.follower.catch_up()).camera_names

    def _filter(self, caller: Caller, view: View, query: Query) -> Filter:
        cameras = caller.narrow(query.cameras)
        since, until = read_range(query.since, query.until, self._context.settings.timezone)
        return Filter(
            None if cameras is None else view.keys_of(cameras),
            view.keys_of(query.exclude_cameras),
            None if since is None else since / 1e6,
            None if until is None else until / 1e6,
        )


def _confident(page: Page, columns: Mapping[str, list[Any]], ranker: Ranker, norms: Norms) -> bool | None:
    """True needs a likely match on the page. False speaks for all that passes the filter, shown or not."""
    if (chances := page.shortlist.ranking.chances) is None:
        return None
    confident = chances[page.shortlist.allowed].confident(WEIGHTS, ranker.probes.flaws)
    if confident:
        return max(columns["probability"], default=0) >= LIKELY or None
    return confident if not norms.typicality or norms.typicality.covers(ranker.probes.vectors) else None


_NO_PROBABILITIES = (
    "This search has no probabilities. They need mode=appearance, the joint or visual metric, and a gallery in which "
    "enough people have walked between cameras; GET /topology says when it is calibrated. Leave min_probability out."
)
