"""The fitted topology as one process holds it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from sqlalchemy import Connection

from resight.index.protocol import Index
from resight.ranking.site import FORMAT, Norms, Site
from resight.store.changes import rewritten_since
from resight.store.clocks import Correction, read_corrections
from resight.store.topology import Basis, read_fit

Publish = Callable[[Connection], bool]
"""Puts a fit in use, or returns False if another change overtook it."""


@dataclass(frozen=True, slots=True)
class Fitted:
    site: Site
    corrections: list[Correction]
    version: str | None = None
    fitted_us: int | None = None
    basis: Basis | None = None
    _norms: list[Norms] = field(default_factory=list, init=False)
    _measuring: threading.Lock = field(default_factory=threading.Lock, init=False)

    def norms(self, index: Index) -> Norms:
        """The first call takes a moment. Safe to call from any thread."""
        with self._measuring:
            if not self._norms:
                self._norms.append(Norms.measure(self.site, index.get(np.unique(self.site.sample_ids))))
        return self._norms[0]

    def after_changes(self, connection: Connection, network_key: int, sequence: int) -> Self:
        """Forget the norms if a crop that they came from has been erased or rewritten since `sequence`."""
        changed = rewritten_since(connection, network_key, sequence)
        return replace(self) if len(changed) and np.isin(changed, self.site.sample_ids).any() else self


def load_topology(connection: Connection, version: int, network_key: int) -> Fitted:
    corrections = read_corrections(connection)
    stored = read_fit(connection, version)
    if stored is None or stored.basis.format > FORMAT:
        return Fitted(Site(), corrections)
    site = Site.from_bytes(stored.data, stored.basis.format)
    if stored.basis.network_key != network_key:
        site = site.for_another_network()
    return Fitted(site, corrections, str(version), stored.fitted_us, stored.basis)
