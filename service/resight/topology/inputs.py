"""Reading what a fit learns from, apart from the gallery's sample."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sqlalchemy import Connection

from resight.index.protocol import Index
from resight.ranking.arrays import find
from resight.ranking.fit.site import Declared, Knowledge, Reviewed, Sightings
from resight.ranking.site import FORMAT
from resight.store.activity import last_crop_id
from resight.store.cases import ReviewedCrop, reviewed_crops
from resight.store.clocks import Correction, corrected, read_corrections
from resight.store.topology import Basis, DeclaredRoute, Label, read_declared, read_labels, read_moves
from resight.sync.follower import View


@dataclass(frozen=True, slots=True)
class Inputs:
    labels: Sequence[Label]
    declared: Sequence[DeclaredRoute]
    moves: Mapping[int, int]
    corrections: Sequence[Correction]
    reviews: Sequence[ReviewedCrop]

    @classmethod
    def read(cls, connection: Connection) -> Self:
        return cls(
            read_labels(connection),
            read_declared(connection),
            read_moves(connection),
            read_corrections(connection),
            reviewed_crops(connection),
        )

    def knowledge(self, index: Index) -> Knowledge:
        declared = [
            Declared(*ends, route.min_seconds, route.max_seconds)
            for route in self.declared
            for ends in (route[:2], route[1::-1])[: 1 + route.both_ways]
        ]
        moved = {camera: micros / 1e6 for camera, micros in self.moves.items()}
        return Knowledge(self._sightings(), declared, self._reviewed(index), moved)

    def _sightings(self) -> Sightings | None:
        if not self.labels:
            return None
        people, cameras, _ = zip(*self.labels, strict=True)
        micros = [corrected(self.corrections, label.camera_key, label.captured_us) for label in self.labels]
        return Sightings(np.array(people, np.int64), np.array(cameras, np.int32), np.array(micros) / 1e6)

    def _reviewed(self, index: Index) -> Reviewed | None:
        if not self.reviews:
            return None
        chosen = list({review.sighting_id: review for review in self.reviews}.values())
        ids = np.array([review.crop_id for review in chosen], np.int64)
        crops = index.get(np.unique(ids))
        rows = find(crops.ids, ids)
        cases = np.array([review.case_id for review in chosen], np.int64)
        confirmed = np.array([review.confirmed for review in chosen])
        return Reviewed(crops[rows[rows >= 0]], cases[rows >= 0], confirmed[rows >= 0])


def current_basis(connection: Connection, view: View) -> Basis:
    verdicts = [
        (review.sighting_id, review.crop_id, review.confirmed) for review in reviewed_crops(connection)
    ]
    digest = zlib.crc32(np.array(verdicts, "<i8").tobytes())
    size = len(view.indexes["appearance"])
    return Basis(FORMAT, view.model.networks["appearance"], last_crop_id(connection), size, digest)
