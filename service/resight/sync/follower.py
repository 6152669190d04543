"""This process's picture of the gallery, brought up to date with SQL before every use."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from sqlalchemy import Connection

from resight.embedding.bundle import Model, StreamName
from resight.embedding.embedder import Embedder
from resight.index.protocol import Index
from resight.ranking.site import Norms
from resight.store.cameras import Standing, camera_keys, camera_standings
from resight.store.changes import State, read_state
from resight.store.database import Database
from resight.store.models import read_model
from resight.sync.feed import Feed
from resight.sync.models import load_model
from resight.sync.topology import Fitted, load_topology

# Requests that began before a change of model may still be using the old one.
GRACE_SECONDS = 120


class Closeable(Protocol):
    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Loaded:
    """A model ready to run, and for each stream that is switched on, the key of its vectors."""

    key: int
    embedder: Embedder
    networks: Mapping[StreamName, int]


@dataclass(frozen=True, slots=True)
class View:
    """Everything in it belongs to one model. The indexes may hold later writes too."""

    state: State
    model: Loaded
    next_model: Loaded | None
    """The target of a re-index that is under way."""
    indexes: Mapping[StreamName, Index]
    next_index: Index | None
    """The target's appearance vectors, as far as they have come."""
    camera_keys: Mapping[str, int]
    camera_names: Mapping[int, str]
    standings: Mapping[str, Standing]
    topology: Fitted

    @property
    def models(self) -> list[Loaded]:
        return [self.model, self.next_model] if self.next_model else [self.model]

    @property
    def norms(self) -> Norms:
        return self.topology.norms(self.indexes["appearance"])

    def keys_of(self, camera_ids: Iterable[str]) -> frozenset[int]:
        return frozenset(self.camera_keys[name] for name in camera_ids if name in self.camera_keys)


class Follower:
    """Safe to share between threads."""

    def __init__(
        self,
        database: Database,
        make_embedder: Callable[[Model], Embedder],
        make_feed: Callable[[int, int], Feed],
    ) -> None:
        """`make_feed` takes a network's key and its dimension."""
        self._database = database
        self._make_embedder = make_embedder
        self._make_feed = make_feed
        self._lock = threading.Lock()
        self._models: dict[int, Loaded] = {}
        self._feeds: dict[int, Feed] = {}
        self._retired: list[tuple[float, Closeable]] = []
        self._view: View | None = None
        self._writes_seen: int | None = None

    @property
    def view(self) -> View:
        """The latest view, which may be a moment old."""
        return self._view or self.catch_up()

    def catch_up(self) -> View:
        """Return a view that holds every write acknowledged so far, by any replica."""
        writes = self._database.writes_ended
        if writes is not None and writes == self._writes_seen and self._view and not self._retired:
            return self._view
        with self._lock, self._database.read() as connection:
            state = read_state(connection)
            if self._view is None or self._view.state != state:
                self._view = self._advance(connection, state)
            self._writes_seen = writes
            while self._retired and self._retired[0][0] < time.monotonic():
                self._retired.pop(0)[1].close()
            return self._view

    def prepare(self) -> Norms:
        """Work out now what the next search would have to."""
        return self.view.norms

    def close(self) -> None:
        self._retire(keep=[])
        for _, resource in self._retired:
            resource.close()

    def _advance(self, connection: Connection, state: State) -> View:
        model = self._load(connection, state.model_key)
        # The target's indexes fill as its vectors arrive, so that the switch has nothing left to load.
        target = self._load(connection, state.next_model_key) if state.next_model_key else None
        in_use = [model, target] if target else [model]
        self._retire(keep=in_use)
        for loaded in in_use:
            for stream, key in loaded.networks.items():
                if key in self._feeds and self._feeds[key].missed_changes(state):
                    self._close_later(self._feeds.pop(key))
                if key not in self._feeds:
                    self._feeds[key] = self._make_feed(key, loaded.embedder.dimensions[stream])
                self._feeds[key].catch_up(connection, state)
        indexes = {stream: self._feeds[key].index for stream, key in model.networks.items()}
        next_index = self._feeds[target.networks["appearance"]].index if target else None
        old = self._view
        same_fit = old and (old.state.topology_version, old.model) == (state.topology_version, model)
        if old and same_fit and old.state.sequence >= state.pruned_through:
            topology = old.topology.after_changes(
                connection, model.networks["appearance"], old.state.sequence
            )
        else:
            topology = load_topology(connection, state.topology_version, model.networks["appearance"])
        if old and old.state.cameras_version == state.cameras_version:
            return replace(
                old,
                state=state,
                model=model,
                next_model=target,
                indexes=indexes,
                next_index=next_index,
                topology=topology,
            )
        keys = camera_keys(connection)
        names = {key: name for name, key in keys.items()}
        return View(
            state, model, target, indexes, next_index, keys, names, camera_standings(connection), topology
        )

    def _load(self, connection: Connection, key: int) -> Loaded:
        if key not in self._models:
            stored = read_model(connection, key)
            embedder = self._make_embedder(load_model(connection, stored))
            self._models[key] = Loaded(
                key, embedder, {name: stored.networks[name] for name in embedder.dimensions}
            )
        return self._models[key]

    def _retire(self, keep: list[Loaded]) -> None:
        for key in self._models.keys() - {loaded.key for loaded in keep}:
            self._close_later(self._models.pop(key).embedder)
        for key in self._feeds.keys() - {key for loaded in keep for key in loaded.networks.values()}:
            self._close_later(self._feeds.pop(key))

    def _close_later(self, resource: Closeable) -> None:
        self._retired.append((time.monotonic() + GRACE_SECONDS, resource))
