"""Looking through the gallery."""

from resight.access.crops import visible_crops
from resight.context import Context
from resight.domain.callers import Caller
from resight.domain.errors import NotFound
from resight.schemas.fields import read_range
from resight.schemas.gallery import Browse, Crop, CropPage
from resight.store.crops import as_crop, count_crops, matching, page_crops
from resight.store.images import read_images


class Browsing:
    def __init__(self, context: Context) -> None:
        self._context = context

    def page(self, caller: Caller, query: Browse) -> CropPage:
        self._context.require_case(query.case)
        since_us, until_us = read_range(query.since, query.until, self._context.settings.timezone)
        where = matching(camera_ids=caller.narrow(query.camera_id), since_us=since_us, until_us=until_us)
        time_us, _, crop_id = (query.cursor or "").partition("_")
        after = (int(time_us), int(crop_id)) if query.cursor else None
        with self._context.database.read() as connection:
            rows = page_crops(
                connection, where, limit=query.limit + 1, after=after, newest=query.order == "newest"
            )
            total = count_crops(connection, where)
        shown = rows[: query.limit]
        crops = [as_crop(row) for row in shown]
        filters = query.model_dump(mode="json", include={"camera_id", "since", "until"}, exclude_none=True)
        self._context.audit.record(
            caller, "browse", query.case, **filters, crop_ids=[crop.id for crop in crops]
        )
        cursor = f"{shown[-1].time_us}_{shown[-1].id}" if len(rows) > query.limit else None
        return CropPage(crops=crops, next=cursor, total=total)

    def crop(self, caller: Caller, crop_id: int, case: str | None) -> Crop:
        self._context.require_case(case)
        with self._context.database.read() as connection:
            [row] = visible_crops(connection, caller, [crop_id])
        self._context.audit.record(caller, "browse", case, crop_ids=[str(crop_id)])
        return as_crop(row)

    def image(self, caller: Caller, crop_id: int, case: str | None) -> tuple[bytes, str]:
        """Return the original bytes and their media type."""
        self._context.require_case(case)
        with self._context.database.read() as connection:
            [row] = visible_crops(connection, caller, [crop_id])
            data = read_images(connection, [crop_id]).get(crop_id)
        if data is None:
            raise NotFound(f"Crop {crop_id} was sent as an embedding and has no image.")
        self._context.audit.record(caller, "view_image", case, crop_ids=[str(crop_id)])
        return data, row.media_type
