"""The fitted topology as one process holds it."""

from dataclasses import dataclass

from sqlalchemy import Connection

from resight.ranking.site import FORMAT, Site
from resight.store.clocks import Correction, read_corrections
from resight.store.topology import Basis, read_fit


@dataclass(frozen=True, slots=True)
class Fitted:
    site: Site
    corrections: list[Correction]
    version: str | None = None
    fitted_us: int | None = None
    basis: Basis | None = None


def load_topology(connection: Connection, version: int, network_key: int) -> Fitted:
    corrections = read_corrections(connection)
    stored = read_fit(connection, version)
    if stored is None or stored.basis.format != FORMAT:
        return Fitted(Site(), corrections)
    site = Site.from_bytes(stored.data)
    if stored.basis.network_key != network_key:
        site = site.for_another_network()
    return Fitted(site, corrections, str(version), stored.fitted_us, stored.basis)
