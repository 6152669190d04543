"""Re-ranking: scoring a crop by how it relates to the probe's neighbourhood in the gallery.

The neighbourhood is the probe's nearest crops before any filter. Each is averaged with the frames beside it
(tracklet pooling) and linked to the others by appearance and travel time. The probe is then averaged with its
reciprocal neighbours (query expansion), and each crop with its own (database-side augmentation). Any crop can be
scored against the neighbourhood, in it or not, so a score depends on no filter and on no other query.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.columns import Crops
from resight.domain.flaws import are_indistinct, differ_in_colouring
from resight.ranking.arrays import Floats, Rows, softmax, unit
from resight.ranking.joint import Journeys, time_trust
from resight.ranking.probes import Probes, similarities
from resight.ranking.scale import Scale
from resight.ranking.visits import LONGEST_TRACKED_PAUSE_SECONDS, is_same_track
from resight.ranking.weights import Features, Graph, weigh

_UNLINKED = np.float32(-100)

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class _Tracklets:
    """n crops, each pooled with those of the m in the neighbourhood that continue it."""

    vectors: Floats
    sizes: Floats
    same_camera: Mask
    together: Mask
    """The crop itself, and those that it is pooled with."""
    repeats: Mask
    """Those in its camera that are as alike as a typical match, at any time. The masks are [n, m]."""


@dataclass(frozen=True, slots=True)
class _Links:
    """Where a step from each of n crops leads: to the m in the neighbourhood, to the probe, or nowhere."""

    cosines: Floats
    times: Floats
    to_neighbours: Floats
    """[n, m], as `cosines` and `times` are."""
    to_probe: Floats

    def spread(self, own: Floats, neighbours: Floats) -> Floats:
        """Average each crop's value with those of the crops that it links to."""
        spread: Floats = self.to_neighbours @ neighbours + (1 - self.to_neighbours.sum(axis=1)) * own
        return spread


@dataclass(frozen=True, slots=True)
class _Pairs:
    """n crops, each beside the probe."""

    cosines: Floats
    pooled_cosines: Floats
    times: Floats
    same_camera: Mask
    own_visit: Mask


@dataclass(frozen=True, slots=True)
class Relations:
    """What probabilities need to know of n crops, beyond their scores. Cosines are in steps."""

    cosines: Floats
    pooled_cosines: Floats
    times: Floats
    same_camera: Mask
    own_visit: Mask
    twins: Rows
    """The neighbour that each most probably repeats: the same look in the same camera at another time."""
    twin_cosines: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


@dataclass(frozen=True, slots=True)
class Scored:
    """Crops, of which the first `neighbours` are the neighbourhood."""

    features: Features
    relations: Relations
    scores: Floats
    evidence: Floats
    """The scores before repeats are moved down, which says nothing about who they show."""
    neighbours: int
    timed: bool
    trust: float


