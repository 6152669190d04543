"""Original image bytes, apart from everything that a search reads."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select

from resight.store.bulk import insert_rows
from resight.store.tables import images


def padding_for(data: bytes) -> bytes:
    """Zeros to store in front of a picture, so that on SQLite its row has a page to itself.

    When SQLite repacks a page that several rows share, it can leave a stray copy of one, which
    `secure_delete` never finds. A row keeps 489 + (size - 489) % 4092 bytes on its 4,096-byte page.
    """
    spill = (len(data) - 489) % 4092
    return b"" if 1650 <= spill <= 3500 else bytes((1650 - spill) % 4092)


def insert_images(connection: Connection, data_by_crop: Mapping[int, bytes]) -> None:
    rows = [
        {"crop_id": crop, "padding": padding_for(data), "data": data} for crop, data in data_by_crop.items()
    ]
    insert_rows(connection, images, rows)


def read_images(connection: Connection, crop_ids: Sequence[int]) -> dict[int, bytes]:
    rows = connection.execute(select(images.c.crop_id, images.c.data).where(images.c.crop_id.in_(crop_ids)))
    return {crop_id: data for crop_id, data in rows}
