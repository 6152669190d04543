"""What a network has learnt at a site. It is kept in the graph's metadata, and so goes with the weights."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel

from resight.embedding.bundle import Bundle
from resight.embedding.sessions import open_session
from resight.schemas.learning import Footage

NOTE = "resight.learnt"
_DIGESTS = 512


class Training(BaseModel):
    """The footage of one run of training."""

    since: float
    until: float
    digests: list[str]
    """Of some of its images, by which to tell this footage from another gallery's of the same hours."""
    crop_ids: list[str] = []
    """All of them, if they were a gallery's."""

    @classmethod
    def of(cls, footage: Footage) -> Self:
        crops = footage.crops
        digests = [crop.digest for crop in crops[:: -1 - len(crops) // _DIGESTS]]
        ids = [crop.id for crop in crops] if footage.last_crop_id else []
        return cls(since=crops[0].seconds, until=crops[-1].seconds, digests=digests, crop_ids=ids)


class Provenance(BaseModel):
    base: str
    """The id of the model that training began from, before any footage of the site."""
    trainings: list[Training]

    @classmethod
    def of(cls, notes: Mapping[str, str]) -> Self | None:
        return cls.model_validate_json(notes[NOTE]) if NOTE in notes else None


def provenance_of(bundle: Bundle) -> Provenance | None:
    """None for a network that has learnt nothing at a site."""
    return Provenance.of(
        open_session(bundle.graphs["appearance"], threads=1).get_modelmeta().custom_metadata_map
    )
