"""`python -m benchmarks.ranking_checks FILE.npz`: does the joint metric hold up when time misleads?

Each check builds a gallery in a temporary service, fits it with no labels, and calls the search behind
POST /query with its defaults. The file is in the layout that `resight evaluate` takes, with times.
"""

import argparse
import gc
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from resight.app import Resight, open_resight
from resight.domain.callers import SYSTEM
from resight.domain.columns import Crops, Filter
from resight.domain.settings import Settings
from resight.evaluation.embeddings import load_embeddings
from resight.evaluation.layouts import Sample
from resight.evaluation.protocols import Trial
from resight.evaluation.scoring import Scores, score_rankings
from resight.index.protocol import Index
from resight.index.segmented import select_nearest
from resight.ranking.arrays import largest
from resight.schemas.gallery import NewCrops
from resight.schemas.query import Matches, Query
from resight.schemas.topology import NewFit

DAY = 86_400
DISTRACTOR = 0


@dataclass(frozen=True)
class Split:
    vectors: np.ndarray
    people: np.ndarray
    cameras: np.ndarray
    seconds: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        return Split(self.vectors[rows], self.people[rows], self.cameras[rows], self.seconds[rows])

    def samples(self) -> tuple[Sample, ...]:
        return tuple(
            Sample(Path(), *labels)
            for labels in zip(self.people.tolist(), self.cameras.tolist(), strict=True)
        )


def load(path: Path) -> tuple[Split, Split]:
    dataset, embeddings = load_embeddings(path)
    return tuple(
        Split(
            *map(
                np.array,
                zip(*((embeddings[s.path], s.person, s.camera, s.seconds) for s in part), strict=True),
            )
        )
        for part in (dataset.query, dataset.gallery)
    )


@dataclass(frozen=True)
class Edited:
    """An index as it would be with other times for a few crops, without the cost of rebuilding it."""

    index: Index
    crops: Crops

    def get(self, ids: np.ndarray) -> Crops:
        return self.index.get(ids)

    def search(self, queries: np.ndarray, *, limit: int, where: Filter) -> Crops:
        found = self.index.search(queries, limit=limit + len(self.crops), where=where)
        edited = select_nearest(self.crops, queries, limit=limit, where=where)
        found = Crops.concatenate([found[~np.isin(found.ids, self.crops.ids, kind="sort")], edited])
        return found[largest(found.vectors @ queries[0], limit)]


class Gallery:
    """A running service. Only `scored` can hold right answers; `others` are further crops of strangers."""

    def __init__(self, service: Resight, scored: Split, others: Iterable[Split]) -> None:
        self._service, self._scored = service, scored
        self._model = service.context.follower.view.model.embedder.model.id
        self._ids = np.array(self._add(scored), np.int64)
        self._positions = {str(crop_id): position for position, crop_id in enumerate(self._ids)}
        for split in others:
            self._add(split)
        service.administering.fit(SYSTEM, NewFit())

    def _add(self, split: Split) -> list[int]:
        ids = []
        for start in range(0, len(split.people), 1000):
            part = split[start : start + 1000]
            rows = zip(part.vectors.tolist(), part.cameras.tolist(), part.seconds.tolist(), strict=True)
            crops = [
                {"embedding": vector, "camera_id": camera, "timestamp": at} for vector, camera, at in rows
            ]
            ids += [
                int(added.id)
                for added in self._service.ingest.add(SYSTEM, NewCrops(crops=crops, model=self._model))
            ]
        return ids

    def ask(self, queries: Split, row: int, **options: object) -> Matches:
        probe = {
            "embedding": queries.vectors[row].tolist(),
            "camera_id": str(queries.cameras[row]),
            "timestamp": float(queries.seconds[row]),
        }
        return self._service.searching.query(SYSTEM, Query(probes=[probe], model=self._model, **options))

    def people_of(self, reply: Matches) -> np.ndarray:
        return self._scored.people[[self._positions[match.crop_id] for match in reply.matches]]

    def score(self, queries: Split, *, late: float = 0, **options: object) -> Scores:
        """`late` moves each query's right answers, and nothing else, by that many seconds while it is asked."""
        stranger = len(self._ids)
        trial = Trial("standard", queries.samples(), (*self._scored.samples(), Sample(Path(), -1, "")))
        rankings = []
        for row, probe in enumerate(trial.query):
            with self._moved(self._ids[trial.judge(probe)[0][:-1]], late):
                reply = self.ask(queries, row, top_k=1000, **options)
            rankings.append([self._positions.get(match.crop_id, stranger) for match in reply.matches])
        return score_rankings(trial, rankings)

    @contextmanager
    def _moved(self, ids: np.ndarray, seconds: float) -> Iterator[None]:
        if not seconds:
            yield
            return
        indexes = self._service.context.follower.catch_up().indexes
        index = indexes["appearance"]
        crops = index.get(np.unique(ids))
        indexes["appearance"] = Edited(index, replace(crops, seconds=crops.seconds + seconds))
        yield
        indexes["appearance"] = index


