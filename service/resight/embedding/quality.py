"""Finding a crop's flaws in its pixels."""

import numpy as np
from PIL import Image

from resight.domain.flaws import Flaws

_WIDTH, _HEIGHT = 32, 64
"""A crop with fewer rows than this is too small, and sharpness is judged at this size."""
_LEAST_SHARPNESS = 0.29
"""A few real crops in a hundred fall short at most, and so do most that were enlarged from 50 rows."""
_LEAST_COLOUR = 0.7
"""In grey levels."""


def find_flaws(image: Image.Image) -> Flaws:
    pixels = np.asarray(image.resize((_WIDTH, _HEIGHT), Image.Resampling.BILINEAR), np.float32)
    flaws = Flaws.NONE
    green = np.ascontiguousarray(pixels[..., 1])
    fine, coarse = (np.linalg.norm(green[2 * k :] + green[: -2 * k] - 2 * green[k:-k]) for k in (1, 3))
    if image.height < _HEIGHT or fine <= _LEAST_SHARPNESS * coarse:
        flaws |= Flaws.INDISTINCT
    # The colours of a picture in one tint lie along a line, so they have no second axis.
    colours = pixels.reshape(-1, 3)
    colours = colours - np.full(len(colours), 1 / len(colours), np.float32) @ colours
    if np.linalg.eigvalsh(colours.T @ colours / len(colours))[1] < _LEAST_COLOUR**2:
        flaws |= Flaws.COLOURLESS
    return flaws
