"""Labelled shortlists to fit the weights to, found by the service's own fit and search."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from benchmarks.sites.embeddings import Embeddings
from benchmarks.sites.recordings import Shots
from benchmarks.sites.scenarios import Scenario
from resight.domain.columns import Crops, Filter
from resight.domain.flaws import Flaws
from resight.index.segmented import SegmentedIndex
from resight.ranking.fit.site import fit_site
from resight.ranking.probes import Origin, Probes
from resight.ranking.ranker import Ranker
from resight.ranking.reranking import Neighbourhood, Scored
from resight.ranking.site import Norms, Site
from resight.ranking.weights import Weights
from resight.search.shortlist import NEIGHBOURS, Source
from resight.search.visits import VisitFinder

_CANDIDATES = 200
_FEWEST_PROBES = 150


@dataclass(frozen=True)
class Example:
    scenario: str
    site: Site
    ranker: Ranker
    crops: Crops
    """With casts removed: the probe's neighbourhood, and then further candidates."""
    neighbours: int
    same: np.ndarray
    elsewhere: np.ndarray
    matches: int
    """How many crops of the person the whole gallery has in other cameras."""

    def scored(self, weights: Weights) -> Scored:
        nearest, further, ranker = self.crops[: self.neighbours], self.crops[self.neighbours :], self.ranker
        neighbourhood = Neighbourhood(
            ranker.cast_free, nearest, ranker.journeys, self.site.scale, weights.graph
        )
        return neighbourhood.score(weights.score, [further])


def as_crops(shots: Shots, embeddings: Embeddings) -> Crops:
    ids, cameras = np.arange(len(shots)), shots.cameras.astype(np.int32)
    return Crops(ids, embeddings.of(shots), cameras, shots.seconds, shots.tracks, embeddings.flaws_of(shots))


def examples_of(scenario: Scenario, embeddings: Embeddings) -> Iterator[Example]:
    """One probe in five comes with no time, and one in ten with no camera either."""
    gallery, asking = scenario.recording.gallery, scenario.recording.probes
    asking = asking[
        np.random.default_rng(0).permutation(len(asking))[: max(_FEWEST_PROBES, len(asking) // 5)]
    ]
    crops, asked = as_crops(gallery, embeddings), as_crops(asking, embeddings)
    site = fit_site([crops])
    casts = Norms.measure(site, crops[np.unique(site.sample_ids)]).casts
    with closing(SegmentedIndex(crops.vectors.shape[1])) as index:
        index.add(crops)
        for row, (person, camera) in enumerate(zip(asking.people, asking.cameras.tolist(), strict=True)):
            origin = {4: Origin(camera), 9: Origin()}.get(row % 10, Origin(camera, asked.seconds[row]))
            probes = Probes(asked.vectors[row : row + 1], (origin,), Flaws(int(asked.flaws[row])))
            ranker = Ranker(site, casts, probes)
            queries = casts.as_queries(ranker.cast_free.vectors)
            source = Source.by_appearance(index, queries, VisitFinder(index, casts), crops.ids[:0])
            nearest, more = (
                source.find(size, Filter(), ranker.windows)[0] for size in (NEIGHBOURS, _CANDIDATES)
            )
            found = ranker.without_casts(nearest.plus(more))
            yield Example(
                scenario.name,
                site,
                ranker,
                found,
                len(nearest),
                gallery.people[found.ids] == person,
                found.cameras != camera,
                int(((gallery.people == person) & (gallery.cameras != camera)).sum()),
            )