@contextmanager
def gallery_of(scored: Split, others: Iterable[Split] = ()) -> Iterator[Gallery]:
    with tempfile.TemporaryDirectory() as folder:
        model = f"external-{scored.vectors.shape[1]}"
        settings = Settings.model_construct(data_dir=Path(folder), model=model, device="cpu", refit_seconds=0)
        with open_resight(settings) as service:
            yield Gallery(service, scored, others)


def show(name: str, scores: Scores, beside: Scores | None = None) -> Scores:
    figures = np.array([scores.rank1, scores.cmc[19], scores.mean_ap])
    line = f"{name:<44} rank-1 {figures[0]:6.2f}  rank-20 {figures[1]:6.2f}  mAP {figures[2]:6.2f}"
    if beside:
        line += "   ({:+.2f} {:+.2f} {:+.2f})".format(
            *figures - [beside.rank1, beside.cmc[19], beside.mean_ap]
        )
    print(line, flush=True)
    return scores


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between stated and true shares over ten bins of equal width, in points."""
    bins = np.minimum(probabilities * 10, 9).astype(int).ravel()
    return 100 * np.abs(np.bincount(bins, (probabilities - right).ravel())).sum() / len(bins)


class Checks:
    def __init__(self, queries: Split, gallery: Split, other_probes: dict[str, Split]) -> None:
        self.queries, self.gallery, self._other_probes = queries, gallery, other_probes

    def joint(self) -> Scores:
        with gallery_of(self.gallery) as gallery:
            return show("joint", gallery.score(self.queries))

    def thief(self) -> None:
        """Differences are from visual."""
        with gallery_of(self.gallery) as gallery:
            visual = show("visual", gallery.score(self.queries, metric="visual", rerank=False))
            for name, late in (("an hour", 3600), ("a day", DAY), ("a week", 7 * DAY)):
                show(f"true matches {name} late", gallery.score(self.queries, late=late), visual)
            wrong = replace(self.queries, seconds=self.queries.seconds + 600)
            show("probe's time ten minutes off", gallery.score(wrong), visual)
        random = np.random.default_rng(0)
        self._changed(
            "all times shuffled",
            visual,
            lambda split: replace(split, seconds=random.permutation(split.seconds)),
        )

    def site(self) -> None:
        """Differences are from joint."""
        joint = self.joint()
        names, start = np.unique(self.gallery.cameras), self.gallery.seconds.min()
        renamed = np.array([f"door {number}" for number in np.random.default_rng(0).permutation(len(names))])
        self._changed(
            "cameras renamed", joint, lambda s: replace(s, cameras=renamed[np.searchsorted(names, s.cameras)])
        )
        self._changed(
            "times stretched threefold", joint, lambda s: replace(s, seconds=start + 3 * (s.seconds - start))
        )
        self._changed(
            "one clock two minutes off",
            joint,
            lambda s: replace(s, seconds=s.seconds + 120 * (s.cameras == names[0])),
        )
        self._changed("people spread over 30 days", joint, _spread)

    def month(self) -> None:
        """The same crowd of other people on each of 29 more days. Differences are from visual in that gallery."""
        with gallery_of(self.gallery, _other_days(self.gallery)) as gallery:
            visual = show("busy month, visual", gallery.score(self.queries, metric="visual", rerank=False))
            show("busy month, joint", gallery.score(self.queries), visual)

    def small(self) -> None:
        """Differences are from the same search without re-ranking."""
        order = np.random.default_rng(0).permutation(len(self.gallery.people))
        shuffled = self.gallery[order]
        few = np.random.default_rng(0).permutation(np.unique(self.queries.people))[:30]
        galleries = {
            "one crop a person": shuffled[np.unique(shuffled.people, return_index=True)[1]],
            "30 people": self.gallery[np.isin(self.gallery.people, few)],
        }
        for name, crops in galleries.items():
            queries = self.queries[np.isin(self.queries.people, crops.people)]
            with gallery_of(crops) as gallery:
                show(name, gallery.score(queries), gallery.score(queries, rerank=False))

    def absent(self) -> None:
        """Half of the people are removed, and the probe's camera is excluded."""
        people = np.unique(self.gallery.people[self.gallery.people != DISTRACTOR])
        removed = np.random.default_rng(0).permutation(people)[::2]
        with gallery_of(self.gallery[~np.isin(self.gallery.people, removed)]) as gallery:
            for name, queries in {"as they are": self.queries, **self._other_probes}.items():
                asked = enumerate(queries.cameras.tolist())
                replies = [gallery.ask(queries, row, exclude_cameras=[camera]) for row, camera in asked]
                answers = np.array([str(reply.confident) for reply in replies])
                absent = np.isin(queries.people, removed)
                for kind, given in (("absent", answers[absent]), ("present", answers[~absent])):
                    shares = (
                        f"{each} {100 * (given == each).mean():5.1f}%" for each in ("True", "False", "None")
                    )
                    print(f"probes {name}, {kind}: confident is {', '.join(shares)}")
                judged = np.flatnonzero(answers != "None")
                stated = np.array([[match.probability for match in replies[row].matches] for row in judged])
                right = np.array([gallery.people_of(replies[row]) == queries.people[row] for row in judged])
                first, all_20 = calibration_error(stated[:, 0], right[:, 0]), calibration_error(stated, right)
                print(
                    f"probes {name}: calibration error {first:.1f} for the first match, {all_20:.1f} for all 20"
                )

    def _changed(self, name: str, beside: Scores, change) -> None:
        with gallery_of(change(self.gallery)) as gallery:
            show(name, gallery.score(change(self.queries)), beside)


