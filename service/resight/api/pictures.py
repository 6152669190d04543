"""Replies that are a picture."""

from typing import Annotated

from fastapi import Query, Response

from resight.app import Resight
from resight.embedding.regions import Box

Viewable = Annotated[bool, Query(description="Send a TIFF, which browsers cannot show, as a PNG")]

_WHOLE = Box(0, 0, 2**31, 2**31)


def picture_response(service: Resight, data: bytes, media_type: str, *, viewable: bool) -> Response:
    if viewable and media_type == "image/tiff":
        data, media_type = service.context.follower.view.model.embedder.extract(data, _WHOLE)
    return Response(data, media_type=media_type)
