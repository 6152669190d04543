"""Which ways of ranking an evaluation compares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.domain.columns import CameraKeys, Seconds
from resight.domain.errors import InvalidInput
from resight.evaluation.layouts import Samples
from resight.evaluation.protocols import Trial
from resight.evaluation.runner import TOP_K
from resight.evaluation.scoring import Scores, score_rankings
from resight.ranking.fit.evidence import Evidence, Source
from resight.ranking.fit.travel_times import fit_travel_times
from resight.schemas.query import Metric


@dataclass(frozen=True, slots=True)
class Variant:
    metric: Metric
    rerank: bool
    labelled: bool = False
    """Whether the topology is given the training split's sightings."""

    @property
    def name(self) -> str:
        source = ["labels" if self.labelled else "unlabelled"] * (self.metric != "visual")
        return ", ".join([self.metric, *["re-ranked"] * self.rerank, *source])


def choose_variants(
    trial: Trial, labels: Samples, metrics: Sequence[Metric], rerank: bool | None
) -> list[Variant]:
    """Return all that the data set allows, or those of `metrics`. The unlabelled come first, to need one fit each."""
    timed = all(sample.seconds is not None for sample in trial.query + trial.gallery)
    reranks = (False, True) if rerank is None else (rerank,)
    variants = [Variant("visual", each) for each in reranks]
    if timed:
        variants += [Variant("joint", each) for each in reranks]
    if timed and labels:
        variants += [Variant("st_reid", False, True), *(Variant("joint", each, True) for each in reranks)]
    for metric in set(metrics) - {variant.metric for variant in variants}:
        needs = "a training split with times" if timed else "a time for every crop"
        raise InvalidInput(f"The {metric} metric needs {needs}, which this data set lacks.")
    return [variant for variant in variants if variant.metric in metrics or not metrics]


def score_time_alone(trial: Trial, labels: Samples) -> Scores:
    """Rank by the time score only. No search offers this, so it calls the ranking's functions directly."""
    keys = {
        name: key
        for key, name in enumerate(sorted({s.camera for s in labels + trial.query + trial.gallery}), 1)
    }

    def places(samples: Samples) -> tuple[CameraKeys, Seconds]:
        return np.array([keys[s.camera] for s in samples], np.int32), np.array(
            [s.seconds for s in samples], np.float64
        )

    people = np.array([sample.person for sample in labels], np.int64)
    travel = fit_travel_times([Evidence.of_sightings(Source.LABELS, people, *places(labels))], {})
    gallery = places(trial.gallery)
    # Galleries are listed person by person, so ties must not be broken by position.
    ties = np.random.default_rng(0).random(len(trial.gallery)) * 1e-4
    probes = zip(*places(trial.query), strict=True)
    return score_rankings(
        trial, (np.argsort(ties - travel.scores(*probe, *gallery))[:TOP_K] for probe in probes)
    )
