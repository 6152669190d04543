"""Comparing networks on a gallery's own footage."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from resight.client import Client
from resight.domain.errors import TooLittle
from resight.domain.times import from_micros
from resight.embedding.bundle import Bundle
from resight.embedding.network import Network
from resight.embedding.provenance import Provenance
from resight.evaluation.plausibility import plausible_shares, with_margin
from resight.ranking.fit.site import fit_site
from resight.ranking.travel_times import TravelTimes
from resight.schemas.learning import Footage, NetworkScore
from resight.sources.footage import Embedded, fetch_pixels, only, travel_times_of

LEAST_VISITS = 60
LEAST_GAIN = 1.0
"""In points. A smaller one is not worth embedding a gallery again."""


@dataclass(frozen=True, slots=True)
class Comparison:
    scores: list[NetworkScore]
    chance: float
    footage: Footage


def verdict(score: NetworkScore) -> Literal["better", "worse", "too close to call"]:
    """Against the first network of its comparison."""
    if abs(score.gain) <= max(score.gain_margin, LEAST_GAIN):
        return "too close to call"
    return "better" if score.gain > 0 else "worse"


def compare(
    client: Client,
    bundles: Sequence[Bundle],
    footage: Footage,
    case: str | None = None,
    track: Callable[[Sequence[Network]], Iterable[Network]] = iter,
) -> Comparison:
    """Score each bundle on that part of the footage which none of them was trained on."""
    networks = [
        Network(bundle.manifest.streams["appearance"], bundle.graphs["appearance"]) for bundle in bundles
    ]
    footage = _unseen(footage, networks)
    footage, pixels = fetch_pixels(client, footage, [network.stream for network in networks], case)
    require_enough(footage)
    seen, rates = [], []
    for network, own in zip(track(networks), pixels, strict=True):
        started = time.perf_counter()
        vectors = network.embed_all(own)
        rates.append(len(own) / (time.perf_counter() - started))
        seen.append(Embedded.of(footage, vectors))
    travel = travel_times_of(footage) or _fit_travel_times(seen)
    shares, chance = plausible_shares([each.without_casts() for each in seen], travel)
    scores = []
    for bundle, own_shares, rate in zip(bundles, shares, rates, strict=True):
        (plausible, margin), (gain, gain_margin) = (
            with_margin(own_shares),
            with_margin(own_shares - shares[0]),
        )
        scores.append(
            NetworkScore(
                model=bundle.id,
                plausible=plausible,
                margin=margin,
                gain=gain,
                gain_margin=gain_margin,
                crops_per_second=rate,
            )
        )
    if not any(score.plausible - score.margin > chance for score in scores):
        raise TooLittle(
            "No network's matches stand at plausible times more often than chance, so time cannot judge them. "
            "Too few people cross between these cameras, or their clocks are wrong."
        )
    return Comparison(scores, chance, footage)


def require_enough(footage: Footage, advice: str = "Wait for more traffic.") -> None:
    visits, cameras = (len({getattr(crop, name) for crop in footage.crops}) for name in ("visit", "camera"))
    if visits < LEAST_VISITS or cameras < 2:
        raise TooLittle(
            f"Comparing networks needs {LEAST_VISITS} visits with images, in two or more cameras. "
            f"There are {visits}, in {cameras}. {advice}"
        )


def _fit_travel_times(seen: Sequence[Embedded]) -> TravelTimes:
    """The gallery has none when its own network is too poor to learn them, so the one that follows most people does."""
    sites = sorted((fit_site([each.crops]) for each in seen), key=lambda site: -site.transits)
    if (travel := next((site.travel for site in sites if site.travel), None)) is None:
        raise TooLittle(
            "None of these networks finds any travel times in the footage, and they are the witness. "
            "Wait until more people have crossed between cameras, and check the cameras' clocks."
        )
    return travel


def _unseen(footage: Footage, networks: Sequence[Network]) -> Footage:
    """A network would do well on its training footage just by remembering it."""
    require_enough(footage)
    digests = {crop.digest for crop in footage.crops}
    histories = filter(None, (Provenance.of(network.notes) for network in networks))
    for training in [training for history in histories for training in history.trainings]:
        if not digests.isdisjoint(training.digests):
            seen = {crop.visit for crop in footage.crops if training.since <= crop.seconds <= training.until}
            footage = only(footage, (crop.visit not in seen for crop in footage.crops))
            until = from_micros(round(training.until * 1e6))
            require_enough(
                footage,
                f"That leaves out what a network was trained on, up to {until:%F %T} UTC. "
                "Wait for more traffic, or adapt with --until.",
            )
    return footage
