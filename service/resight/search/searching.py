"""Answering one query."""

import uuid
from collections.abc import Mapping
from functools import partial

from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.columns import Filter
from resight.domain.errors import Detail
from resight.ranking.ranker import Ranker
from resight.schemas.fields import invalid, read_range
from resight.schemas.query import Matches, Query
from resight.search.long_term import ByStreams, long_term_ranker, streams_for
from resight.search.matches import columns_of, rows_of
from resight.search.paging import fill_page
from resight.search.probes import Seen, combine, own_crops, read_probes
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
        seen = read_probes(context, caller, view, query, streams_for(view, query))
        reply = self._answer(view, query, seen, where)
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

    def _answer(self, view: View, query: Query, seen: list[Seen], where: Filter) -> Matches:
        probes, own, site, index = (
            combine(seen),
            own_crops(seen),
            view.topology.site,
            view.indexes["appearance"],
        )
        fused, ranker = None, Ranker(site, probes, query.metric, reranking=query.rerank)
        if query.mode == "long_term":
            fused = ByStreams(self._context.database, view, seen, query.fusion)
            ranker = long_term_ranker(site, probes, query)
        if query.min_probability is not None and not ranker.gives_probabilities:
            raise invalid([Detail(None, "min_probability", _NO_PROBABILITIES)])
        shortlister = Shortlister(fused or ByAppearance(index, probes), ranker, where, own)
        page = fill_page(shortlister, query, partial(whole_visits, index, site.scale))

        with self._context.database.read() as connection:
            external_ids = external_ids_of(connection, page.crops.ids.tolist())
            silent = silent_cameras(connection, probes.origins, where)
        names = self._camera_names(view, {*page.crops.cameras.tolist(), *silent})
        # A mistyped name matches nothing, which must not read as the person's absence.
        unheard = {*(query.cameras or ())}.difference(names.values(), query.exclude_cameras)
        columns = columns_of(page, probes, own, names)
        if fused:
            columns["stream_scores"] = fused.stream_scores(page.crops)
        confident = None if "probability" not in columns else max(columns["probability"], default=0) >= 0.5
        if confident is False and not view.topology.is_typical(probes.vectors, index):
            confident = None
            del columns["probability"]
        return Matches(
            query_id=uuid.uuid4().hex,
            metric=ranker.metric,
            reranked=ranker.reranks,
            confident=confident,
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


_NO_PROBABILITIES = (
    "This search has no probabilities. They need mode=appearance, the joint or visual metric, and a gallery in which "
    "enough people have walked between cameras; GET /topology says when it is calibrated. Leave min_probability out."
)
