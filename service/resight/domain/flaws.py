"""What makes a crop poor evidence of who it shows."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray


class Flaws(IntFlag):
    """Stored with each crop, so the values never change."""

    NONE = 0
    INDISTINCT = 1
    """Too small or too blurred."""
    COLOURLESS = 2
    """Grey, or all of one tint, as under infrared light."""


def are_indistinct(flaws: NDArray[np.int8]) -> NDArray[np.bool_]:
    indistinct: NDArray[np.bool_] = flaws & Flaws.INDISTINCT != 0
    return indistinct


def differ_in_colouring(flaws: NDArray[np.int8], other: Flaws) -> NDArray[np.bool_]:
    """Whether each crop is grey where the other is in colour, or the reverse."""
    differ: NDArray[np.bool_] = (flaws ^ other) & Flaws.COLOURLESS != 0
    return differ
