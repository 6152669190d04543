"""One fit: the gallery, labels, declared travel times and reviewed cases, made into a Site."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import CameraKeys, Crops, Ids, Seconds
from resight.ranking.arrays import Floats, evenly
from resight.ranking.fit.calibration import Verdicts, calibrate_by_verdicts, fit_calibration
from resight.ranking.fit.evidence import Evidence, Source
from resight.ranking.fit.neighbours import Neighbours
from resight.ranking.fit.published import fit_published
from resight.ranking.fit.scale import measure_scale
from resight.ranking.fit.self_supervision import learn
from resight.ranking.fit.travel_times import fit_travel_times
from resight.ranking.scale import Scale
from resight.ranking.site import Site
from resight.ranking.travel_times import TravelTimes
from resight.ranking.typicality import REFERENCE_CROPS

_FEWEST_TRANSITS_TO_CALIBRATE = 15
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


def fit_site(stretches: Iterable[Crops], knowledge: Knowledge | None = None, gallery_size: int = 0) -> Site:
    """Fit to stretches of unbroken footage from all cameras, which sample a gallery of `gallery_size` crops.

    The stretches are read one at a time, and the first sets the scale. The result is deterministic.
    """
    knowledge = knowledge or Knowledge()
    scale, neighbours, largest = Scale(), list[Neighbours](), 1
    ids = [np.empty(0, np.int64)]
    for crops in stretches:
        if knowledge.moved:
            crops = crops[knowledge.still_holds(crops.cameras, crops.seconds)]
        if len(crops):
            scale = scale if neighbours else measure_scale(crops)
            neighbours.append(Neighbours.find(crops, scale))
            ids.append(crops.ids)
            largest = max(largest, len(crops))
        del crops  # Before the next is loaded.
    lesson = learn(neighbours, scale)

    evidence = [*(lesson.evidence if lesson else ())]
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

    verdicts = _verdicts(knowledge.reviewed, travel)
    calibration = None
    if lesson and travel and lesson.transits >= _FEWEST_TRANSITS_TO_CALIBRATE:
        calibration = fit_calibration(
            lesson.cosines,
            lesson.ratios,
            scale,
            verdicts,
            compression=travel.compression,
            sampled=largest / max(gallery_size, largest),
        )
    elif verdicts:
        calibration = calibrate_by_verdicts(verdicts, scale)
    if calibration:
        # Where appearance is a weak guide, as on cameras unlike the network's training set, time counts for more.
        scale = replace(scale, step=calibration.odds.step)
    sampled = np.concatenate(ids)
    return Site(scale, travel, calibration, published, sampled[evenly(len(sampled), REFERENCE_CROPS)])


def _current(sightings: Sightings | None, knowledge: Knowledge) -> Sightings | None:
    if sightings is None or not (holds := knowledge.still_holds(sightings.cameras, sightings.seconds)).any():
        return None
    return Sightings(sightings.people[holds], sightings.cameras[holds], sightings.seconds[holds])


def _confirmed(reviewed: Reviewed | None) -> Sightings | None:
    if reviewed is None:
        return None
    crops = reviewed.crops[reviewed.confirmed]
    return Sightings(reviewed.cases[reviewed.confirmed], crops.cameras, crops.seconds)


def _verdicts(reviewed: Reviewed | None, travel: TravelTimes | None) -> Verdicts | None:
    """Pair one confirmed sighting of each case with the rest, if there are enough of both answers to learn from."""
    if reviewed is None or not reviewed.confirmed.any():
        return None
    parts = []
    for case in np.unique(reviewed.cases[reviewed.confirmed]):
        rows = np.flatnonzero(reviewed.cases == case)
        anchor = rows[reviewed.confirmed[rows].argmax()]
        rows = rows[rows != anchor]
        crops, others = reviewed.crops, reviewed.crops[rows]
        times: Floats = np.zeros(len(rows))
        if travel:
            times = travel.scores(
                crops.cameras[anchor], crops.seconds[anchor], others.cameras, others.seconds
            )
        parts.append((others.vectors @ crops.vectors[anchor], times, reviewed.confirmed[rows]))
    verdicts = Verdicts(*map(np.concatenate, zip(*parts, strict=True)))
    return verdicts if min(verdicts.same.sum(), (~verdicts.same).sum()) >= _FEWEST_VERDICTS else None
