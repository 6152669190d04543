"""Reading the crops of one request."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from pydantic import ValidationError

from resight.domain.columns import NO_TRACK
from resight.domain.errors import Detail, InvalidInput
from resight.domain.times import parse_capture_time, to_micros
from resight.schemas.fields import details_of, read_embedding
from resight.schemas.gallery import NewCrop
from resight.store.vectors import pack
from resight.sync.follower import View


@dataclass(frozen=True, slots=True)
class Arrival:
    index: int
    crop: NewCrop
    captured_us: int
    vector: bytes | None
    """The pipeline's own embedding, packed."""
    sha256: bytes
    fingerprint: bytes
    """A keyed hash of content, camera and time: equal for a retry, and all that an erasure leaves."""

    @property
    def track_hash(self) -> int:
        if self.crop.track_id is None:
            return NO_TRACK
        return int.from_bytes(hashlib.blake2b(self.crop.track_id.encode(), digest_size=6).digest()) + 1


def read_arrivals(
    sent: Sequence[Any], view: View, zone: tzinfo | None, now_us: int
) -> tuple[list[Arrival], list[Detail]]:
    """Return the well-formed crops, and a fault for each of the others."""
    arrivals, faults = [], []
    for index, fields in enumerate(sent):
        try:
            crop = NewCrop.model_validate(fields)
        except ValidationError as error:
            faults += details_of(error.errors(include_input=False)[:10], index)
            continue
        field, vector = "timestamp", None
        try:
            captured_us = to_micros(parse_capture_time(crop.timestamp, zone, now_us))
            field = "embedding"
            if crop.embedding is None:
                view.model.embedder.require_network()
            else:
                vector = pack(read_embedding(crop.embedding, view.model.embedder.model.dimension))
        except InvalidInput as error:
            faults.append(Detail(index, field, str(error)))
            continue
        sha256 = hashlib.sha256(crop.image or vector or b"").digest()
        signed = sha256 + captured_us.to_bytes(8) + crop.camera_id.encode()
        fingerprint = hmac.digest(view.state.secret, signed, "sha256")[:16]
        arrivals.append(Arrival(index, crop, captured_us, vector, sha256, fingerprint))
    return arrivals, faults
