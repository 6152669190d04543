"""What makes a crop poor evidence of who it shows."""

from enum import IntFlag


class Flaws(IntFlag):
    """Stored with each crop, so the values never change."""

    NONE = 0
    INDISTINCT = 1
    """Too small or too blurred."""
    COLOURLESS = 2
    """Grey, or all of one tint, as under infrared light."""
