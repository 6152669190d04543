"""What a cosine means for one network at one site."""

from dataclasses import dataclass

from resight.ranking.arrays import Floats


@dataclass(frozen=True, slots=True)
class Scale:
    """The defaults suit common re-identification networks, and serve until a gallery has been measured."""

    stranger: float = 0.0
    """The typical cosine of two crops taken at random."""
    nearest: float = 0.85
    """The typical cosine of a crop and its best match in another camera."""
    step: float = 0.055
    """The rise in cosine that multiplies the odds of a match by e."""

    @property
    def separation(self) -> float:
        """How many steps matches stand above strangers. Where they are few, a low score says little."""
        return (self.nearest - self.stranger) / self.step

    def between(self, share: float) -> float:
        """Return the cosine that lies this share of the way from a stranger to a best match."""
        return self.stranger + share * (self.nearest - self.stranger)

    def in_steps(self, cosines: Floats) -> Floats:
        """Return log odds that are zero at a typical match."""
        return (cosines - self.nearest) * (1 / self.step)
