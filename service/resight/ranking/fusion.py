"""One similarity from the appearance, head and body streams. NaN marks a stream that a crop lacks."""

from dataclasses import dataclass

import numpy as np

from resight.ranking.arrays import Floats
from resight.ranking.scale import Scale

# Until a gallery has well over this many crops, a random one is too likely to be the person.
_FEW_CROPS = 8


def stranger_level(cosines: Floats) -> float:
    """The typical cosine of a probe with a stranger, from those with a random sample of the gallery."""
    return float(np.median(cosines)) * len(cosines) / (len(cosines) + _FEW_CROPS) if len(cosines) else 0.0


def above(cosines: Floats, stranger: Floats | float) -> Floats:
    """Rescale so that a stranger is 0 and the same picture 1. A head like many others then earns little."""
    return (cosines - stranger) / (1 - stranger)


@dataclass(frozen=True, slots=True)
class Fusion:
    """A person is either in the same clothes, when every stream agrees, or in others, when only the head does.

    `python -m benchmarks.long_term_fit` fits the defaults, on people whom the shipped networks never saw.
    """

    head_share: float = 0.21
    body_share: float = 0.1
    changed_slope: float = 0.46
    changed_offset: float = 0.33
    sharpness: float = 36
    """The log odds from a stranger's similarity to a typical best match's."""

    def __call__(
        self, scale: Scale, appearance: Floats, head: Floats, body: Floats, quality: Floats
    ) -> Floats:
        """Return a similarity on the appearance cosine's scale.

        `head` and `body` are `above` their strangers, and `quality` is the poorer of each pair's two heads.
        """
        looks = (appearance - scale.stranger) / (scale.nearest - scale.stranger)
        same = looks + np.nan_to_num(self.head_share * quality * (head - looks))
        same += np.nan_to_num(self.body_share * (body - looks))
        changed = np.where(np.isnan(head), -np.inf, self.changed_slope * quality * head + self.changed_offset)
        either = np.logaddexp(self.sharpness * same, self.sharpness * changed) / self.sharpness
        fused: Floats = scale.stranger + either * (scale.nearest - scale.stranger)
        return fused


def merge_by_distance(head: Floats, body: Floats) -> Floats:
    """The multi-modal paper's section 3.5: merge each stream's nearest by their Euclidean distances.

    For unit vectors that is ordering by the higher cosine, whose first 20 are the paper's merged list.
    """
    merged: Floats = np.fmax(head, body)
    return merged
