"""Comparing probes with crops by the head and body streams too, for a change of clothes."""

import math

import numpy as np

from resight.domain.columns import Crops, Filter, Ids
from resight.domain.errors import Detail
from resight.embedding.bundle import StreamName
from resight.ranking.arrays import Floats, find
from resight.ranking.fusion import Fusion, above, merge_by_distance, stranger_level
from resight.schemas.fields import invalid
from resight.schemas.query import FusionName, Query
from resight.search.probes import Seen, combine
from resight.store.crops import poor_heads, random_crop_ids
from resight.store.database import Database
from resight.sync.follower import View

_STRANGERS = 256
_REGIONS: tuple[StreamName, ...] = ("head", "body")
_SEARCHED: dict[FusionName, tuple[StreamName, ...]] = {
    "calibrated": ("appearance", "head", "body"),
    "paper": ("head", "body"),
    "head": ("head",),
    "body": ("body",),
}
_SWITCHED_OFF = (
    "Long-term mode is off, because it stores head embeddings, which are biometric templates. To turn it on, "
    "restart the server with --long-term or RESIGHT_LONG_TERM=true; it then fills in the existing crops."
)
_NO_HEAD = (
    "Long-term search needs a picture. Give an image, or the crop_id of a crop that has one and that the server "
    "has filled in since long-term mode was turned on."
)


def streams_for(view: View, query: Query) -> list[StreamName]:
    """Return the streams to read probes for, or say why this server cannot."""
    if query.mode == "appearance":
        return ["appearance"]
    if "head" not in view.indexes:
        raise invalid([Detail(None, "mode", _SWITCHED_OFF)])
    if query.fusion in ("paper", "body") and "body" not in view.indexes:
        raise invalid(
            [Detail(None, "fusion", "This gallery's model has no body network. Use calibrated or head.")]
        )
    return list(view.indexes)


class ByStreams:
    """Shortlists from each stream, and fuses their similarities on the scale of an appearance cosine."""

    def __init__(self, database: Database, view: View, seen: list[Seen], fusion: FusionName) -> None:
        self._database, self._fusion, self._scale = database, fusion, view.topology.site.plain_scale
        self._indexes = indexes = view.indexes
        whole = [one for one in seen if one.vectors.keys() == indexes.keys()]
        if not whole:
            raise invalid([Detail(0, "probes", _NO_HEAD)])
        self._quality = max(one.head_quality or 0 for one in whole)
        # A poor view of the head would only blur a good one.
        views = {"appearance": seen, "body": whole}
        views["head"] = [one for one in whole if (one.head_quality or 0) >= self._quality / 2]
        self._probes = {name: combine(views[name], name) for name in indexes}
        with database.read() as connection:
            sample = np.array(random_crop_ids(connection, _STRANGERS), np.int64)
        self._strangers = {
            name: stranger_level(probes.similarities(indexes[name].get(sample).vectors))
            for name, probes in self._probes.items()
            if name in _REGIONS
        }

    def nearest(self, limit: int, where: Filter) -> Crops:
        found = [
            self._indexes[name].search(probes.vectors, limit=limit, where=where).ids
            for name, probes in self._probes.items()
            if name in _SEARCHED[self._fusion]
        ]
        return self._indexes["appearance"].get(np.unique(np.concatenate(found)))

    def similarities(self, crops: Crops) -> Floats:
        cosines = self._cosines(crops)
        if self._fusion == "calibrated":
            return self._calibrated(cosines, crops.ids)
        alone = (
            merge_by_distance(cosines["head"], cosines["body"])
            if self._fusion == "paper"
            else cosines[self._fusion]
        )
        return np.nan_to_num(alone, nan=-1)

    def stream_scores(self, crops: Crops) -> list[dict[StreamName, float | None]]:
        cosines = self._cosines(crops)
        rows = np.clip([*cosines.values()], -1, 1).T.tolist()
        return [
            {name: None if math.isnan(value) else value for name, value in zip(cosines, row, strict=True)}
            for row in rows
        ]

    def _cosines(self, crops: Crops) -> dict[StreamName, Floats]:
        """Each stream's similarity with the probes, or NaN where a crop has no such vector."""
        scores: dict[StreamName, Floats] = {
            name: np.full(len(crops), np.nan, np.float32) for name in _REGIONS
        }
        order = np.argsort(crops.ids)
        for name, probes in self._probes.items():
            held = crops if name == "appearance" else self._indexes[name].get(crops.ids)
            column = scores.setdefault(name, np.empty(len(crops), np.float32))
            column[order[find(crops.ids[order], held.ids)]] = probes.similarities(held.vectors)
        return scores

    def _calibrated(self, cosines: dict[StreamName, Floats], ids: Ids) -> Floats:
        with self._database.read() as connection:
            poor = poor_heads(connection, ids.tolist())
        quality = np.minimum([poor.get(crop_id, 1) for crop_id in ids.tolist()], self._quality)
        head, body = (above(cosines[name], self._strangers.get(name, 0)) for name in _REGIONS)
        return Fusion()(self._scale, cosines["appearance"], head, body, quality).astype(np.float32)
