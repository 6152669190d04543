"""What `adapt` learns from: footage, its pictures, and what the starting network makes of them."""

import time
from dataclasses import dataclass
from typing import Self

from resight.client import Client
from resight.domain.columns import Vectors
from resight.domain.errors import TooLittle
from resight.embedding.network import Network
from resight.embedding.regions import Pixels
from resight.ranking.fit.visits import CROPS_A_VISIT
from resight.schemas.learning import Footage
from resight.sources.footage import fetch_pixels

MAX_CROPS = 20_000
LEAST_CROPS = 200


@dataclass(frozen=True, slots=True)
class Material:
    footage: Footage
    pixels: Pixels
    vectors: Vectors
    embedding_seconds: float

    @classmethod
    def embed(cls, footage: Footage, pixels: Pixels, network: Network) -> Self:
        started, vectors = time.monotonic(), network.embed_all(pixels)
        return cls(footage, pixels, vectors, time.monotonic() - started)

    @classmethod
    def fetch(cls, client: Client, footage: Footage, network: Network, case: str | None) -> Self:
        """Read through the API, so that the audit log records every picture taken."""
        require_enough_crops(len(footage.crops))
        footage, [pixels] = fetch_pixels(client, footage, [network.stream], case)
        require_enough_crops(len(footage.crops))
        return cls.embed(footage, pixels, network)


def require_enough_crops(count: int) -> None:
    if count < LEAST_CROPS:
        raise TooLittle(
            f"Adapting needs at least {LEAST_CROPS} crops with images, counting at most {CROPS_A_VISIT} "
            f"of each visit. There are {count}; a few thousand work well."
        )
