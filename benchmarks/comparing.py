"""Check the label-free score of `resight model compare` against labels, and the worker against impostors."""

import argparse
import tempfile
from dataclasses import replace
from datetime import timedelta
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.impostors import memoriser, scrambled
from benchmarks.sites import recordings
from benchmarks.sites.networks import BLIND_FILE, blind_bundle
from benchmarks.sites.recordings import Shots
from benchmarks.sites.scenarios import VARIANTS
from resight.client import Client, NewCrop
from resight.domain.settings import Settings
from resight.embedding.bundle import Bundle, find_bundle
from resight.embedding.network import Network
from resight.evaluation.comparing import compare
from resight.evaluation.plausibility import plausible_shares, with_margin
from resight.evaluation.runner import temporary_server
from resight.schemas.learning import COMPARED_CROPS
from resight.sources.footage import Embedded, travel_times_of
from resight_training.adapt import labelling
from resight_training.adapt.adapting import Adaptation, Tuning
from resight_training.learn.schedule import Schedule
from resight_training.learn.shelf import Shelf
from resight_training.learn.worker import Policy, Worker


class Recorded:
    """A network whose embeddings are kept, to be scored by labels too."""

    def __init__(self, network: Network, kept: list[np.ndarray]) -> None:
        self._network, self._kept = network, kept

    def embed_all(self, pixels: np.ndarray) -> np.ndarray:
        self._kept.append(self._network.embed_all(pixels))
        return self._kept[-1]


def upload(client: Client, shots: Shots) -> dict[str, int]:
    """Return each crop's person. The server is told of none."""
    people = {}
    for start in range(0, len(shots), 500):
        some = shots[start : start + 500]
        rows = zip(some.paths, some.cameras.tolist(), some.seconds.tolist(), strict=True)
        added = client.add(
            [NewCrop(image=path.read_bytes(), camera_id=camera, timestamp=at) for path, camera, at in rows]
        )
        people |= dict(zip((crop.id for crop in added), some.people.tolist(), strict=True))
    client.fit_topology()
    return people


def mean_ap(vectors: np.ndarray, people: np.ndarray, cameras: np.ndarray) -> float:
    """Each crop searches the other cameras."""
    precisions = []
    for row in np.flatnonzero(people > 0)[::3]:
        others = np.flatnonzero(cameras != cameras[row])
        ranks = 1 + np.flatnonzero(
            people[others[np.argsort(-(vectors @ vectors[row])[others])]] == people[row]
        )
        if len(ranks):
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return 100 * float(np.mean(precisions))


def check_order(client: Client, bundles: list[Bundle], person_of: dict[str, int]) -> None:
    kept = []
    result = compare(
        client,
        bundles,
        client.footage(limit=COMPARED_CROPS),
        track=lambda all_: [Recorded(each, kept) for each in all_],
    )
    people = np.array([person_of[crop.id] for crop in result.footage.crops])
    seen = [Embedded.of(result.footage, vectors) for vectors in kept]
    cleaned = [each.without_casts() for each in seen]
    truths = {
        "plain": [mean_ap(each.crops.vectors, people, each.crops.cameras) for each in seen],
        "without casts": [mean_ap(each.vectors, people, each.cameras) for each in cleaned],
    }
    print(f"{len(people)} crops; chance gives {result.chance:.1f}%")
    print("| Network | Plausible | mAP, plain | mAP, without casts | Crops a second |")
    for score, plain, clean in sorted(
        zip(result.scores, *truths.values(), strict=True), key=lambda row: -row[0].plausible
    ):
        plausible = f"{score.plausible:.1f} ± {score.margin:.1f}"
        print(f"| {score.model} | {plausible} | {plain:.1f} | {clean:.1f} | {score.crops_per_second:.0f} |")
    shares, _ = plausible_shares(cleaned, travel_times_of(result.footage))
    gains = {
        pair: with_margin(shares[pair[0]] - shares[pair[1]]) for pair in combinations(range(len(bundles)), 2)
    }
    clear = {pair: gain for pair, (gain, margin) in gains.items() if abs(gain) > margin}
    for name, truth in truths.items():
        wrong = [
            (bundles[a].id, bundles[b].id)
            for (a, b), gain in clear.items()
            if gain * (truth[a] - truth[b]) < 0
        ]
        print(f"mAP, {name}: {len(clear)} of {len(gains)} pairs are told apart; in the wrong order: {wrong}")


def check_worker(client: Client, person_of: dict[str, int], minutes: float, folder: Path) -> None:
    """Each round sees the same footage. The honest one comes last, as it may move the gallery."""
    guess_people, base = labelling.guess_people, client.bundle()

    def guess_wrongly(footage, vectors, **options):
        guess = guess_people(footage, vectors, **options)
        return replace(
            guess, people=scrambled(guess.people, np.array([crop.camera for crop in footage.crops]))
        )

    def memorise(_, material, name):
        return memoriser(
            base, material.vectors, np.array([person_of[crop.id] for crop in material.footage.crops])
        )

    policy = Policy(Tuning(torch.device("cpu"), minutes), Schedule(0, timedelta(0)), 20_000, "benchmark")
    for name, change in (
        ("Memorised", (Adaptation, "finish", memorise)),
        ("Scrambled links", (labelling, "guess_people", guess_wrongly)),
        ("Honest", (labelling, "guess_people", guess_people)),
    ):
        with patch.object(*change):
            Worker(client, Shelf(folder / "learner"), policy, once=True).work()
        report = client.learning_status().latest
        print(f"{name}: {report.state}. {report.message}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that the suite of sites reads")
    parser.add_argument("site", choices=("Market-1501", "CUHK03"))
    parser.add_argument(
        "models", nargs="*", help="Bundles to compare with the blind network, which is served"
    )
    parser.add_argument(
        "--worker-minutes", type=float, help="Also give the worker three rounds of this length"
    )
    arguments = parser.parse_args()
    if arguments.site == "CUHK03":
        recording = VARIANTS["walks"](recordings.cuhk03(arguments.data, 1), np.random.default_rng(1))
    else:
        recording = recordings.market(arguments.data)
    blind = blind_bundle(arguments.data / BLIND_FILE)
    with tempfile.TemporaryDirectory() as folder:
        blind.write(served := Path(folder, "blind"))
        with temporary_server(Settings(model=str(served))) as client:
            person_of = upload(client, recording.probes + recording.gallery)
            if arguments.models:
                check_order(client, [blind, *map(find_bundle, arguments.models)], person_of)
            if arguments.worker_minutes:
                check_worker(client, person_of, arguments.worker_minutes, Path(folder))


if __name__ == "__main__":
    main()
