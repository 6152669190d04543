"""One fit: the gallery, labels, declared travel times and reviewed cases, made into a Site."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Crops, Ids, Seconds
from resight.ranking.casts import Casts
from resight.ranking.fit.casts import fit_casts, sample_visits
from resight.ranking.fit.evidence import Evidence, Source
from resight.ranking.fit.neighbours import Neighbours
from resight.ranking.fit.published import fit_published
from resight.ranking.fit.scale import measure_plain_scale, measure_scale
from resight.ranking.fit.self_supervision import learn
from resight.ranking.fit.travel_times import fit_travel_times
from resight.ranking.scale import Scale
from resight.ranking.site import Site
from resight.ranking.travel_times import TravelTimes

_FEWEST_VERDICTS = 20


@dataclass(frozen=True, slots=True)
class Sightings:
    people: Ids
    cameras: CameraKeys
    seconds: Seconds


@dataclass(frozen=True, slots=True)
class Declared:
    origin: int
    destination: int
    shortest: float
    longest: float


@dataclass(frozen=True, slots=True)
class Reviewed:
    """One crop for each sighting that was reviewed in a case. A case is about one person."""

    crops: Crops
    cases: Ids
    confirmed: NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Knowledge:
    """What people have told the service."""

    labels: Sightings | None = None
    declared: Sequence[Declared] = ()
    reviewed: Reviewed | None = None
    moved: Mapping[int, float] = field(default_factory=dict)
    """When each moved camera took up its present view."""

    def still_holds(self, cameras: CameraKeys, seconds: Seconds) -> NDArray[np.bool_]:
        holds = np.ones(len(cameras), np.bool_)
        for camera, moved in self.moved.items():
            holds &= (cameras != camera) | (seconds >= moved)
        return holds


def fit_site(stretches: Iterable[Crops], knowledge: Knowledge | None = None) -> Site:
    """Fit to stretches of unbroken footage from all cameras.

    The stretches are read one at a time, and the first sets the scales. The result is deterministic.
    """
    knowledge = knowledge or Knowledge()
    casts, plain_scale, neighbours, visit_ids = Casts(), Scale(), list[Neighbours](), list[Ids]()
    for crops in stretches:
        if knowledge.moved:
            crops = crops[knowledge.still_holds(crops.cameras, crops.seconds)]
        if len(crops):
            if not neighbours:
                casts, plain_scale = fit_casts(crops), measure_plain_scale(crops)
            neighbours.append(Neighbours.find(crops, casts))
            visit_ids.append(crops.ids[neighbours[-1].visits.rows])
        del crops  # Before the next is loaded.
    scale = measure_scale(neighbours[0]) if neighbours else Scale()
    taught = learn(neighbours, scale)

    evidence = list(taught.evidence)
    evidence += [
        Evidence.of_declaration(d.origin, d.destination, d.shortest, d.longest) for d in knowledge.declared
    ]
    published = None
    if labels := _current(knowledge.labels, knowledge):
        evidence.append(Evidence.of_sightings(Source.LABELS, labels.people, labels.cameras, labels.seconds))
        published = fit_published(labels.people, labels.cameras, labels.seconds)
    if confirmed := _current(_confirmed(knowledge.reviewed), knowledge):
        evidence.append(
            Evidence.of_sightings(Source.CASES, confirmed.people, confirmed.cameras, confirmed.seconds)
        )
    travel = fit_travel_times(evidence, knowledge.moved) if evidence else None

    # Where few people cross cameras most best matches are strangers, and known matches set the bar instead.
    even = _even_cosine(knowledge.reviewed, travel, casts, scale.step)
    site = Site(
        replace(scale, nearest=max(scale.nearest, taught.match_cosine, even or 0)),
        plain_scale,
        travel,
        published,
        calibrated=bool(taught.evidence) or even is not None,
        transits=taught.transits,
        moved=dict(knowledge.moved),
    )
    if not neighbours:
        return site
    cameras = np.concatenate([stretch.visits.cameras for stretch in neighbours])
    return replace(site, sample_ids=np.concatenate(visit_ids)[sample_visits(cameras)])


def _current(sightings: Sightings | None, knowledge: Knowledge) -> Sightings | None:
    if sightings is None or not (holds := knowledge.still_holds(sightings.cameras, sightings.seconds)).any():
        return None
    return Sightings(sightings.people[holds], sightings.cameras[holds], sightings.seconds[holds])


def _confirmed(reviewed: Reviewed | None) -> Sightings | None:
    if reviewed is None:
        return None
    crops = reviewed.crops[reviewed.confirmed]
    return Sightings(reviewed.cases[reviewed.confirmed], crops.cameras, crops.seconds)


def _even_cosine(
    reviewed: Reviewed | None, travel: TravelTimes | None, casts: Casts, step: float
) -> float | None:
    """Return the cosine at which reviewers confirm as often as they reject, if they have done enough of both.

    One confirmed sighting of each case is paired with the rest.
    """
    if reviewed is None or not reviewed.confirmed.any():
        return None
    crops, parts = reviewed.crops, []
    vectors = casts.remove(crops.vectors, crops.cameras, crops.seconds)
    for case in np.unique(reviewed.cases[reviewed.confirmed]):
        rows = np.flatnonzero(reviewed.cases == case)
        anchor = rows[reviewed.confirmed[rows].argmax()]
        rows = rows[rows != anchor]
        times = travel.between(crops[anchor : anchor + 1], crops[rows])[0] if travel else 0
        parts.append((vectors[rows] @ vectors[anchor] / step + times, reviewed.confirmed[rows]))
    log_odds, same = map(np.concatenate, zip(*parts, strict=True))
    if min(same.sum(), (~same).sum()) < _FEWEST_VERDICTS:
        return None
    evens = np.linspace(0, 1, 101)
    losses = np.logaddexp(0, np.where(same, -1, 1) * (log_odds - evens[:, None] / step)).sum(axis=1)
    return float(evens[losses.argmin()])
