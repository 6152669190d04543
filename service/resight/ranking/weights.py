"""The ranking's fitted weights, which are the same on every site.

`python -m benchmarks.sites fit` writes weights.json. Cosines enter in steps above the site's typical match (see
Scale), and times as time scores, which is what lets one set of weights serve any network and site.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from resight.ranking.arrays import Floats

FILE = Path(__file__).with_name("weights.json")

Features = dict[str, Floats]


@dataclass(frozen=True, slots=True)
class Graph:
    """How the crops nearest to a probe are pooled and linked."""

    pooling_cosine: float
    """The share of a typical match's cosine above which crops of one camera and moment are averaged."""
    pooling_seconds: float
    repeat_cosine: float
    """The share above which a crop repeats a better one of its camera."""
    link_margin: float
    """How many steps below a typical match a link is as likely as none."""
    same_camera_penalty: float
    """In steps. Within one camera, strangers look more alike."""
    probe_weight: float
    """The probe's own weight in query expansion, against at most 1 for all of its neighbours."""


@dataclass(frozen=True, slots=True)
class Weights:
    graph: Graph
    score: dict[str, float]
    """For each feature of `reranking.py`."""
    probability: dict[str, float]
    presence: dict[str, float]
    returning: dict[str, float]
    """With `probability` and `presence`, for each feature of `probabilities.py`."""
    present_above: float
    absent_below: float
    """With `present_above`, the log odds of presence between which `confident` is null."""
    absent_below_if_grey: float
    """A grey probe may well miss the person in colour."""


def weigh(weights: Mapping[str, float], features: Features) -> Floats:
    total: Floats = sum(weight * features[name] for name, weight in weights.items())  # type: ignore[assignment]
    return total


SCHEMA = TypeAdapter(Weights)
WEIGHTS = SCHEMA.validate_json(FILE.read_bytes())
