"""Telling new crops from those seen before."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from resight.domain.columns import Vectors
from resight.domain.errors import Conflict, Detail
from resight.gallery.arrivals import Arrival
from resight.schemas.fields import invalid
from resight.store.crops import external_id_owners, known_fingerprints
from resight.store.vectors import vectors_of

_SAME_EMBEDDING = 0.98
"""A cosine. Two runs of one network on one picture can differ a little, as between a CPU and a GPU."""
MOST_PEOPLE_A_PICTURE = 256


@dataclass(frozen=True, slots=True)
class Recognised:
    fingerprints: list[bytes]
    """For each arrival."""
    known: dict[bytes, int | None]
    """The crop's id for each fingerprint seen before, or None once it is erased."""


def recognise(connection: Connection, arrivals: Sequence[Arrival], network_key: int) -> Recognised:
    """Refuse a reused external id.

    One picture can come with the embeddings of several people. Each further one takes the next of a chain of
    fingerprints. An erased crop has no embedding to compare, so its picture is not stored again with any.
    """
    fingerprints = [arrival.fingerprint for arrival in arrivals]
    known = known_fingerprints(connection, fingerprints)
    unplaced = {
        at: np.frombuffer(arrival.vector, "<f2").astype(np.float32)
        for at, arrival in enumerate(arrivals)
        if arrival.vector and arrival.crop.image is not None
    }
    taken: dict[bytes, Vectors] = {}
    erased: dict[int, bytes] = {}
    for _ in range(MOST_PEOPLE_A_PICTURE):
        taken |= _embeddings(connection, network_key, {fingerprints[at] for at in unplaced}, known)
        for at, vector in list(unplaced.items()):
            place = fingerprints[at]
            if known.get(place, 0) is None:
                erased[at] = place
            elif place not in known and at in erased:
                fingerprints[at] = erased[at]
                del unplaced[at]
            elif taken.setdefault(place, vector) @ vector >= _SAME_EMBEDDING:
                del unplaced[at]
        if not unplaced:
            _refuse_reused_ids(connection, arrivals, found := Recognised(fingerprints, known))
            return found
        for at in unplaced:
            fingerprints[at] = hashlib.sha256(fingerprints[at]).digest()[:16]
        known |= known_fingerprints(connection, [fingerprints[at] for at in unplaced])
    too_many = f"One picture, camera and time can have at most {MOST_PEOPLE_A_PICTURE} embeddings."
    raise invalid([Detail(arrivals[at].index, "embedding", too_many) for at in unplaced])


def _embeddings(
    connection: Connection, network_key: int, wanted: set[bytes], known: dict[bytes, int | None]
) -> dict[bytes, Vectors]:
    places = {crop_id: place for place in wanted if (crop_id := known.get(place))}
    return {
        places[crop_id]: vector
        for crops in vectors_of(connection, network_key, list(places))
        for crop_id, vector in zip(crops.ids.tolist(), crops.vectors.astype(np.float32), strict=True)
    }


def _refuse_reused_ids(connection: Connection, arrivals: Sequence[Arrival], found: Recognised) -> None:
    named = [
        (arrival.index, (arrival.crop.camera_id, arrival.crop.external_id), fingerprint)
        for arrival, fingerprint in zip(arrivals, found.fingerprints, strict=True)
        if arrival.crop.external_id and found.known.get(fingerprint, 0) is not None
    ]
    owners = external_id_owners(connection, [name for _, name, _ in named])
    clashes = [
        Detail(index, "external_id", f"{name[1]!r} already names another crop of this camera.")
        for index, name, fingerprint in named
        if owners.setdefault(name, fingerprint) != fingerprint
    ]
    if clashes:
        raise Conflict(f"item {clashes[0].index}, external_id: {clashes[0].message}", clashes)
