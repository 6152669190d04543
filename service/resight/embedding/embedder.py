"""A model ready to run: pictures in, a vector for each stream out."""

import io
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from PIL import Image

from resight.domain.columns import Vectors
from resight.domain.errors import InvalidInput, SetupError
from resight.embedding.batching import Batcher
from resight.embedding.bundle import Bundle, Model, StreamName
from resight.embedding.faces import FaceDetector
from resight.embedding.images import MAX_PIXELS, open_image, to_rgb
from resight.embedding.network import Device, Network
from resight.embedding.regions import Box, Pixels, head_quality, region_pixels

LARGE_PIXELS = 2_000_000


@dataclass(frozen=True, slots=True)
class Cutout:
    """One picture, reduced to what the networks take."""

    media_type: str
    pixels: dict[StreamName, Pixels]
    head_source: str | None = None
    head_quality: float | None = None


class Embedder:
    """Safe to share between threads. With external embeddings it checks pictures and embeds none."""

    def __init__(
        self,
        model: Model,
        *,
        device: Device = "cpu",
        long_term: bool = False,
        faces: FaceDetector | None = None,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        self.model = model
        self._faces = faces
        self._max_pixels = max_pixels
        self._large_decode = threading.Lock()
        self._networks: dict[StreamName, Network] = {}
        if isinstance(model, Bundle):
            for name, stream in model.manifest.streams.items():
                if long_term or name == "appearance":
                    self._networks[name] = Network(stream, model.graphs[name], device=device)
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
        opened = open_image(data, max_pixels=self._max_pixels)
        # Cameras and phones write JPEG files that Pillow calls MPO.
        media_type = "image/jpeg" if opened.format == "MPO" else opened.get_format_mimetype() or ""
        # A large photo decodes to hundreds of megabytes, so those take turns.
        with self._large_decode if opened.width * opened.height > LARGE_PIXELS else nullcontext():
            image = to_rgb(opened) if box is None else _inside(to_rgb(opened), box)
            found = self._faces.find(image) if self._faces and {"head", "body"} & {*streams} else None
            face = found.box if found else None
            pixels = {}
            for name in streams:
                stream = self._networks[name].stream
                pixels[name] = region_pixels(image, stream.region, stream.height, stream.width, face)
            if "head" not in pixels:
                return Cutout(media_type, pixels)
            quality = head_quality(image.size, face, looked=self._faces is not None)
            return Cutout(media_type, pixels, "face" if face else "proportion", quality)

    def extract(self, data: bytes, box: Box | None) -> tuple[bytes, str]:
        """Return a file and its media type: the picture as it is, or a PNG of its `box` and nothing else."""
        if box is None:
            return data, self.cut(data, []).media_type
        with self._large_decode:
            part = _inside(to_rgb(open_image(data, max_pixels=self._max_pixels)), box)
        part.info.clear()
        part.save(file := io.BytesIO(), "PNG")
        return file.getvalue(), "image/png"

    def embed(self, cutouts: Sequence[Cutout], *, urgent: bool = False) -> list[dict[StreamName, Vectors]]:
        """Return each cutout's vector for each stream that it was cut for. Urgent work overtakes the rest."""
        running = []
        for name, batcher in self._batchers.items():
            if rows := [row for row, cutout in enumerate(cutouts) if name in cutout.pixels]:
                batch = np.stack([cutouts[row].pixels[name] for row in rows])
                running.append((name, rows, batcher.submit(batch, urgent=urgent)))
        results: list[dict[StreamName, Vectors]] = [{} for _ in cutouts]
        for name, rows, done in running:
            for row, vector in zip(rows, done.result(), strict=True):
                results[row][name] = vector
        return results

    def close(self) -> None:
        for batcher in self._batchers.values():
            batcher.close()


def _inside(image: Image.Image, box: Box) -> Image.Image:
    left, top = max(round(box.left), 0), max(round(box.top), 0)
    right, bottom = min(round(box.right), image.width), min(round(box.bottom), image.height)
    if left >= right or top >= bottom:
        raise InvalidInput(f"The box holds no part of the {image.width}x{image.height} image.")
    return image.crop((left, top, right, bottom))
