"""One typed method for each route. Keyword options are the route's own fields."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from resight.client.transport import Transport
from resight.domain.callers import Role
from resight.embedding.bundle import Bundle
from resight.schemas import admin, gallery, learning
from resight.schemas.cases import Case, CasePage, CaseSummary, DeletedCase, NewCase, NewReview, Verdict
from resight.schemas.fields import MAX_CROPS, Time, details_of, invalid
from resight.schemas.query import Matches, Probe, Query, Visit
from resight.schemas.topology import CorrectedClock, Move, NewClockCorrection, NewFit, NewMove, Topology

M = TypeVar("M", bound=BaseModel)


def build(schema: type[M], **fields: Any) -> M:
    """Make a request, or raise the InvalidInput that the server would."""
    try:
        return schema(**fields)
    except ValidationError as error:
        raise invalid(details_of(error.errors())) from None


class Client(Transport):
    def health(self) -> admin.Health:
        return self.call(admin.Health, "GET", "/health")

    def clock(self) -> admin.Clock:
        return self.call(admin.Clock, "GET", "/clock")

    def confirm_clock(self) -> admin.Clock:
        return self.call(admin.Clock, "POST", "/clock/confirm")

    def me(self) -> admin.Me:
        return self.call(admin.Me, "GET", "/me")

    def add(self, crops: Sequence[gallery.NewCrop], *, model: str | None = None) -> list[gallery.Added]:
        """Send one request, which is stored whole or not at all. Embeddings need `model`."""
        body = build(gallery.NewCrops, crops=list(crops), model=model)
        return self.call(gallery.AddedCrops, "POST", "/gallery", body).crops

    def query(self, *probes: Probe, **options: Any) -> Matches:
        return self.call(Matches, "POST", "/query", build(Query, probes=probes, **options))

    def topology(self) -> Topology:
        return self.call(Topology, "GET", "/topology")

    def fit_topology(self, **evidence: Any) -> Topology:
        """Return once the fit is in use. Takes `sightings` and `travel_times`, as lists of dicts."""
        return self.call(Topology, "POST", "/topology/fit", build(NewFit, **evidence))

    def move_camera(self, camera_id: str, moved_at: Time | None = None) -> Move:
        body = build(NewMove, camera_id=camera_id, moved_at=moved_at)
        return self.call(Move, "POST", "/topology/moves", body)

    def correct_clock(self, camera_id: str, offset_seconds: float, **span: Any) -> CorrectedClock:
        body = build(NewClockCorrection, camera_id=camera_id, offset_seconds=offset_seconds, **span)
        return self.call(CorrectedClock, "POST", "/topology/clock-corrections", body)

    def page(self, **filters: Any) -> gallery.CropPage:
        if isinstance(filters.get("camera_id"), str | int):
            filters["camera_id"] = [filters["camera_id"]]
        params = build(gallery.Browse, **filters).model_dump(mode="json", exclude_unset=True)
        return self.call(gallery.CropPage, "GET", "/gallery", **params)

    def crops(self, **filters: Any) -> Iterator[gallery.Crop]:
        """Yield every matching crop, page after page."""
        cursor = None
        while True:
            page = self.page(**{"limit": 1000, **filters, "cursor": cursor})
            yield from page.crops
            if not (cursor := page.next):
                return

    def crop(self, crop_id: str, *, case: str | None = None) -> gallery.Crop:
        return self.call(gallery.Crop, "GET", f"/gallery/{int(crop_id)}", case=case)

    def visit(self, crop_id: str, *, case: str | None = None) -> Visit:
        return self.call(Visit, "GET", f"/gallery/{int(crop_id)}/visit", case=case)

    def image(self, crop_id: str, *, case: str | None = None) -> bytes:
        return self.send("GET", f"/gallery/{int(crop_id)}/image", case=case).content

    def delete(self, crop_id: str, *, case: str | None = None) -> gallery.Receipt:
        return self.call(gallery.Receipt, "DELETE", f"/gallery/{int(crop_id)}", case=case)

    def erase(self, **selection: Any) -> gallery.Receipt:
        return self.call(gallery.Receipt, "POST", "/gallery/erase", build(gallery.NewErasure, **selection))

    def cameras(self) -> list[gallery.Camera]:
        return self.call(gallery.Cameras, "GET", "/cameras").cameras

    def retire_cameras(self, cameras: Sequence[str] | None = None, *, empty: bool = False) -> list[str]:
        body = build(gallery.NewRetirement, cameras=cameras, empty=empty)
        return self.call(gallery.Retired, "POST", "/cameras/retire", body).cameras

    def hold(self, **selection: Any) -> gallery.Hold:
        return self.call(gallery.Hold, "POST", "/holds", build(gallery.NewHold, **selection))

    def holds(self) -> list[gallery.Hold]:
        return self.call(gallery.Holds, "GET", "/holds").holds

    def release(self, hold_id: int) -> gallery.Hold:
        return self.call(gallery.Hold, "DELETE", f"/holds/{hold_id}")

    def open_case(self, reference: str) -> Case:
        return self.call(Case, "POST", "/cases", build(NewCase, reference=reference))

    def cases(self) -> Iterator[CaseSummary]:
        """Yield every case, the latest opened first."""
        before = None
        while True:
            page = self.call(CasePage, "GET", "/cases", before=before)
            yield from page.cases
            if not (before := page.next):
                return

    def case(self, case_id: str) -> Case:
        return self.call(Case, "GET", f"/cases/{int(case_id)}")

    def review(self, case_id: str, crop_ids: Sequence[str], verdict: Verdict | None) -> Case:
        body = build(NewReview, crop_ids=crop_ids, verdict=verdict)
        return self.call(Case, "POST", f"/cases/{int(case_id)}/reviews", body)

    def probe_image(self, case_id: str, probe_id: str) -> bytes:
        return self.send("GET", f"/cases/{int(case_id)}/probes/{int(probe_id)}/image").content

    def export_case(self, case_id: str) -> bytes:
        """Return a zip file's bytes."""
        return self.send("GET", f"/cases/{int(case_id)}/export").content

    def delete_case(self, case_id: str) -> DeletedCase:
        return self.call(DeletedCase, "DELETE", f"/cases/{int(case_id)}")

    def create_key(self, name: str, role: Role, cameras: Sequence[str] | None = None) -> admin.CreatedKey:
        return self.call(
            admin.CreatedKey, "POST", "/keys", build(admin.NewKey, name=name, role=role, cameras=cameras)
        )

    def list_keys(self) -> list[admin.Key]:
        return self.call(admin.Keys, "GET", "/keys").keys

    def revoke_key(self, name: str) -> admin.Key:
        return self.call(admin.Key, "DELETE", "/keys/" + quote(name, safe="").replace(".", "%2E"))

    def audit(self, **filters: Any) -> Iterator[admin.AuditEntry]:
        """Yield every matching entry, oldest first."""
        params = build(admin.AuditQuery, **{"limit": 1000, **filters}).model_dump(mode="json")
        while params["after"] is not None:
            page = self.call(admin.AuditPage, "GET", "/audit", **params)
            yield from page.entries
            params["after"] = page.next

    def verify_audit(self) -> admin.AuditCheck:
        return self.call(admin.AuditCheck, "GET", "/audit/verify")

    def footage(
        self, *, limit: int, until: Time | None = None, training: bool = False, case: str | None = None
    ) -> learning.Footage:
        query = build(learning.FootageQuery, limit=limit, until=until, training=training, case=case)
        return self.call(learning.Footage, "GET", "/footage", **query.model_dump(mode="json"))

    def images(self, crop_ids: Sequence[str], *, case: str | None = None) -> Iterator[bytes | None]:
        """Yield each crop's image, or None if it has none or is gone."""
        done = 0
        while done < len(crop_ids):
            body = build(learning.ImagesQuery, crop_ids=crop_ids[done : done + MAX_CROPS], case=case)
            images = self.call(learning.Images, "POST", "/footage/images", body).images
            done += len(images)
            yield from images

    def traffic(self, after: str | None = None) -> learning.Traffic:
        return self.call(learning.Traffic, "GET", "/footage/traffic", after=after)

    def count_gone(self, crop_ids: Sequence[str]) -> int:
        parts = (
            crop_ids[start : start + learning.MOST_IDS]
            for start in range(0, len(crop_ids), learning.MOST_IDS)
        )
        bodies = (build(learning.GoneQuery, crop_ids=part) for part in parts)
        return sum(self.call(learning.Gone, "POST", "/footage/gone", body).crops for body in bodies)

    def learning_status(self) -> learning.LearningStatus:
        return self.call(learning.LearningStatus, "GET", "/learning")

    def report_learning(self, report: learning.NewReport) -> learning.LearningStatus:
        return self.call(learning.LearningStatus, "POST", "/learning", report)

    def bundle(self) -> Bundle:
        """Download the bundle that the gallery is served with."""
        reply = self.call(admin.ModelBundle, "GET", "/model")
        return Bundle.from_parts(reply.manifest, reply.graphs)

    def start_reindex(self, bundle: Bundle, *, erase_without_image: bool = False) -> admin.Reindex:
        manifest, graphs = bundle.manifest.model_dump(), dict(bundle.graphs)
        body = build(
            admin.NewReindex, manifest=manifest, graphs=graphs, erase_without_image=erase_without_image
        )
        return self.call(admin.Reindex, "POST", "/reindex", body)

    def call_off_reindex(self) -> admin.Reindex:
        return self.call(admin.Reindex, "DELETE", "/reindex")

    def reindex_status(self) -> admin.Reindex:
        return self.call(admin.Reindex, "GET", "/reindex")

    def forget_heads(self) -> int:
        return self.call(admin.Forgotten, "DELETE", "/embeddings/head").embeddings
