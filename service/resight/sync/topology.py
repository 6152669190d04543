"""The fitted topology as one process holds it."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from resight.domain.columns import Vectors
from resight.index.protocol import Index
from resight.ranking.site import FORMAT, Site
from resight.ranking.typicality import Typicality
from resight.store.clocks import Correction, read_corrections
from resight.store.topology import Basis, read_fit


@dataclass(frozen=True, slots=True)
class Fitted:
    site: Site
    corrections: list[Correction]
    version: str | None = None
    fitted_us: int | None = None
    basis: Basis | None = None
    _typicality: list[Typicality | None] = field(default_factory=list)

    def is_typical(self, probes: Vectors, index: Index) -> bool:
        """Whether the calibration holds for these probes. The first call takes a moment."""
        if not self._typicality:
            self._typicality.append(Typicality.measure(index.get(self.site.reference_ids), self.site.scale))
        return (typicality := self._typicality[0]) is None or typicality.covers(probes)


def load_topology(connection: Connection, version: int, network_key: int) -> Fitted:
    corrections = read_corrections(connection)
    stored = read_fit(connection, version)
    if stored is None or stored.basis.format != FORMAT:
        return Fitted(Site(), corrections)
    site = Site.from_bytes(stored.data)
    if stored.basis.network_key != network_key:
        site = site.for_another_network()
    return Fitted(site, corrections, str(version), stored.fitted_us, stored.basis)
