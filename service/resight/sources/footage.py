"""A site's unlabelled footage with its pictures, as training and comparing networks take it."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from resight.client import Client
from resight.domain.columns import Crops, Vectors
from resight.embedding.bundle import Stream
from resight.embedding.images import decode
from resight.embedding.regions import Pixels, region_pixels
from resight.ranking.arrays import Rows
from resight.ranking.casts import Casts
from resight.ranking.fit.casts import sample_visits
from resight.ranking.fit.visits import Visits
from resight.ranking.site import Site
from resight.ranking.travel_times import TravelTimes
from resight.schemas.learning import Footage


@dataclass(frozen=True, slots=True)
class Embedded:
    """Footage as one network sees it."""

    crops: Crops
    visits: Rows
    """Each crop's, numbered from 0 without gaps."""

    @classmethod
    def of(cls, footage: Footage, vectors: Vectors) -> Self:
        cameras, seconds, visits = zip(*((c.camera, c.seconds, c.visit) for c in footage.crops), strict=True)
        labels = np.unique(visits, return_inverse=True)[1]
        # With each visit as a track, a fit finds much the same visits again.
        crops = Crops(
            np.arange(len(labels)),
            vectors,
            np.array(cameras, np.int32),
            np.array(seconds),
            labels + 1,
            np.zeros(len(labels), np.int8),
        )
        return cls(crops, labels)

    def without_casts(self) -> Crops:
        crops = self.crops
        visits = Visits.of(self.visits, crops.cameras, crops.seconds)
        casts = Casts.measure(crops, visits.rows[sample_visits(visits.cameras)], {})
        return replace(crops, vectors=casts.remove(crops.vectors, crops.cameras, crops.seconds))


def travel_times_of(footage: Footage) -> TravelTimes | None:
    return Site.from_bytes(footage.travel_times).travel if footage.travel_times else None


def only(footage: Footage, wanted: Iterable[bool]) -> Footage:
    crops = [crop for crop, keep in zip(footage.crops, wanted, strict=True) if keep]
    return footage.model_copy(update={"crops": crops})


def fetch_pixels(
    client: Client, footage: Footage, views: Sequence[Stream], case: str | None
) -> tuple[Footage, list[Pixels]]:
    """Return the footage that still exists, and its pictures as each network takes them."""
    layouts = [(view.region, view.height, view.width) for view in views]
    pixels = {layout: np.empty((len(footage.crops), *layout[1:], 3), np.uint8) for layout in layouts}
    found, count = [], 0
    for data in client.images([crop.id for crop in footage.crops], case=case):
        found.append(data is not None)
        if data is not None:
            # The gallery accepted it, whatever its size.
            image = decode(data, max_pixels=sys.maxsize)
            for layout, array in pixels.items():
                array[count] = region_pixels(image, *layout)
            count += 1
    return only(footage, found), [pixels[layout][:count] for layout in layouts]
