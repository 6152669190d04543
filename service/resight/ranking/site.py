"""Everything that a fit learns about one site, and its stored form."""

import io
import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from resight.domain.columns import Crops, Ids
from resight.ranking.casts import Casts
from resight.ranking.published import PublishedTopology
from resight.ranking.scale import Scale
from resight.ranking.travel_times import TravelTimes
from resight.ranking.typicality import Typicality

FORMAT = 4
"""Raise it when the fields change. Of an older fit only the travel times are read, until it is made again."""


@dataclass(frozen=True, slots=True)
class Site:
    """Holds no vector, pixel or person. The default knows nothing, and ranks by appearance."""

    scale: Scale = field(default_factory=Scale)
    """Of cosines with the cameras' casts removed."""
    plain_scale: Scale = field(default_factory=Scale)
    travel: TravelTimes | None = None
    published: PublishedTopology | None = None
    calibrated: bool = False
    """Whether people are known to pass from camera to camera, without which `scale` gives no probabilities."""
    transits: float = 0
    """About how many journeys between cameras the gallery showed."""
    sample_ids: Ids = field(default_factory=lambda: np.empty((0, 1), np.int64))
    """[visits, moments] crops that show what is normal for each camera."""
    moved: dict[int, float] = field(default_factory=dict)

    def for_another_network(self) -> Self:
        """Travel times belong to the site; what a cosine means belongs to the network."""
        return type(self)(travel=self.travel, published=self.published)

    def to_bytes(self) -> bytes:
        numbers = {
            "scale": asdict(self.scale),
            "plain_scale": asdict(self.plain_scale),
            "calibrated": self.calibrated,
            "transits": self.transits,
            "moved": list(self.moved.items()),
        }
        arrays: dict[str, Any] = {"numbers": json.dumps(numbers), "sample_ids": self.sample_ids}
        for name, part in (("travel", self.travel), ("published", self.published)):
            if part:
                arrays |= {
                    f"{name}.{each.name}": getattr(part, each.name) for each in fields(part) if each.init
                }
        np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, stored_format: int = FORMAT) -> Self:
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        curves, histograms = (
            {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
            for prefix in ("travel.", "published.")
        )
        travel = TravelTimes(**curves) if curves else None
        published = PublishedTopology(**histograms) if histograms else None
        if stored_format != FORMAT:
            return cls(travel=travel, published=published)
        numbers = json.loads(arrays["numbers"].item())
        return cls(
            Scale(**numbers["scale"]),
            Scale(**numbers["plain_scale"]),
            travel,
            published,
            numbers["calibrated"],
            numbers["transits"],
            arrays["sample_ids"],
            dict(numbers["moved"]),
        )


@dataclass(frozen=True, slots=True)
class Norms:
    """What is normal for a site's embeddings. It is made of people's vectors, so it lives only in memory."""

    casts: Casts = field(default_factory=Casts)
    typicality: Typicality | None = None

    @classmethod
    def measure(cls, site: Site, sample: Crops) -> Self:
        """`sample` holds those of the site's `sample_ids` that still exist, in order of id."""
        casts = Casts.measure(sample, site.sample_ids, site.moved)
        return cls(casts, Typicality.measure(sample, site.plain_scale))
