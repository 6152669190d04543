"""Turning a ranked page into the rows of a reply."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from resight.domain.columns import Crops, Ids
from resight.domain.times import from_micros
from resight.ranking.probes import Probes
from resight.search.paging import Page


def columns_of(page: Page, probes: Probes, own: Ids, names: Mapping[int, str]) -> dict[str, list[Any]]:
    """Return the fields of Match that the page itself holds, each with a value for every row."""
    ranking, shown = page.shortlist.ranking, page.crops
    columns: dict[str, list[Any]] = {
        "camera_id": [names[key] for key in shown.cameras.tolist()],
        "timestamp": _times(shown),
        "visual_score": np.clip((shown.vectors @ probes.vectors.T).max(axis=1), -1, 1).tolist(),
    }
    ranked = {
        "score": ranking.scores,
        "time_score": ranking.time_scores,
        "probability": ranking.probabilities,
    }
    columns |= {name: values[page.places].tolist() for name, values in ranked.items() if values is not None}
    if page.visits is not None:
        columns["visit"] = [_visit(visit, set(own.tolist())) for visit in page.visits]
    return columns


def rows_of(
    ids: Ids, columns: Mapping[str, list[Any]], external_ids: Mapping[int, str | None]
) -> list[dict[str, Any]]:
    """A crop that was erased during the search has no entry in `external_ids`, and is left out."""
    rows = [row for row in zip(ids.tolist(), *columns.values(), strict=True) if row[0] in external_ids]
    return [
        dict(
            zip(columns, values, strict=True),
            rank=rank,
            crop_id=str(crop_id),
            external_id=external_ids[crop_id],
        )
        for rank, (crop_id, *values) in enumerate(rows, 1)
    ]


def _visit(crops: Crops, left_out: set[int]) -> dict[str, Any]:
    first, last = _times(crops[np.array([0, -1])])
    ids = [str(crop_id) for crop_id in crops.ids.tolist() if crop_id not in left_out]
    return {"first_seen": first, "last_seen": last, "crop_ids": ids}


def _times(crops: Crops) -> list[datetime]:
    return [from_micros(micros) for micros in np.rint(crops.seconds * 1e6).astype(np.int64).tolist()]
