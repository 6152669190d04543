"""Where a served network came from, and whether all the crops that it learnt from still exist."""

from resight.client import Client
from resight.domain.errors import SetupError
from resight.embedding.bundle import Bundle, find_bundle, shipped_names
from resight.embedding.provenance import provenance_of
from resight_training.learn.shelf import Shelf


def find_base(serving: Bundle, shelf: Shelf, named: Bundle | None) -> Bundle:
    """Return the network that rounds start from, and keep a copy, since the gallery drops it when it moves."""
    if named is not None:
        if provenance_of(named):
            raise SetupError(
                f"{named.id} has learnt from a site's crops, so rounds cannot start from it. Give its base."
            )
        base = named
    elif (provenance := provenance_of(serving)) is None:
        base = serving
    else:
        known = [shelf.bundle("base"), *map(find_bundle, shipped_names())]
        if (found := next((each for each in known if each and each.id == provenance.base), None)) is None:
            raise SetupError(f"{serving.id} was learnt from {provenance.base}. Give that bundle as --model.")
        base = found
    shelf.put("base", base)
    return base


def has_lost_crops(client: Client, bundle: Bundle) -> bool:
    """Whether a crop of a gallery that it learnt from has been erased, or has expired."""
    provenance = provenance_of(bundle)
    return bool(provenance and any(client.count_gone(each.crop_ids) for each in provenance.trainings))
