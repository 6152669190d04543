"""A case as a zip: the original pictures, their sums, a CSV and a report."""

import hashlib
import io
from collections.abc import Iterator
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from resight.cases.dossier import Dossier, read_dossier
from resight.cases.report import preview, previewed, write_report
from resight.cases.spreadsheet import write_csv
from resight.context import Context
from resight.domain.callers import Caller
from resight.store.images import read_images
from resight.store.probes import read_probe_image


class _Outlet(io.BytesIO):
    """Takes a zip piece by piece, so that a large case is never whole in memory or on disk."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


class Exporting:
    def __init__(self, context: Context) -> None:
        self._context = context

    def export(self, caller: Caller, case_id: int) -> Iterator[bytes]:
        """Log the export, then return the pieces of its zip."""
        with self._context.database.read() as connection:
            dossier = read_dossier(connection, caller, case_id, self._context.settings.timezone)
        probe_ids = [probe.id for probe in dossier.case.probes]
        self._context.audit.record(
            caller, "export", dossier.case.reference, crop_ids=list(dossier.crops), probe_ids=probe_ids
        )
        return self._zip(dossier)

    def _zip(self, dossier: Dossier) -> Iterator[bytes]:
        outlet, sums = _Outlet(), []
        files, previews, wanted = {}, {}, previewed(dossier)
        made = dossier.exported_at.astimezone(dossier.zone).timetuple()[:6]
        with ZipFile(outlet, "w") as archive:

            def add(name: str, data: bytes) -> None:
                entry = ZipInfo(name, made)
                entry.external_attr = 0o100600 << 16
                # Even pictures: some readers refuse a stored entry whose size comes after it.
                archive.writestr(entry, data, ZIP_DEFLATED, compresslevel=1)
                sums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")

            for picture_id, name, data in self._pictures(dossier):
                add(name, data)
                files[picture_id] = name
                if picture_id in wanted:
                    previews[picture_id] = preview(data)
                yield outlet.take()
            add("sightings.csv", write_csv(dossier, files))
            add("report.html", write_report(dossier, files, previews))
            add("SHA256SUMS", "".join(sums).encode())
        yield outlet.take()

    def _pictures(self, dossier: Dossier) -> Iterator[tuple[str, str, bytes]]:
        """Yield (id, file name, bytes). Each has its own short read, so a slow download delays no erasure."""
        for crop in dossier.crops.values():
            with self._context.database.read() as connection:
                data = read_images(connection, [int(crop.id)]).get(int(crop.id))
            if data:
                yield crop.id, f"crops/{crop.id}.{_suffix(crop.media_type)}", data
        for probe in dossier.case.probes:
            with self._context.database.read() as connection:
                data = read_probe_image(connection, int(probe.id))
            if data:
                yield probe.id, f"probes/{probe.id}.{_suffix(probe.media_type)}", data


def _suffix(media_type: str | None) -> str:
    subtype = str(media_type).removeprefix("image/")
    return subtype if subtype in ("png", "webp", "bmp", "tiff") else "jpg"
