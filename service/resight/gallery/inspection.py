"""Finding the flaws of crops that were stored without them, by a release that kept none."""

from functools import partial

from sqlalchemy import Connection, bindparam

from resight.context import Context
from resight.domain.flaws import Flaws
from resight.store.changes import record_rewrite
from resight.store.crops import next_matching
from resight.store.images import read_images
from resight.store.tables import crops

_UNINSPECTED = crops.c.media_type.is_not(None) & crops.c.flaws.is_(None)
_SET_FLAWS = crops.update().where(crops.c.id == bindparam("crop"))
_CHUNK = 256


class Inspection:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._after = 0

    def work(self) -> None:
        context = self._context
        while not context.jobs.stopping.is_set():
            with context.database.read() as connection:
                ids, after = next_matching(connection, _UNINSPECTED, self._after, _CHUNK)
                images = read_images(connection, ids)
            if after is None:
                return
            if images:
                embedder = context.follower.view.model.embedder
                flaws = {crop_id: embedder.cut_stored(image, []).flaws for crop_id, image in images.items()}
                context.writer.run(partial(_store, flaws=flaws))
            self._after = after


def _store(connection: Connection, flaws: dict[int, Flaws]) -> None:
    connection.execute(
        _SET_FLAWS, [{"crop": crop_id, "flaws": int(found)} for crop_id, found in flaws.items()]
    )
    if flawed := [crop_id for crop_id, found in flaws.items() if found]:
        record_rewrite(connection, flawed)
