"""A model ready to run: pictures in, a vector for each stream out."""

import logging
import sys
from collections.abc import Sequence

from loky import cpu_count

from resight.domain.columns import Vectors
from resight.domain.errors import InvalidInput, SetupError
from resight.domain.settings import Device
from resight.embedding.batching import Batcher
from resight.embedding.bundle import Bundle, Model, Stream, StreamName
from resight.embedding.cutting import Cutout, Cutter
from resight.embedding.decoders import Decoders
from resight.embedding.faces import FaceDetector
from resight.embedding.images import MAX_PIXELS
from resight.embedding.network import Network
from resight.embedding.regions import Box

logger = logging.getLogger(__name__)

# One interpreter decodes about as many crops as this many cores embed.
MANY_CORES = 8
MOST_DECODERS = 8
FEWEST_FOR_A_DECODER = 8


class Embedder:
    """Safe to share between threads. With external embeddings it checks pictures and embeds none."""

    def __init__(
        self,
        model: Model,
        *,
        device: Device = "cpu",
        or_cpu: bool = False,
        long_term: bool = False,
        faces: FaceDetector | None = None,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        """With `or_cpu`, a model that the GPU cannot take runs on the CPU, and `device` says so."""
        self.model = model
        self._cutter = Cutter(max_pixels, faces)
        self._unlimited = Cutter(sys.maxsize, faces)
        self.device = device
        try:
            self._networks = _load_networks(model, long_term, device)
        except SetupError as error:
            if device == "cpu" or not or_cpu:
                raise
            self.device, self._networks = "cpu", _load_networks(model, long_term, "cpu")
            logger.warning("%s runs on the CPU, because the GPU cannot take it. %s", model.id, error)
        cores = cpu_count()
        outrun = sys.platform == "linux" and faces is None and (self.device == "cuda" or cores >= MANY_CORES)
        self._decoders = Decoders(min(cores, MOST_DECODERS), max_pixels) if outrun else None
        if long_term and "head" not in self._networks:
            raise SetupError(f"Long-term mode needs a model with a head network, and {model.id} has none.")
        self.dimensions: dict[StreamName, int] = {"appearance": model.dimension}
        self.dimensions |= {name: network.stream.dimension for name, network in self._networks.items()}
        self._batchers = {name: Batcher(network) for name, network in self._networks.items()}

    @property
    def streams(self) -> list[StreamName]:
        """The streams that it can compute from a picture."""
        return list(self._networks)

    def require_network(self) -> None:
        if not self._networks:
            raise InvalidInput(f"This gallery uses {self.model.id} and has no network. Send an embedding.")

    def require_model(self, model_id: str | None) -> None:
        """Refuse embeddings unless their sender says that this model made them."""
        if model_id != self.model.id:
            sent = "is missing" if model_id is None else f"is {model_id[:80]!r}"
            raise InvalidInput(
                f"With embeddings, model must be {self.model.id!r}, as /health gives it; it {sent}."
            )

    def cut(self, data: bytes, streams: Sequence[StreamName], box: Box | None = None) -> Cutout:
        """Decode a picture, or the `box` of it, for these streams, or raise InvalidInput."""
        return self._cutter.cut(data, self._layouts(streams), box)

    def cut_stored(self, data: bytes, streams: Sequence[StreamName]) -> Cutout:
        """As `cut`, for a picture that was accepted once, whatever the limit on pixels is now."""
        return self._unlimited.cut(data, self._layouts(streams))

    def cut_all(self, pictures: Sequence[tuple[bytes, Sequence[StreamName]]]) -> list[Cutout | InvalidInput]:
        """Cut each picture for its streams, or give the reason why it cannot be."""
        orders = [(data, self._layouts(streams)) for data, streams in pictures]
        done: list[Cutout | None] = [None] * len(orders)
        if self._decoders and len(orders) >= FEWEST_FOR_A_DECODER:
            done = self._decoders.cut(orders)
        results: list[Cutout | InvalidInput] = []
        for order, cutout in zip(orders, done, strict=True):
            try:
                results.append(cutout or self._cutter.cut(*order))
            except InvalidInput as error:
                # Its traceback would keep the decoded picture in memory.
                results.append(InvalidInput(str(error)))
        return results

    def extract(self, data: bytes, box: Box | None) -> tuple[bytes, str]:
        """Return a file and its media type: the picture as it is, or a PNG of its `box` and nothing else."""
        if box is None:
            return data, self.cut(data, []).media_type
        return self._cutter.png(data, box), "image/png"

    def embed(self, cutouts: Sequence[Cutout], *, urgent: bool = False) -> list[dict[StreamName, Vectors]]:
        """Return each cutout's vector for each stream that it was cut for. Urgent work overtakes the rest."""
        running = []
        for name, batcher in self._batchers.items():
            if rows := [row for row, cutout in enumerate(cutouts) if name in cutout.pixels]:
                batch = [cutouts[row].pixels[name] for row in rows]
                running.append((name, rows, batcher.submit(batch, urgent=urgent)))
        results: list[dict[StreamName, Vectors]] = [{} for _ in cutouts]
        for name, rows, done in running:
            for row, vector in zip(rows, done.result(), strict=True):
                results[row][name] = vector
        return results

    def close(self) -> None:
        for batcher in self._batchers.values():
            batcher.close()
        if self._decoders:
            self._decoders.close()

    def _layouts(self, streams: Sequence[StreamName]) -> dict[StreamName, Stream]:
        return {name: self._networks[name].stream for name in streams}


def _load_networks(model: Model, long_term: bool, device: Device) -> dict[StreamName, Network]:
    if not isinstance(model, Bundle):
        return {}
    return {
        name: Network(stream, model.graphs[name], device=device)
        for name, stream in model.manifest.streams.items()
        if long_term or name == "appearance"
    }
