"""`python -m benchmarks.long_term_fit MARKET`: the constants of `Fusion`, from the training split alone.

The queries are the people whom `resight-train` keeps back, as they are and in strangers' clothes.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.long_term_proxy import in_strangers_clothes
from resight.domain.columns import Crops
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.embedding.embedder import Embedder
from resight.evaluation.layouts import Samples, load_dataset
from resight.evaluation.protocols import Trial
from resight.evaluation.scoring import score_similarities
from resight.ranking.arrays import largest, softmax
from resight.ranking.fit.scale import measure_plain_scale
from resight.ranking.fusion import Fusion, above, stranger_level
from resight.ranking.scale import Scale
from resight_training.crops import hold_out

HELD_OUT = 0.04
CHANGED = 0.1
"""The share of true matches that are taken to be in other clothes."""
FITTED = ("head_share", "changed_slope", "changed_offset", "sharpness")
RIVALS = 300

Streams = dict[str, np.ndarray]


@dataclass(frozen=True)
class Searches:
    """Each query's right answers and closest rivals, as [queries, candidates] arrays."""

    streams: list[np.ndarray]
    right: np.ndarray

    @classmethod
    def of(cls, trial: Trial, streams: list[np.ndarray]) -> "Searches":
        right, ignored = map(np.array, zip(*map(trial.judge, trial.query), strict=True))
        kept = largest(np.maximum(streams[0], streams[1]) + 9 * right - 9 * ignored, RIVALS)
        right, *streams = (np.take_along_axis(part, kept, 1)[right.any(1)] for part in (right, *streams))
        return cls(streams, right)

    def loss(self, fusion: Fusion, scale: Scale) -> float:
        """How surprised the fusion is that a right answer, and not a rival, is the person."""
        logits = fusion(scale, *self.streams, 1) * fusion.sharpness / (scale.nearest - scale.stranger)
        return float(-np.log((softmax(logits) * self.right).sum(axis=1)).mean())


def embed(embedder: Embedder, samples: Samples) -> Streams:
    cutouts = (embedder.cut(sample.path.read_bytes(), embedder.streams) for sample in samples)
    vectors = [embedder.embed([cutout])[0] for cutout in cutouts]
    return {name: np.array([each[name] for each in vectors]) for name in embedder.streams}


def compare(queries: Streams, gallery: Streams) -> list[np.ndarray]:
    appearance, *others = (queries[name] @ gallery[name].T for name in ("appearance", "head", "body"))
    return [appearance, *(above(each, np.array([[stranger_level(row)] for row in each])) for each in others)]


def fit(unaltered: Searches, changed: Searches, scale: Scale) -> Fusion:
    """Nudge one constant at a time while that helps, in ever smaller steps."""

    def loss(fusion: Fusion) -> float:
        return (1 - CHANGED) * unaltered.loss(fusion, scale) + CHANGED * changed.loss(fusion, scale)

    best = Fusion()
    for step in (0.2, 0.05, 0.01):
        while True:
            nudged = [
                replace(best, **{name: getattr(best, name) * (1 + sign * step)})
                for name in FITTED
                for sign in (-1, 1)
            ]
            if (better := min(best, *nudged, key=loss)) is best:
                break
            best = better
    return best


def main(market: Path, model: str, folder: Path) -> None:
    seen, unseen = hold_out(load_dataset(market).train, HELD_OUT)
    # Whoever lends their clothes must not be in the gallery.
    lenders = tuple(sample for sample in seen if sample.person % 8 == 0)
    gallery = unseen + tuple(sample for sample in seen if sample.person % 8)[::2]
    embedder = Embedder(find_model(model), long_term=True)
    stored = embed(embedder, gallery)
    queries = {"unaltered": unseen, "changed": in_strangers_clothes(unseen * 2, lenders, folder / "changed")}
    trials = {name: Trial("standard", asked, gallery) for name, asked in queries.items()}
    streams = {name: compare(embed(embedder, asked), stored) for name, asked in queries.items()}
    embedder.close()

    rows, cameras = np.arange(len(unseen)), np.array([int(sample.camera) for sample in unseen])
    scale = measure_plain_scale(
        Crops(rows, stored["appearance"][rows], cameras, np.zeros(len(rows)), rows, 0 * rows)
    )
    fusion = fit(*(Searches.of(trials[name], streams[name]) for name in queries), scale)
    print(fusion)
    for name, trial in trials.items():
        alone, fused = streams[name][0], fusion(scale, *streams[name], 1)
        print(
            f"{name}: appearance {score_similarities(trial, alone)}, fused {score_similarities(trial, fused)}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_term_fit", description=__doc__)
    parser.add_argument("market", type=Path, help="Market-1501's folder")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    with tempfile.TemporaryDirectory(prefix="resight-fusion-") as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
