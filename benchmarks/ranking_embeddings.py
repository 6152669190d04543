"""`python -m benchmarks.ranking_embeddings DATA OUT.npz`: embed a data set once, for the ranking checks."""

import argparse
import io
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.embedding.embedder import Embedder
from resight.embedding.images import decode
from resight.evaluation.layouts import load_dataset

# Blur radius in pixels, the share kept of red, green and blue, and how far black is lifted.
MONITORS = {"mild": (1, (0.85, 0.9, 1.0), 15), "harsh": (2, (0.7, 0.85, 1.05), 25)}


def photograph(data: bytes, blur: float, tint: tuple[float, ...], lift: int) -> bytes:
    """Imitate a photo of a monitor that shows the crop."""
    pixels = np.asarray(decode(data).filter(ImageFilter.GaussianBlur(blur))) * tint + lift
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def embed(embedder: Embedder, images: list[bytes]) -> np.ndarray:
    batches = (
        [embedder.cut(image, ["appearance"]) for image in images[at : at + 64]]
        for at in range(0, len(images), 64)
    )
    return np.array(
        [vectors["appearance"] for batch in batches for vectors in embedder.embed(batch)], np.float16
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ranking_embeddings", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "out", type=Path, help="OUT-mild.npz and OUT-harsh.npz get the queries as photos of a monitor"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()

    dataset = load_dataset(arguments.data)
    arrays = {
        f"{split}_{column}": np.array([getattr(sample, column) for sample in getattr(dataset, split)])
        for split in ("train", "query", "gallery")
        for column in ("person", "camera", "seconds")
    }
    queries = [sample.path.read_bytes() for sample in dataset.query]
    with closing(Embedder(find_model(arguments.model))) as embedder:
        arrays["gallery_embedding"] = embed(
            embedder, [sample.path.read_bytes() for sample in dataset.gallery]
        )
        np.savez(arguments.out, **arrays, query_embedding=embed(embedder, queries))
        for name, monitor in MONITORS.items():
            photos = embed(embedder, [photograph(image, *monitor) for image in queries])
            np.savez(
                arguments.out.with_stem(f"{arguments.out.stem}-{name}"), **arrays, query_embedding=photos
            )


if __name__ == "__main__":
    main()