class Neighbourhood:
    """Every vector that it is given must have its camera's cast removed, and there must be at least one crop."""

    def __init__(self, probes: Probes, crops: Crops, journeys: Journeys, scale: Scale, graph: Graph) -> None:
        self._probes, self._crops, self._journeys = probes, crops, journeys
        self._scale, self._graph = scale, graph
        self._least_cosine = graph.pooling_cosine * scale.nearest
        self._tracklets = tracklets = self._pool(crops)
        self._views = unit(probes.vectors + self._with_probes(crops).T @ crops.vectors)
        self._pairs = pairs = self._pair(crops, tracklets)
        self._trust = time_trust(pairs.pooled_cosines, pairs.times, ~pairs.same_camera)
        self._links = links = self._link(crops, tracklets, pairs)

        # A tracklet counts once however many frames it has, and the last place is for nobody.
        affinities = np.where(pairs.own_visit, _UNLINKED, self._affinities(pairs) - np.log(tracklets.sizes))
        from_probe = softmax(np.append(affinities, np.float32(-graph.link_margin)))[:-1]
        reciprocal = np.sqrt(from_probe * links.to_probe)
        self._expansion = reciprocal / (reciprocal.sum() + np.float32(graph.probe_weight) + np.float32(1e-9))
        self._expanded = self._expand(links.cosines, pairs.pooled_cosines)

    def score(self, weights: Mapping[str, float], others: Iterable[Crops]) -> Scored:
        """Score the neighbourhood and then the other crops, which come in parts to bound the memory."""
        parts = [self._describe(self._crops, self._tracklets, self._pairs, self._links)]
        for crops in others:
            pairs = self._pair(crops, tracklets := self._pool(crops))
            parts.append(self._describe(crops, tracklets, pairs, self._link(crops, tracklets, pairs)))
        features = {name: np.concatenate([part[name] for part, _ in parts]) for name in parts[0][0]}
        relations = Relations.concatenate([part for _, part in parts])
        scores = weigh(weights, features)
        evidence = scores - weights["repeat"] * features["repeat"]
        timed = bool(self._journeys.origins)
        return Scored(features, relations, scores, evidence, len(self._crops), timed, self._trust)

    def _describe(
        self, crops: Crops, tracklets: _Tracklets, pairs: _Pairs, links: _Links
    ) -> tuple[Features, Relations]:
        trust = np.float32(self._trust)
        better = tracklets.repeats & (self._pairs.cosines > pairs.cosines[:, None])
        expanded = self._expand(links.cosines, pairs.pooled_cosines)
        features = {
            "cosine": pairs.cosines,
            "expanded_cosine": links.spread(expanded, self._expanded),
            # A crop that resembles the whole neighbourhood, as a dark coat does, resembles nobody in particular.
            "hubness": links.cosines.mean(axis=1),
            "linked": trust * links.to_neighbours.sum(axis=1),
            "same_camera": (pairs.same_camera & ~pairs.own_visit).astype(np.float32),
            "own_visit": pairs.own_visit.astype(np.float32),
            # Without time the best is often wrong, and a page of its frames would hide the runners-up.
            "repeat": (1 - trust) * np.log1p(better.sum(axis=1, dtype=np.float32)),
            "other_colouring": differ_in_colouring(crops.flaws, self._probes.flaws).astype(np.float32),
            "indistinct": are_indistinct(crops.flaws).astype(np.float32),
            "neighbours_time": trust * links.spread(pairs.times, self._pairs.times),
            # A plausible journey from any one sighting follows a person hop by hop. Being near all of them at
            # once is what a companion does.
            "best_hop": trust * np.log(self._expand(np.exp(links.times), np.exp(pairs.times))),
            "mean_hop": trust * (links.times @ self._expansion),
        }
        return features, self._relate(tracklets, pairs, links)

    def _relate(self, tracklets: _Tracklets, pairs: _Pairs, links: _Links) -> Relations:
        apart = tracklets.same_camera & ~tracklets.together
        twins = np.where(apart, links.cosines + np.log(self._expansion + 1e-6), -np.inf).argmax(axis=1)
        chosen = np.arange(len(twins)), twins
        twin_cosines = np.where(apart[chosen], links.cosines[chosen], _UNLINKED)
        return Relations(
            pairs.cosines,
            pairs.pooled_cosines,
            pairs.times,
            pairs.same_camera,
            pairs.own_visit,
            twins,
            twin_cosines,
        )

    def _expand(self, with_neighbours: Floats, with_probe: Floats) -> Floats:
        expanded: Floats = with_neighbours @ self._expansion + max(1 - self._expansion.sum(), 0) * with_probe
        return expanded

    def _pool(self, crops: Crops) -> _Tracklets:
        near = self._crops
        same_camera = crops.cameras[:, None] == near.cameras
        cosines = np.where(same_camera, crops.vectors @ near.vectors.T, -1)
        rows, columns = np.nonzero(together := cosines > self._least_cosine)
        tracked = is_same_track(crops.tracks[rows], near.tracks[columns])
        pauses = np.where(tracked, LONGEST_TRACKED_PAUSE_SECONDS, self._graph.pooling_seconds)
        together[rows, columns] = np.abs(crops.seconds[rows] - near.seconds[columns]) <= pauses
        others = (together & (crops.ids[:, None] != near.ids)).astype(np.float32)
        repeats = cosines > self._graph.repeat_cosine * self._scale.nearest
        pooled = unit(crops.vectors + others @ near.vectors)
        return _Tracklets(pooled, 1 + others.sum(axis=1), same_camera, together, repeats)

    def _with_probes(self, crops: Crops) -> Mask:
        """[n, probes]: whether each crop continues each probe."""
        cameras, seconds, uncertainties = np.array(
            [(at.camera, at.seconds, at.uncertainty) for at in self._probes.origins]
        ).T
        apart = np.abs(crops.seconds[:, None] - seconds) > self._graph.pooling_seconds + uncertainties
        alike = crops.vectors @ self._probes.vectors.T > self._least_cosine
        together: Mask = (crops.cameras[:, None] == cameras) & ~apart & alike
        return together

    def _pair(self, crops: Crops, tracklets: _Tracklets) -> _Pairs:
        return _Pairs(
            self._scale.in_steps(self._probes.similarities(crops.vectors)),
            self._scale.in_steps(similarities(self._views, tracklets.vectors)),
            self._journeys.to(crops),
            crops.cameras == self._probes.camera,
            self._with_probes(crops).any(axis=1) & (crops.cameras == self._probes.camera),
        )

    def _affinities(self, pairs: _Pairs) -> Floats:
        penalties = np.float32(self._graph.same_camera_penalty) * pairs.same_camera
        return pairs.pooled_cosines + np.float32(self._trust) * pairs.times - penalties

    def _link(self, crops: Crops, tracklets: _Tracklets, pairs: _Pairs) -> _Links:
        cosines = self._scale.in_steps(tracklets.vectors @ self._tracklets.vectors.T)
        times = self._journeys.between(crops, self._crops)
        affinities = cosines + times - np.float32(self._graph.same_camera_penalty) * tracklets.same_camera
        affinities -= np.log(self._tracklets.sizes)
        affinities[tracklets.together] = _UNLINKED
        nowhere = np.full(len(crops), -self._graph.link_margin, np.float32)
        steps = softmax(np.column_stack([affinities, self._affinities(pairs), nowhere]))
        return _Links(cosines, times, steps[:, :-2], steps[:, -2])
