"""From re-ranking scores to the chance that a crop is the person, and to whether they are there at all."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from resight.domain.flaws import Flaws, are_indistinct, differ_in_colouring
from resight.ranking.arrays import Floats, sigmoid
from resight.ranking.reranking import Scored
from resight.ranking.scale import Scale
from resight.ranking.travel_times import PLAUSIBLE_SCORE
from resight.ranking.weights import Features, Weights, weigh

LIKELY = 0.5
_MOST_IF_INDISTINCT = 0.45
_MOST_ACROSS_COLOURING = 0.7
"""However alike two crops are, a blur on either side, or grey against colour, leaves this much doubt."""
_MOST_BY_LOOKS_ALONE = 0.7
"""The same look at an unlikely time is the person coming back, or somebody else in their uniform."""


def presence_features(scored: Scored, scale: Scale) -> Features:
    """What says whether the person is there, were each crop the best that a search found."""
    nearest, relations = slice(scored.neighbours), scored.relations
    plausible = (relations.times[nearest] > PLAUSIBLE_SCORE) & ~relations.same_camera[nearest]
    shared = {
        "constant": 1,
        "timed": scored.timed,
        "typical_score": np.median(scored.evidence[nearest]),
        "cosine_spread": relations.cosines[nearest].std(),
        "plausible_neighbours": np.log1p(plausible.sum()),
    }
    own = {
        "score_by_separation": scored.evidence * scale.separation,
        "score_by_trust": scored.evidence * scored.trust,
        "time": scored.trust * relations.times,
    }
    return own | {name: np.full(len(scored.evidence), value, np.float32) for name, value in shared.items()}


def probability_features(scored: Scored, presence: Floats) -> Features:
    """A crop that trails the best is likelier to be a look-alike.

    The best is taken from the other cameras, because finding the probe's own visit says nothing about them.
    """
    own_camera = {name: scored.features[name] for name in ("same_camera", "own_visit")}
    nearest = scored.evidence[: scored.neighbours]
    elsewhere = ~scored.relations.same_camera[: scored.neighbours]
    lag = np.maximum(nearest.max(where=elsewhere, initial=nearest.min()) - scored.evidence, 0)
    return {"constant": np.ones_like(presence), "presence": presence, "lag": lag, **own_camera}


def returning_features(scored: Scored, cosines: Floats, scale: Scale) -> Features:
    """What says, time aside, whether two visits to one camera are by one person."""
    ones, typical = np.ones_like(cosines), np.median(scored.relations.cosines[: scored.neighbours])
    return {
        "constant": ones,
        "cosine": cosines,
        "separation": ones * scale.separation,
        "typical_cosine": ones * typical,
    }


def _as_returns(scored: Scored, log_odds: Floats, scale: Scale, weights: Weights) -> Floats:
    """Return each crop's log odds of being the person come back: the probe's look again, or a likely crop's."""
    relations = scored.relations
    cosines = np.stack([relations.pooled_cosines, relations.twin_cosines])
    to_probe, to_twin = weigh(weights.returning, returning_features(scored, cosines, scale))
    through_twin = np.minimum(to_twin, log_odds[relations.twins])
    returns = np.maximum(through_twin, np.where(scored.features["same_camera"], to_probe, -np.inf))
    return np.asarray(np.minimum(returns, np.log(_MOST_BY_LOOKS_ALONE / (1 - _MOST_BY_LOOKS_ALONE))))


def ceilings(flaws: NDArray[np.int8], probe_flaws: Flaws) -> Floats:
    """Return the highest probability that each crop can have."""
    by_colouring = np.where(differ_in_colouring(flaws, probe_flaws), _MOST_ACROSS_COLOURING, 1)
    return np.where(are_indistinct(flaws | probe_flaws), _MOST_IF_INDISTINCT, by_colouring)


@dataclass(frozen=True, slots=True)
class Chances:
    """For each crop. Both assume that the person is as likely to be in the gallery as not."""

    probabilities: Floats
    presence: Floats
    """The log odds that the person is among any crops of which this one is the best."""
    returned: NDArray[np.bool_]
    """Whether it is likely only as the person coming back."""

    @classmethod
    def of(
        cls, scored: Scored, flaws: NDArray[np.int8], scale: Scale, probe_flaws: Flaws, weights: Weights
    ) -> Self:
        presence = weigh(weights.presence, presence_features(scored, scale))
        log_odds = weigh(weights.probability, probability_features(scored, presence))
        returns = _as_returns(scored, log_odds, scale, weights)
        probabilities = np.minimum(sigmoid(np.maximum(log_odds, returns)), ceilings(flaws, probe_flaws))
        # Presence is fitted to the other cameras; in the probe's own, a crop's probability speaks for it.
        presence = np.where(scored.relations.same_camera, log_odds, presence)
        return cls(probabilities, np.maximum(presence, returns), (returns > 0) & (log_odds < 0))

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.probabilities[rows], self.presence[rows], self.returned[rows])

    def confident(self, weights: Weights, probe_flaws: Flaws) -> bool | None:
        """Whether the person is among these crops, or None if the evidence cannot tell."""
        if not len(self.presence):
            return None
        likely = self.probabilities >= LIKELY
        if likely.any():
            return True if self.presence[likely].max() > weights.present_above else None
        if Flaws.INDISTINCT in probe_flaws:
            return None  # A blur matches nobody well, whoever is there.
        limit = weights.absent_below_if_grey if Flaws.COLOURLESS in probe_flaws else weights.absent_below
        return False if self.presence.max() < limit else None


def likely_first(scored: Scored, chances: Chances) -> Floats:
    """Return the scores, with each likely return raised above every neighbour that is unlikely."""
    unlikely = chances.presence[: scored.neighbours] < 0
    if not unlikely.any():
        return scored.scores
    best_unlikely = scored.scores[: scored.neighbours][unlikely].max()
    return np.where(
        chances.returned, np.maximum(scored.scores, np.nextafter(best_unlikely, np.inf)), scored.scores
    )
