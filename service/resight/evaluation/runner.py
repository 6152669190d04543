"""Scoring a trial through a server's own search, over HTTP."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from resight.api.server import serve_in_background
from resight.client import Client, Outcome, Probe, Uploader
from resight.client.api import build
from resight.domain.errors import Conflict, InvalidInput
from resight.domain.settings import Settings
from resight.evaluation.embeddings import Embeddings
from resight.evaluation.layouts import MARKET_START_SECONDS, Sample, Samples
from resight.evaluation.protocols import Trial
from resight.evaluation.scoring import Scores, score_rankings
from resight.schemas.query import Query
from resight.schemas.topology import Topology

TOP_K = 1000
_CONNECTIONS = 2
_UNTIMED_SPACING_SECONDS = 60

Advance = Callable[[], object]


@dataclass(slots=True)
class _Row:
    crop_id: str


class Ranked(BaseModel):
    """All that scoring needs of a reply. Parsing a thousand whole matches takes as long as finding them."""

    metric: str
    matches: list[_Row]


@contextmanager
def temporary_server(settings: Settings) -> Iterator[Client]:
    """Serve an empty gallery. Only the settings that shape embeddings carry over, so no real gallery is reached."""
    kept = {name: getattr(settings, name) for name in ("model", "device", "long_term", "face_detector")}
    with tempfile.TemporaryDirectory(prefix="resight-evaluate-") as folder:
        private = Settings.model_construct(**kept, data_dir=Path(folder), port=0, refit_seconds=0)
        with serve_in_background(private) as server, Client(server.url, server.admin_key) as client:
            yield client


class Runner:
    def __init__(self, client: Client, trial: Trial, embeddings: Embeddings | None = None) -> None:
        self._client = client
        self._trial = trial
        self._embeddings = embeddings
        self._model = client.health().model.id if embeddings else None
        self._positions: dict[str, list[int]] = defaultdict(list)

    def upload(self, advance: Advance = lambda: None) -> None:
        """Fill the server's gallery, which must be empty, so that test crops never mix with real ones."""
        topology = self._client.topology()
        if self._client.page(limit=1).crops or topology.labelled_sightings or topology.travel_times:
            raise Conflict(f"The gallery at {self._client.url} is in use. Evaluate on an empty one.")
        refused = []

        def settled(outcome: Outcome) -> None:
            position = cast(int, outcome.tag)
            if outcome.id is None:
                refused.append(f"{self._trial.gallery[position].path} was refused: {outcome.reason}")
            else:
                self._positions[outcome.id].append(position)
            advance()

        size = 500 if self._embeddings else 32
        with Uploader(self._client, model=self._model, batch_size=size, on_outcome=settled) as uploader:
            for position, sample in enumerate(self._trial.gallery):
                # The gallery needs a time. No probe of such a data set has one, so it is never used.
                seconds = sample.seconds or MARKET_START_SECONDS + position * _UNTIMED_SPACING_SECONDS
                uploader.add(
                    **self._content(sample),
                    camera_id=sample.camera,
                    timestamp=seconds,
                    track_id=sample.track,
                    tag=position,
                )
        if refused:
            raise InvalidInput(refused[0])

    def fit(self, labelled: Samples = ()) -> Topology:
        sightings = [{"person_id": s.person, "camera_id": s.camera, "timestamp": s.seconds} for s in labelled]
        return self._client.fit_topology(sightings=sightings)

    def score(
        self, options: Mapping[str, Any], advance: Advance = lambda: None, queries: Samples = ()
    ) -> tuple[Scores, set[str]]:
        """Return the scores and the metrics that the server used. What the protocol ignores is dropped afterwards."""
        trial = replace(self._trial, query=queries or self._trial.query)
        metrics: set[str] = set()

        def ask(sample: Sample) -> list[int]:
            probe = Probe(**self._content(sample), camera_id=sample.camera, timestamp=sample.seconds)
            query = build(Query, **{"probes": [probe], "top_k": TOP_K, "model": self._model, **options})
            try:
                reply = self._client.call(Ranked, "POST", "/query", query)
            except InvalidInput as error:
                raise InvalidInput(f"The query {sample.path} was refused: {error}") from error
            metrics.add(reply.metric)
            advance()
            return [position for match in reply.matches for position in self._positions[match.crop_id]]

        pool = ThreadPoolExecutor(_CONNECTIONS)
        try:
            return score_rankings(trial, pool.map(ask, trial.query)), metrics
        finally:
            pool.shutdown(cancel_futures=True)

    def _content(self, sample: Sample) -> dict[str, Any]:
        if self._embeddings:
            return {"embedding": self._embeddings[sample.path].tolist()}
        try:
            return {"image": sample.path.read_bytes()}
        except OSError as error:
            raise InvalidInput(f"{sample.path} cannot be read: {error.strerror}.") from error
