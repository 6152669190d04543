"""A case as one printable page. It is built as a tree, so users' text can only ever be text."""

import base64
import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from importlib.resources import files as package_files
from typing import Any
from xml.etree.ElementTree import Element, tostring

from resight.cases.dossier import Dossier
from resight.domain.times import from_micros
from resight.embedding.rationing import decoded
from resight.schemas.cases import CaseSighting, Status, StoredProbe
from resight.schemas.gallery import Crop

PREVIEWS_PER_SIGHTING = 3
PREVIEW_SIZE = (128, 256)
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STATUSES: dict[Status, str] = {
    "verified": "Verified",
    "confirmed": "Confirmed by one",
    "disputed": "Disputed",
}

Content = Element | str


def previewed(dossier: Dossier) -> set[str]:
    """The ids of the pictures that the report shows."""
    shown = {
        crop_id for sighting in dossier.sightings for crop_id in sighting.crop_ids[:PREVIEWS_PER_SIGHTING]
    }
    return shown | set(_probe_labels(dossier))


def preview(data: bytes) -> str:
    """A small JPEG as a data URL, so that the report stands alone and any browser shows any format."""
    file = io.BytesIO()
    # It was accepted when it was stored, whatever the limit is now.
    with decoded(data, sys.maxsize) as (image, _):
        scale = min(most / side for most, side in zip(PREVIEW_SIZE, image.size, strict=True))
        size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
        image.resize(size).save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def write_report(dossier: Dossier, files: Mapping[str, str], previews: Mapping[str, str]) -> bytes:
    report, title = _Report(dossier, files, previews), f"Case {dossier.case.reference}"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", content=POLICY, **{"http-equiv": "Content-Security-Policy"}),
        _tag("title", title),
        _tag("style", package_files(__package__).joinpath("report.css").read_text()),
    )
    body = _tag(
        "body",
        _tag("h1", title),
        _tag(
            "p",
            "A match is a lead for a person to check. Verified means that two different keys confirmed it.",
        ),
        report.summary(),
        *_section("Sightings", ["No.", "Crops", "Camera and time", "Status", "Reviews"], report.sightings()),
        *_section("Probes", ["Probe", "Picture", "Camera and time", "File"], report.probes()),
        *_section("Searches", ["When and who", "Probes", "Options", "Versions"], report.searches()),
        _tag(
            "footer",
            "The pictures here are previews. The originals lie beside this file, with their sums in SHA256SUMS.",
        ),
    )
    return f"<!doctype html>{tostring(_tag('html', head, body, lang='en-GB'), 'unicode', method='html')}".encode()


class _Report:
    def __init__(self, dossier: Dossier, files: Mapping[str, str], previews: Mapping[str, str]) -> None:
        self._dossier, self._files, self._previews = dossier, files, previews
        self._labels = _probe_labels(dossier)

    def summary(self) -> Element:
        dossier, case = self._dossier, self._dossier.case
        reviewers = sorted({review.reviewer for sighting in case.sightings for review in sighting.reviews})
        statuses = [sighting.status for sighting in case.sightings]
        counts = ", ".join(f"{statuses.count(status)} {status}" for status in STATUSES)
        facts = {
            "Opened": f"{self._time(case.opened_at)} by {case.opened_by}",
            "Exported": f"{self._time(dossier.exported_at)} by {dossier.caller.name}",
            "Time zone": str(dossier.zone),
            "Reviewers": ", ".join(reviewers) or "None",
            "Sightings": f"{counts}; {statuses.count('rejected')} rejected and left out",
        }
        if dossier.caller.cameras is not None:
            facts["Limited to"] = ", ".join(sorted(dossier.caller.cameras))
        return _tag(
            "dl", *(part for name, fact in facts.items() for part in (_tag("dt", name), _tag("dd", fact)))
        )

    def sightings(self) -> Iterable[Sequence[Content]]:
        for number, sighting in enumerate(self._dossier.sightings, 1):
            pictures = _tag("figure", *map(self._picture, sighting.crop_ids[:PREVIEWS_PER_SIGHTING]))
            reviews = [
                (f"{one.reviewer} {one.verdict}", self._time(one.reviewed_at)) for one in sighting.reviews
            ]
            verdicts = _tag("div", *(_lines(*review) for review in reviews))
            yield str(number), pictures, self._place(sighting), STATUSES[sighting.status], verdicts

    def probes(self) -> Iterable[Sequence[Content]]:
        known: dict[str, Crop | StoredProbe] = {probe.id: probe for probe in self._dossier.case.probes}
        known |= self._dossier.crops
        for picture_id, label in self._labels.items():
            probe = known[picture_id]
            place = _lines(probe.camera_id or "Camera not given", self._time(probe.timestamp))
            yield (
                label,
                self._picture(picture_id),
                place,
                _lines(self._files.get(picture_id, "No image"), probe.sha256),
            )

    def searches(self) -> Iterable[Sequence[Content]]:
        for search, uses in self._dossier.searches:
            details = search.details
            probes = [self._use(use) for use in uses]
            if missing := details["probe_count"] - len(uses):
                probes.append(f"{missing} erased, rejected, withdrawn or sent as embeddings")
            options = (f"{name}: {_plain(value)}" for name, value in details["options"].items())
            versions = f"topology {details['topology_version'] or 'none'}", f"ranked by {details['metric']}"
            yield (
                _lines(search.searched_by, self._time(from_micros(search.searched_us)), details["query_id"]),
                ", ".join(probes),
                "; ".join(options),
                _lines(f"model {details['model']}", *versions),
            )

    def _use(self, use: Any) -> str:
        label = self._labels.get(str(use.probe_id or use.crop_id), "a picture")
        place = [use.camera_id, None if use.time_us is None else self._time(from_micros(use.time_us))]
        return f"{label} ({', '.join(filter(None, place))})" if any(place) else label

    def _place(self, sighting: CaseSighting) -> Element:
        until = [f"until {self._time(sighting.last_seen)}"] * (sighting.last_seen != sighting.first_seen)
        return _lines(
            sighting.camera_id, self._time(sighting.first_seen), *until, f"Crops: {len(sighting.crop_ids)}"
        )

    def _picture(self, picture_id: str) -> Element:
        if picture_id not in self._previews:
            return _tag("small", "No image")
        return _tag("img", src=self._previews[picture_id], alt=self._files[picture_id])

    def _time(self, time: datetime | None) -> str:
        return time.astimezone(self._dossier.zone).isoformat(" ", "seconds") if time else "Time not given"


def _probe_labels(dossier: Dossier) -> dict[str, str]:
    crops = (str(use.crop_id) for _, uses in dossier.searches for use in uses if use.crop_id)
    ids = dict.fromkeys([*(probe.id for probe in dossier.case.probes), *crops])
    return {picture_id: f"P{number}" for number, picture_id in enumerate(ids, 1)}


def _plain(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def _section(title: str, headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> list[Element]:
    head = _tag("thead", _tag("tr", *(_tag("th", heading) for heading in headings)))
    body = [_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows]
    return [
        _tag("h2", title),
        _tag("table", head, _tag("tbody", *body), id=title.lower()) if body else _tag("p", "None."),
    ]


def _lines(first: str, *rest: str) -> Element:
    return _tag("div", first, *(_tag("small", line) for line in rest))


def _tag(name: str, /, *content: Content, **attributes: str) -> Element:
    """Text, if there is any, comes before the elements."""
    element = Element(name, attributes)
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend(part for part in content if isinstance(part, Element))
    return element
