"""A case's crops as a CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Mapping

from resight.cases.dossier import Dossier
from resight.schemas.cases import CaseSighting, Verdict

COLUMNS = [
    "case",
    "sighting",
    "status",
    "camera_id",
    "time_utc",
    "time_local",
    "crop_id",
    "track_id",
    "external_id",
    "confirmed_by",
    "rejected_by",
    "file",
    "sha256",
]
# With their full-width twins, which East Asian editions of Excel also accept.
_FORMULA_STARTS = (*"=+-@", *"\uff1d\uff0b\uff0d\uff20")


def write_csv(dossier: Dossier, files: Mapping[str, str]) -> bytes:
    """One row for each crop of each sighting. The byte order mark tells Excel that it is UTF-8."""
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerow(COLUMNS)
    for number, sighting in enumerate(dossier.sightings, 1):
        for crop in sorted(
            (dossier.crops[crop_id] for crop_id in sighting.crop_ids), key=lambda crop: crop.timestamp
        ):
            row = [
                dossier.case.reference,
                str(number),
                sighting.status,
                crop.camera_id,
                crop.timestamp.isoformat(),
                crop.timestamp.astimezone(dossier.zone).isoformat(),
                crop.id,
                crop.track_id,
                crop.external_id,
                _reviewers(sighting, "confirmed"),
                _reviewers(sighting, "rejected"),
                files.get(crop.id),
                crop.sha256,
            ]
            table.writerow(_as_text(cell or "") for cell in row)
    return text.getvalue().encode("utf-8-sig")


def _reviewers(sighting: CaseSighting, verdict: Verdict) -> str:
    return ", ".join(review.reviewer for review in sighting.reviews if review.verdict == verdict)


def _as_text(cell: str) -> str:
    """An apostrophe stops a spreadsheet from running a formula, or rounding a long id to 15 digits."""
    rounded = cell.isdigit() and len(cell) > 15
    return f"'{cell}" if rounded or cell.lstrip().startswith(_FORMULA_STARTS) else cell
