"""The part of a crop that each stream looks at, and the one resize that training and serving share.

The head region follows sections 3.3 and 3.4 of the multi-modal long-term paper.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from resight.embedding.bundle import Region

Pixels = NDArray[np.uint8]

# The shipped head network loses nothing down to a region this high, and nearly half of its matches at half that.
_CLEAR_HEAD_PIXELS = 16
# With no face in view, a true match stands about this share as far above strangers.
_TURNED_AWAY = 0.9


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def within(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """The whole pixels of the box that lie in a picture of (width, height)."""
        limits = zip(self, size * 2, strict=True)
        left, top, right, bottom = (min(max(round(edge), 0), limit) for edge, limit in limits)
        return left, top, right, bottom


def region_box(region: Region, size: tuple[int, int], face: Box | None = None) -> Box:
    """Place a region in a crop of (width, height). With no face, the head is two of a figure's eight heads."""
    width, height = size
    if face is None:
        head = Box(0, 0, width, height / 4)
    else:
        length = face.bottom - face.top
        sideways = 0.7 * length
        bottom = min(face.bottom + length, height * 3 / 4)
        head = Box(max(face.left - sideways, 0), 0, min(face.right + sideways, width), bottom)
    return {"full": Box(0, 0, width, height), "head": head, "body": Box(0, head.bottom, width, height)}[
        region
    ]


def head_quality(size: tuple[int, int], face: Box | None, *, looked: bool) -> float:
    """How far a head can be trusted, from 0 to 1: less if it is small, or if a detector `looked` and saw no face."""
    length = size[1] / 4 if face is None else 3 * (face.bottom - face.top)
    return min(length / _CLEAR_HEAD_PIXELS, 1) * (_TURNED_AWAY if looked and face is None else 1)


def region_pixels(
    image: Image.Image, region: Region, height: int, width: int, face: Box | None = None
) -> Pixels:
    """Cut a region out of an RGB crop as uint8 [height, width, 3]."""
    box = region_box(region, image.size, face)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, box=box))
