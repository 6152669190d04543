"""Everything that a fit learns about one site, and its stored form."""

import io
import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from resight.domain.columns import Ids
from resight.ranking.calibration import Calibration, Odds
from resight.ranking.published import PublishedTopology
from resight.ranking.scale import Scale
from resight.ranking.travel_times import TravelTimes

FORMAT = 3
"""Raise it when the bins or the fields change. A fit in another format is not read, but made again."""


@dataclass(frozen=True, slots=True)
class Site:
    """Holds no vector, pixel or person. The default knows nothing, and ranks by appearance."""

    scale: Scale = field(default_factory=Scale)
    travel: TravelTimes | None = None
    calibration: Calibration | None = None
    published: PublishedTopology | None = None
    reference_ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    """Crops that show what is typical here."""

    def for_another_network(self) -> Self:
        """Travel times belong to the site; what a cosine means belongs to the network."""
        return type(self)(travel=self.travel, published=self.published)

    def to_bytes(self) -> bytes:
        numbers = {"scale": asdict(self.scale), "calibration": self.calibration and asdict(self.calibration)}
        arrays: dict[str, Any] = {"numbers": json.dumps(numbers), "reference_ids": self.reference_ids}
        for name, part in (("travel", self.travel), ("published", self.published)):
            if part:
                arrays |= {
                    f"{name}.{each.name}": getattr(part, each.name) for each in fields(part) if each.init
                }
        np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        numbers = json.loads(arrays["numbers"].item())
        travel, published = (
            {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
            for prefix in ("travel.", "published.")
        )
        calibration = numbers["calibration"]
        return cls(
            Scale(**numbers["scale"]),
            TravelTimes(**travel) if travel else None,
            Calibration(**{**calibration, "odds": Odds(**calibration["odds"])}) if calibration else None,
            PublishedTopology(**published) if published else None,
            arrays["reference_ids"],
        )
