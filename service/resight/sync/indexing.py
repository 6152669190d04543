"""Where the indexes live: in this process, or in the Milvus that RESIGHT_INDEX_URL names."""

from resight.domain.errors import SetupError
from resight.domain.settings import Device, Settings
from resight.index.segmented import SegmentedIndex
from resight.store.database import Database
from resight.store.writer import Writer
from resight.sync.feed import Feed
from resight.sync.follower import Follower
from resight.sync.jobs import Jobs

FEEDING_PAUSE_SECONDS = 1


class Indexing:
    """Imports pymilvus only when it is asked for, as it is an extra."""

    def __init__(self, settings: Settings, database: Database, device: Device) -> None:
        self._database = database
        self._device = device
        self._milvus = None
        if settings.index_url:
            try:
                from resight.sync.milvus.server import Milvus
            except ImportError as error:
                raise SetupError("RESIGHT_INDEX_URL needs the milvus extra: resight[milvus].") from error
            self._milvus = Milvus(settings.index_url.get_secret_value())

    def make_feed(self, network_key: int, dimension: int) -> Feed:
        if self._milvus is None:
            return Feed(network_key, SegmentedIndex(dimension, self._device))
        from resight.sync.milvus.replica import MilvusFeed

        return MilvusFeed(self._milvus, self._database, network_key, dimension)

    def start_feeder(self, jobs: Jobs, writer: Writer, follower: Follower) -> None:
        if self._milvus is None:
            return
        from resight.sync.milvus.feeder import MilvusFeeder

        feeder = MilvusFeeder(self._milvus, self._database, writer, jobs.stopping)

        def feed() -> None:
            models = follower.catch_up().models
            feeder.work(
                {key: m.embedder.dimensions[name] for m in models for name, key in m.networks.items()}
            )

        jobs.every(FEEDING_PAUSE_SECONDS, "milvus-feeder", feed)

    def close(self) -> None:
        if self._milvus:
            self._milvus.close()