def _spread(split: Split) -> Split:
    days = np.where(split.people == DISTRACTOR, np.arange(len(split.people)), split.people) % 30
    return replace(split, seconds=split.seconds + DAY * days)


def _other_days(gallery: Split) -> Iterator[Split]:
    """Make new people by reflecting the gallery along a random half of its principal axes.

    That keeps how one person's crops vary and how strangers differ. The leading axes are left alone, as many as
    makes new people resemble the real ones as closely, at the 99.99th percentile, as real strangers do.
    """
    vectors = gallery.vectors.astype(np.float32)
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]
    coordinates, random = vectors @ axes, np.random.default_rng(0)
    probes = np.flatnonzero(gallery.people != DISTRACTOR)[::40]
    real = np.quantile((vectors[probes] @ vectors.T)[gallery.people[probes, None] != gallery.people], 0.9999)

    def reflected(kept: int) -> np.ndarray:
        signs = np.where(np.arange(len(axes)) < kept, 1, random.choice([-1, 1], len(axes))).astype(np.float32)
        return coordinates * signs @ axes.T

    kept = next(
        count
        for count in range(0, len(axes) + 4, 4)
        if np.quantile(vectors[probes] @ reflected(count).T, 0.9999) >= real
    )
    for day in (*range(-15, 0), *range(1, 15)):
        yield replace(gallery, vectors=reflected(kept), seconds=gallery.seconds + day * DAY)


def main() -> None:
    names = ("thief", "site", "absent", "small", "month")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ranking_checks", description=__doc__)
    parser.add_argument("embeddings", type=Path)
    parser.add_argument("--only", nargs="+", choices=("joint", *names), default=names)
    parser.add_argument(
        "--people", choices=("all", "even", "odd"), default="all", help="whose queries to ask"
    )
    parser.add_argument("--every", type=int, default=1, help="ask only every nth query")
    parser.add_argument(
        "--probes",
        type=Path,
        nargs="+",
        default=[],
        help="the same queries, embedded otherwise, for `absent`",
    )
    arguments = parser.parse_args()

    gc.set_threshold(20_000)
    queries, gallery = load(arguments.embeddings)
    parity = {"all": (0, 1), "even": (0,), "odd": (1,)}[arguments.people]
    rows = np.flatnonzero(np.isin(queries.people % 2, parity))[:: arguments.every]
    checks = Checks(queries[rows], gallery, {path.stem: load(path)[0][rows] for path in arguments.probes})
    for name in arguments.only:
        getattr(checks, name)()


if __name__ == "__main__":
    main()
