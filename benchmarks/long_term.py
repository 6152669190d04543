"""`python -m benchmarks.long_term MARKET`: long-term mode's accuracy on a proxy, and its cost, through a server."""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.ingest import ROUNDS, Pipeline, saturating
from benchmarks.long_term_proxy import in_strangers_clothes
from benchmarks.report import heading, show
from benchmarks.sample import load_sample
from benchmarks.server import serving
from resight.domain.settings import load_settings
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.evaluation.layouts import load_dataset
from resight.evaluation.protocols import make_trial
from resight.evaluation.runner import Runner, temporary_server

# With the visual metric, a probe's camera and time are not looked at.
SEARCHES = {
    "appearance": {"rerank": False},
    "re-ranked": {"rerank": True},
    "head": {"mode": "long_term", "fusion": "head"},
    "body": {"mode": "long_term", "fusion": "body"},
    "paper": {"mode": "long_term", "fusion": "paper"},
    "calibrated": {"mode": "long_term", "fusion": "calibrated"},
    "with-time": {"mode": "long_term", "metric": "joint"},
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_term", description=__doc__)
    option = parser.add_argument
    option("market", type=Path, help="Market-1501's folder")
    option("--model", default=DEFAULT_MODEL)
    option("--only", nargs="+", choices=(*SEARCHES, "ingest"), default=(*SEARCHES, "ingest"))
    option("--every", type=int, default=1, help="ask only every nth query")
    return parser.parse_args()


def measure_accuracy(market: Path, model: str, searches: list[str], every: int, folder: Path) -> None:
    """The detector is RESIGHT_FACE_DETECTOR's, if that is set."""
    dataset = load_dataset(market)
    trial = make_trial(dataset)
    queries = {
        "Unaltered": trial.query,
        "Top quarter kept": in_strangers_clothes(trial.query, dataset.train, folder / "quarter"),
        "Top sixth kept": in_strangers_clothes(trial.query, dataset.train, folder / "sixth", 1 / 6),
    }
    heading(f"Rank-1 / mAP: {len(trial.query[::every])} queries, {len(trial.gallery)} gallery crops")
    print(" " * 12, *(f"{name:>18}" for name in queries))
    with temporary_server(load_settings(model=model, long_term=True)) as client:
        runner = Runner(client, trial)
        runner.upload()
        runner.fit()
        for name in searches:
            options = {"metric": "visual", **SEARCHES[name]}
            scores = [runner.score(options, queries=asked[::every])[0] for asked in queries.values()]
            print(f"{name:<12}", *(f"{each!s:>18}" for each in scores), flush=True)


def measure_ingest(market: Path, model: str, folder: Path) -> None:
    """The two servers take turns, so that a slow spell on the machine touches both."""
    heading("POST /gallery, batches of 32")
    sample = load_sample(find_model(model), market, folder)
    with ExitStack() as stack:
        pipelines = [
            Pipeline(
                stack.enter_context(serving(folder / flag.strip("-"), "cpu", "--model", model, flag)), sample
            )
            for flag in ("--no-long-term", "--long-term")
        ]
        rounds = [[_rate(pipeline) for pipeline in pipelines] for _ in range(ROUNDS)]
    off, on = map(statistics.median, zip(*rounds, strict=True))
    show("mode off", off, "crops/s")
    show("mode on", on, "crops/s", f"{on / off:.0%} of that")


def _rate(pipeline: Pipeline) -> float:
    with saturating(pipeline.images(32)) as rate:
        time.sleep(4)
    return rate[0]


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="resight-long-term-") as scratch:
        if searches := [name for name in SEARCHES if name in arguments.only]:
            measure_accuracy(arguments.market, arguments.model, searches, arguments.every, Path(scratch))
        if "ingest" in arguments.only:
            measure_ingest(arguments.market, arguments.model, Path(scratch))
