"""`python -m benchmarks.sites report DATA` judges the ranking on several sites.

`fit` refits its weights, `ablate` shows what each of them is worth, and `visits` tries other thresholds for a visit.

DATA holds the folders Market-1501, CUHK03, WARD and PKU-Reid, and the blind network, osnet_x0_25_msmt17.onnx.
"""

import argparse
import os
import re
import tempfile
from dataclasses import astuple, replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from benchmarks.report import heading
from benchmarks.sites import recordings, scenarios, tracks
from benchmarks.sites.ablating import ablate
from benchmarks.sites.embeddings import Embeddings
from benchmarks.sites.examples import examples_of
from benchmarks.sites.lingering import measure_lingering
from benchmarks.sites.measuring import (
    is_present,
    measure_confidence,
    measure_filters,
    measure_ranks,
    score_cosine,
    serving,
)
from benchmarks.sites.month import other_days
from benchmarks.sites.networks import BLIND_FILE, blind_bundle
from benchmarks.sites.pictures import PLAIN
from benchmarks.sites.thresholds import compare_thresholds
from benchmarks.sites.walks import with_walks
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.evaluation.runner import TOP_K
from resight.evaluation.scoring import Scores
from resight.ranking import weights

_VARIANT_TOP_K = 100
_MOST_PROBES = 750
"""For a variant. A benchmark as it was published is asked all of its queries, for as many matches as can be had."""
_FILTER_TOLERANCE = 5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sites", description=__doc__)
    option = parser.add_argument
    option("action", choices=("report", "fit", "ablate", "visits"))
    option("data", type=Path)
    option(
        "--only", default="", help="use only the reported scenarios whose names match this regular expression"
    )
    option("--probes", type=int, help="report on at most this many in each scenario")
    option("--seed", type=int, default=0, help="chooses the made-up times")
    option("--cache", type=Path, default=Path(tempfile.gettempdir(), "resight-sites"), help="for embeddings")
    return parser.parse_args()


def _ranks(scores: Scores) -> str:
    return " / ".join(
        f"{figure:.1f}" for figure in (scores.rank1, scores.cmc[4], scores.cmc[19], scores.mean_ap)
    )


def report_scenario(scenario: scenarios.Scenario, embeddings: Embeddings, most_probes: int | None) -> None:
    probes = scenario.recording.probes
    probes = probes[np.random.default_rng(0).permutation(len(probes))]
    probes = probes[: most_probes or (_MOST_PROBES if scenario.variants else None)]
    with serving(scenario.recording.gallery, embeddings) as gallery:
        print(scenario.name)
        present, top_k = (
            probes[is_present(probes, gallery.shots)],
            _VARIANT_TOP_K if scenario.variants else TOP_K,
        )
        if month := "month" in scenario.variants:
            gallery.add_strangers(other_days(gallery.shots, embeddings.of(gallery.shots)))
        for elsewhere in (False, True) if "idle times" in scenario.variants else (False,):
            default = measure_ranks(gallery, present, top_k, elsewhere=elsewhere)
            plain = (
                measure_ranks(gallery, present, top_k, metric="visual", rerank=False)
                if month
                else score_cosine(gallery, present, embeddings, top_k, elsewhere=elsewhere)
            )
            where = "other cameras" if elsewhere else "all cameras"
            print(
                f"  {where}, ranks 1, 5, 20 and mAP: cosine {_ranks(plain)}, default search {_ranks(default)}"
            )
        altered = {
            f"{how} probes": probes.alterations == how for how in sorted({*probes.alterations} - {PLAIN})
        }
        for name, rows in {"all probes": slice(None), **altered}.items():
            if confidence := measure_confidence(gallery, probes[rows]):
                print(
                    "  {}: confident is wrong for {:.1f}% of the present and {:.1f}% of the absent, answers {:.0f}%; "
                    "calibration error {:.1f}, highest probability {:.0f}%".format(name, *astuple(confidence))
                )
        if scenario.variants in (("walks",), ("stayers",)) and gallery.client.topology().calibrated:
            kept = np.array(measure_filters(gallery, probes)) <= _FILTER_TOLERANCE
            print(
                f"  a filtered visit keeps its probability in {100 * kept.mean():.1f}% of {len(kept)} tries"
            )


def report(arguments: argparse.Namespace, networks: dict[str, Embeddings]) -> None:
    heading("Searches")
    for scenario in scenarios.reported(arguments.data, arguments.seed):
        if re.search(arguments.only, scenario.name):
            report_scenario(scenario, networks[scenario.network], arguments.probes)
    heading("Visits")
    for fault in tracks.FAULTS:
        if re.search(arguments.only, name := f"WARD tracks, {fault}"):
            shots = tracks.with_fault(
                recordings.ward_tracks(arguments.data), fault, np.random.default_rng(arguments.seed)
            )
            with serving(shots, networks["default"]) as gallery:
                whole, mixed = tracks.measure_visits(gallery)
            print(f"{name}: {whole:.1f}% of passes are one visit, {mixed:.1f}% of visits hold two people")
    for name, track in (("WARD lingering, one track", "1"), ("WARD lingering, no ids", None)):
        if re.search(arguments.only, name):
            walks = with_walks(recordings.ward(arguments.data), np.random.default_rng(arguments.seed), 15)
            with serving(walks.gallery, networks["default"]) as gallery:
                for group_by, (usual, after) in measure_lingering(
                    gallery, walks.probes, networks["default"], track
                ).items():
                    print(
                        f"{name}, by {group_by}: {after.passes_found} passes found (usually {usual.passes_found}), "
                        f"{after.milliseconds / usual.milliseconds:.1f} x the time, "
                        f"{after.megabytes - usual.megabytes:+.0f} MB, "
                        f"{after.reply_bytes / usual.reply_bytes:.1f} x the reply"
                    )


def fit(arguments: argparse.Namespace, networks: dict[str, Embeddings]) -> None:
    from benchmarks.sites.calibrating import calibrate  # These need PyTorch.
    from benchmarks.sites.fitting import fit_graph, fit_score

    examples = [
        example
        for scenario in scenarios.for_tuning(arguments.data)
        for example in examples_of(scenario, networks[scenario.network])
    ]
    graph = fit_graph(examples[::3])
    fitted = calibrate(examples, replace(weights.WEIGHTS, graph=graph, score=fit_score(examples, graph)[0]))
    weights.FILE.write_bytes(weights.SCHEMA.dump_json(fitted, indent=2) + b"\n")
    print(f"Wrote {weights.FILE}, from {len(examples)} probes.")


def ablate_weights(arguments: argparse.Namespace, networks: dict[str, Embeddings]) -> None:
    chosen = (
        s for s in scenarios.reported(arguments.data, arguments.seed) if re.search(arguments.only, s.name)
    )
    ablate([example for s in chosen for example in examples_of(s, networks[s.network])], weights.WEIGHTS)


def main() -> None:
    arguments = parse_arguments()
    bundles = {"default": find_model(DEFAULT_MODEL), "blind": blind_bundle(arguments.data / BLIND_FILE)}
    networks = {name: Embeddings(bundle, arguments.cache) for name, bundle in bundles.items()}
    if arguments.action == "visits":
        return compare_thresholds(arguments.data, networks)
    {"report": report, "fit": fit, "ablate": ablate_weights}[arguments.action](arguments, networks)


if __name__ == "__main__":
    main()
