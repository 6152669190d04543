"""Each picture is embedded once by each network, and kept in a folder between runs."""

from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.sites.pictures import picture
from benchmarks.sites.recordings import Shots
from resight.embedding.bundle import Bundle
from resight.embedding.embedder import Embedder

_BATCH = 64


class Embeddings:
    def __init__(self, bundle: Bundle, folder: Path) -> None:
        self.bundle = bundle
        self._file = folder / f"{bundle.id}.npz"
        self._known: dict[str, tuple[np.ndarray, int]] = {}
        if self._file.exists():
            with np.load(self._file) as arrays:
                rows = zip(arrays["vectors"], arrays["flaws"], strict=True)
                self._known = dict(zip(arrays["names"].tolist(), rows, strict=True))

    def of(self, shots: Shots) -> np.ndarray:
        return np.array([vector for vector, _ in self._look_up(shots)], np.float32)

    def flaws_of(self, shots: Shots) -> np.ndarray:
        return np.array([flaws for _, flaws in self._look_up(shots)], np.int8)

    def _look_up(self, shots: Shots) -> list[tuple[np.ndarray, int]]:
        named = [
            (f"{how} {path}", path, how) for path, how in zip(shots.paths, shots.alterations, strict=True)
        ]
        if missing := [row for row in named if row[0] not in self._known]:
            self._embed(missing)
        return [self._known[name] for name, _, _ in named]

    def _embed(self, missing: list[tuple[str, Path, str]]) -> None:
        with closing(Embedder(self.bundle)) as embedder:
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                cutouts = [embedder.cut(picture(path, how), ["appearance"]) for _, path, how in batch]
                for (name, _, _), cutout, vectors in zip(
                    batch, cutouts, embedder.embed(cutouts), strict=True
                ):
                    self._known[name] = vectors["appearance"].astype(np.float16), int(cutout.flaws)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        vectors, flaws = zip(*self._known.values(), strict=True)
        np.savez(self._file, names=list(self._known), vectors=vectors, flaws=flaws)
