"""Turning what a pipeline holds in memory into an image file."""

import io
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from resight.domain.errors import InvalidInput
from resight.embedding.images import to_rgb

Picture = bytes | Image.Image | NDArray[np.uint8]
Channels = Literal["rgb", "bgr"]


def encode(picture: Picture, channels: Channels | None = None) -> bytes:
    """Return a file's bytes as they are, and pixels as a JPEG. The same pixels give the same bytes."""
    if isinstance(picture, bytes):
        return picture
    if isinstance(picture, np.ndarray):
        picture = _from_array(picture, channels)
    elif not isinstance(picture, Image.Image):
        raise InvalidInput(
            f"Give a file's bytes, a Pillow image or a NumPy array, not {type(picture).__name__}."
        )
    elif channels == "bgr":
        raise InvalidInput("A Pillow image knows its own channel order. Give `channels` only with arrays.")
    if 0 in picture.size:
        raise InvalidInput("The crop is empty. Clip its box to the frame.")
    file = io.BytesIO()
    to_rgb(picture.copy()).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _from_array(pixels: NDArray[np.uint8], channels: Channels | None) -> Image.Image:
    grey = pixels.ndim == 2
    if pixels.dtype != np.uint8 or not (grey or pixels.shape[2:] == (3,)):
        raise InvalidInput(f"An array must be uint8 (height, width, 3), not {pixels.dtype} {pixels.shape}.")
    # Swapped channels raise no error anywhere; they only make every match worse.
    if not grey and channels not in ("rgb", "bgr"):
        raise InvalidInput('Give the array\'s channel order: channels="bgr" for OpenCV, or channels="rgb".')
    return Image.fromarray(pixels[..., ::-1] if channels == "bgr" and not grey else pixels)
