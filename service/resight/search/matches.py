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
    if ranking.time_scores is not None:
        columns["time_score"] = ranking.time_scores[page.places].tolist()
    scores = {"score": ranking.scores}
    if ranking.chances:
        scores["probability"] = ranking.chances.probabilities
    visits = [(row.visit, row.members) for row in page.rows if row.visit]
    for name, values in scores.items():
        best = [values[members].max() for _, members in visits] if visits else values[page.places]
        columns[name] = np.asarray(best).tolist()
    if visits:
        columns["visit"] = [
            visit_fields(visit.crops, visit.crops.ids, own, complete=not visit.long) for visit, _ in visits
        ]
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


def visit_fields(crops: Crops, ids: Ids, left_out: Ids, *, complete: bool) -> dict[str, Any]:
    """Return the fields of Visit. `crops` are in order of time."""
    first, last = _times(crops[np.array([0, -1])])
    hidden = set(left_out.tolist())
    listed = [str(crop_id) for crop_id in ids.tolist() if crop_id not in hidden]
    return {"first_seen": first, "last_seen": last, "crop_ids": listed, "complete": complete}


def _times(crops: Crops) -> list[datetime]:
    return [from_micros(micros) for micros in np.rint(crops.seconds * 1e6).astype(np.int64).tolist()]
