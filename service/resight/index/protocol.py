"""What every index offers."""

from typing import Protocol

from resight.domain.columns import Crops, Filter, Ids, Vectors, Window


class Index(Protocol):
    """One stream's vectors. One thread at a time may change it, while any number read it."""

    def __len__(self) -> int: ...

    def add(self, crops: Crops) -> None:
        """Add crops that the index does not hold, in any order of id and time."""

    def remove(self, ids: Ids) -> None:
        """Forget these crops; unknown ids are passed over. They may be added again."""

    def get(self, ids: Ids) -> Crops:
        """Return those of the crops that are held, in the order asked, with float32 vectors."""

    def search(self, queries: Vectors, *, limit: int, where: Filter) -> Crops:
        """Return each query's `limit` nearest crops by cosine, once each, in no set order.

        `queries` is [q, dimension], of unit rows. The filter applies before the cut. Vectors are float32.
        """

    def timeline(self, window: Window) -> Crops:
        """Return the window's crops in order of time, without their vectors."""

    def settle(self) -> None:
        """Wait until what was added is searched at full speed."""

    def close(self) -> None: ...
