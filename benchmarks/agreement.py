"""How much of a query's top 20 would be the same if every crop in the gallery were scored."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.filler import Site
from benchmarks.queries import embedding_probes, narrow_filter
from benchmarks.report import show
from resight.access.keys import ADMIN
from resight.app import Resight, open_resight
from resight.domain.columns import Crops, Filter
from resight.domain.settings import Settings
from resight.index.exact import widen
from resight.ranking.ranker import Ranker
from resight.schemas.query import Query
from resight.search.probes import combine, read_probes
from resight.search.shortlist import NEIGHBOURS, Source
from resight.store.vectors import vectors_after

PROBES = 20
WAYS = {"joint, re-ranked": {}, "cosine alone": {"metric": "visual", "rerank": False}}


def measure_agreement(folder: Path, device: str, site: Site, seed: int) -> None:
    settings = Settings(data_dir=folder, device=device, database_url=None, index_url=None, model=None)
    with open_resight(settings) as resight:
        view = resight.context.follower.view
        with resight.context.database.read() as connection:
            crops = Crops.concatenate(list(vectors_after(connection, view.model.networks["appearance"])))
        crops = replace(crops, vectors=widen(crops.vectors))
        probes = embedding_probes(site, PROBES, seed)
        for name, options in WAYS.items():
            for filtered in (False, True):
                shares = []
                for probe in probes:
                    where = narrow_filter(site, probe) if filtered else {}
                    query = Query(probes=[probe], model=view.model.embedder.model.id, **options, **where)
                    served = [int(match.crop_id) for match in resight.searching.query(ADMIN, query).matches]
                    if len(best := _exhaustively(resight, crops, query, where)):
                        shares.append(np.isin(best, served).mean())
                label = f"top 20 as by exhaustive scoring, {name}{', 0.1% filter' * filtered}"
                show(label, 100 * np.mean(shares), "%", f"{len(shares)} probes")


def _exhaustively(resight: Resight, crops: Crops, query: Query, where: dict[str, Any]) -> np.ndarray:
    """Rank with the service's own functions, but with every crop in SQL scored against the probe's neighbourhood."""
    view = resight.context.follower.view
    if where:
        on_camera = np.isin(crops.cameras, list(view.keys_of(where["cameras"])))
        crops = crops[on_camera & (crops.seconds >= where["since"]) & (crops.seconds <= where["until"])]
    probes = combine(read_probes(resight.context, ADMIN, view, query, ["appearance"]))
    casts, index = view.norms.casts, view.indexes["appearance"]
    ranker = Ranker(
        replace(view.topology.site, calibrated=False), casts, probes, query.metric, reranking=query.rerank
    )
    source = Source.by_appearance(index, casts.as_queries(ranker.cast_free.vectors), None, crops.ids[:0])
    neighbours = source.find(NEIGHBOURS, Filter(), ranker.windows)[0]
    scored = neighbours.plus(crops)
    ranked = scored.ids[ranker.rank(scored, len(neighbours)).rows]
    return ranked[np.isin(ranked, crops.ids)][: query.top_k]
