"""From a picture's bytes to the pixels that each network takes."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PIL import Image

from resight.domain.errors import InvalidInput
from resight.domain.flaws import Flaws
from resight.embedding.bundle import Stream, StreamName
from resight.embedding.quality import find_flaws
from resight.embedding.rationing import decoded
from resight.embedding.regions import Box, Pixels, head_quality, region_pixels

if TYPE_CHECKING:
    from resight.embedding.faces import FaceDetector


@dataclass(frozen=True, slots=True)
class Cutout:
    """One picture, reduced to what the networks take."""

    media_type: str
    pixels: dict[StreamName, Pixels]
    flaws: Flaws
    head_source: str | None = None
    head_quality: float | None = None


class Cutter:
    """Safe to share between threads."""

    def __init__(
        self, max_pixels: int, faces: "FaceDetector | None" = None, *, small_only: bool = False
    ) -> None:
        self._decoded = partial(decoded, max_pixels=max_pixels, small_only=small_only)
        self._faces = faces

    def cut(self, data: bytes, streams: Mapping[StreamName, Stream], box: Box | None = None) -> Cutout:
        """Decode a picture, or the `box` of it, for these streams, or raise InvalidInput."""
        with self._decoded(data) as (whole, media_type):
            image = whole if box is None else _inside(whole, box)
            face = self._faces.find(image) if self._faces and {"head", "body"} & {*streams} else None
            pixels = {
                name: region_pixels(image, s.region, s.height, s.width, face) for name, s in streams.items()
            }
            flaws = find_flaws(image)
            if "head" not in pixels:
                return Cutout(media_type, pixels, flaws)
            quality = head_quality(image.size, face, looked=self._faces is not None)
            return Cutout(media_type, pixels, flaws, "face" if face else "proportion", quality)

    def png(self, data: bytes, box: Box) -> bytes:
        with self._decoded(data) as (whole, _):
            part = _inside(whole, box)
            part.info.clear()
            part.save(file := io.BytesIO(), "PNG")
            return file.getvalue()


def _inside(image: Image.Image, box: Box) -> Image.Image:
    left, top, right, bottom = box.within(image.size)
    if left >= right or top >= bottom:
        raise InvalidInput(
            f"The box holds no part of the {image.width}x{image.height} image. Give left, top, right and bottom."
        )
    return image.crop((left, top, right, bottom))
