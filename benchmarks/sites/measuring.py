"""One scenario's figures, from a real server through `POST /query`, with no labels."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.sites.embeddings import Embeddings
from benchmarks.sites.pictures import picture
from benchmarks.sites.recordings import NOBODY, Shots
from resight.client import Client, NewCrop, Probe
from resight.domain.settings import Settings
from resight.evaluation.layouts import Sample
from resight.evaluation.protocols import Trial
from resight.evaluation.runner import Ranked, temporary_server
from resight.evaluation.scoring import Scores, score_rankings
from resight.ranking.probabilities import LIKELY
from resight.schemas.query import Matches, Query

_BATCH = 500
_FILTER_PROBES = 40


class Gallery:
    """A fitted gallery, and the truth about its crops. They come with pictures, and the embeddings of those."""

    def __init__(self, client: Client, shots: Shots, embeddings: Embeddings) -> None:
        self.client, self.shots = client, shots
        self._rows: dict[str, int] = {}
        for start in range(0, len(shots), _BATCH):
            part = shots[start : start + _BATCH]
            crops = [
                NewCrop(**_placed(part, row), embedding=vector, track_id=int(part.tracks[row]) or None)
                for row, vector in enumerate(embeddings.of(part).tolist())
            ]
            added = client.add(crops, model=embeddings.bundle.id)
            self._rows |= {crop.id: row for row, crop in enumerate(added, start)}
        self._model = embeddings.bundle.id
        client.fit_topology()

    def add_strangers(self, days: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each day has an embedding and a time in the place of each crop."""
        for vectors, seconds in days:
            rows = zip(vectors.round(4).tolist(), self.shots.cameras.tolist(), seconds.tolist(), strict=True)
            crops = [NewCrop(embedding=vector, camera_id=camera, timestamp=at) for vector, camera, at in rows]
            for start in range(0, len(crops), _BATCH):
                self.client.add(crops[start : start + _BATCH], model=self._model)
        self.client.fit_topology()

    def ask(
        self, probes: Shots, row: int, *, elsewhere: bool = False, reply: type = Matches, **options: object
    ):
        excluded = [str(probes.cameras[row])] if elsewhere else []
        query = Query(probes=[Probe(**_placed(probes, row))], exclude_cameras=excluded, **options)
        return self.client.call(reply, "POST", "/query", query)

    @property
    def ids(self) -> list[str]:
        return list(self._rows)

    def rows_of(self, crop_ids: list[str]) -> np.ndarray:
        """A stranger who was added afterwards gets -1."""
        return np.array([self._rows.get(crop_id, -1) for crop_id in crop_ids], int)

    def matched(self, reply: Matches) -> np.ndarray:
        return self.rows_of([match.crop_id for match in reply.matches])


def _placed(shots: Shots, row: int) -> dict[str, object]:
    image = picture(shots.paths[row], shots.alterations[row])
    return {"image": image, "camera_id": str(shots.cameras[row]), "timestamp": float(shots.seconds[row])}


@contextmanager
def serving(shots: Shots, embeddings: Embeddings) -> Iterator[Gallery]:
    with tempfile.TemporaryDirectory() as folder:
        embeddings.bundle.write(Path(folder))
        with temporary_server(Settings(model=folder, device="cpu", long_term=False)) as client:
            yield Gallery(client, shots, embeddings)


def is_present(probes: Shots, gallery: Shots) -> np.ndarray:
    """Whether each probe's person was seen by another camera."""
    return ((probes.people[:, None] == gallery.people) & (probes.cameras[:, None] != gallery.cameras)).any(
        axis=1
    )


def _trial(gallery: Gallery, probes: Shots) -> Trial:
    """The person's own crops in the probe's camera count neither way, and other people's there are wrong."""
    query, crops = (
        tuple(
            Sample(Path(), person, str(camera))
            for person, camera in zip(shots.people, shots.cameras, strict=True)
        )
        for shots in (probes, gallery.shots)
    )
    return Trial("standard", query, (*crops, Sample(Path(), NOBODY, "")))


def measure_ranks(gallery: Gallery, probes: Shots, top_k: int, **options: object) -> Scores:
    replies = (gallery.ask(probes, row, reply=Ranked, top_k=top_k, **options) for row in range(len(probes)))
    return score_rankings(_trial(gallery, probes), map(gallery.matched, replies))


def score_cosine(
    gallery: Gallery, probes: Shots, embeddings: Embeddings, top_k: int, *, elsewhere: bool
) -> Scores:
    """What `metric=visual` with `rerank=false` gives, worked out directly to save time."""
    cosines = embeddings.of(probes) @ embeddings.of(gallery.shots).T
    cosines -= 2 * elsewhere * (probes.cameras[:, None] == gallery.shots.cameras)
    return score_rankings(_trial(gallery, probes), (np.argsort(-row)[:top_k] for row in cosines))


@dataclass(frozen=True)
class Confidence:
    """All in percent."""

    wrong_for_present: float
    wrong_for_absent: float
    answered: float
    calibration_error: float
    """For the first match: the mean gap between stated and true shares, over ten bins of equal width."""
    highest_probability: float


def measure_confidence(gallery: Gallery, probes: Shots) -> Confidence | None:
    """Ask whether each person went anywhere else. Return None if there are no probabilities, or nobody is absent."""
    present = is_present(probes, gallery.shots)
    if present.all() or not gallery.client.topology().calibrated:
        return None
    replies = [gallery.ask(probes, row, elsewhere=True) for row in range(len(probes))]
    said_yes, said_no = (
        np.array([reply.confident is answer for reply in replies]) for answer in (True, False)
    )
    stated = np.array([reply.matches[0].probability for reply in replies])
    right = (
        np.append(gallery.shots.people, NOBODY)[[gallery.matched(reply)[0] for reply in replies]]
        == probes.people
    )
    # Probabilities assume that a person is as likely to be there as not.
    shares = np.where(present, 0.5 / present.sum(), 0.5 / (~present).sum())
    gaps = np.bincount(np.minimum(10 * stated, 9).astype(int), shares * (stated - right))
    figures = said_no[present].mean(), said_yes[~present].mean(), (said_yes | said_no).mean()
    return Confidence(*(100 * np.array([*figures, np.abs(gaps).sum(), stated.max()])))


def measure_filters(gallery: Gallery, probes: Shots) -> list[float]:
    """Return how many points a visit's probability moves under each of several filters that it passes."""
    moves = []
    for row in range(0, len(probes), max(len(probes) // _FILTER_PROBES, 1)):
        matches = gallery.ask(probes, row, group_by="visit", top_k=5).matches
        for match in [m for m in matches if m.probability >= LIKELY / 5] or matches[:1]:
            first, last = match.visit.first_seen.timestamp(), match.visit.last_seen.timestamp()
            filters = {"cameras": [match.camera_id]}, {"since": first - 1}, {"since": last}, {"until": first}
            for where in filters:
                again = gallery.ask(probes, row, group_by="visit", **where).matches
                same = [m.probability for m in again if m.crop_id in match.visit.crop_ids]
                moves.append(100 * abs(max(same, default=0) - match.probability))
    return moves
