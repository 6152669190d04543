"""`python -m benchmarks.beside CHECKOUT`: queries and ingest beside those of an earlier release.

The release makes the gallery. Both then serve a copy of it at once, and take turns.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.filler import Site
from benchmarks.ingest import Pipeline
from benchmarks.queries import Queries
from benchmarks.report import medians_in_turns, show
from benchmarks.routes import measure_topology_fit
from benchmarks.sample import load_sample
from benchmarks.server import serving
from resight.embedding.bundle import DEFAULT_MODEL, find_model


def compare(name: str, medians: list[float]) -> None:
    before, now = medians
    show(name, now, "ms", f"{now / before:.2f} x the release ({before:.1f})")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.beside", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--crops", type=Path, required=True, help="a data set such as Market-1501")
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "resight-beside"))
    parser.add_argument("--seed", type=int, default=0, help="chooses the probes")
    arguments = parser.parse_args()
    checkout, folder, bundle = (
        arguments.checkout.resolve(),
        arguments.folder.resolve(),
        find_model(DEFAULT_MODEL),
    )
    release = {"PYTHONPATH": f"{checkout / 'service'}{os.pathsep}{checkout}"}
    options = [
        "--only",
        "gallery",
        "--sizes",
        str(arguments.size),
        "--folder",
        folder,
        "--crops",
        arguments.crops.resolve(),
    ]
    subprocess.run(
        [sys.executable, "-m", "benchmarks", *options], cwd=checkout, env=os.environ | release, check=True
    )
    shutil.rmtree(copy := folder / "copy", ignore_errors=True)
    shutil.copytree(gallery := folder / f"gallery-{bundle.id}-{arguments.size}", copy)
    site = Site(sample := load_sample(bundle, arguments.crops, folder), arguments.size)
    with serving(gallery, "cpu", **release) as old, serving(copy, "cpu") as new:
        compare("start to ready, with the migrations", [1000 * server.ready_seconds for server in (old, new)])
        for server in (old, new):
            measure_topology_fit(server, site)
        senders = [partial(server.send, "POST", "/query") for server in (old, new)]
        for name, bodies in Queries(new, site, sample, arguments.seed).modes().items():
            compare(name, medians_in_turns(senders, bodies * 3))
        for kind, batch in (("images", 1), ("images", 32), ("embeddings", 250)):
            sends = [getattr(Pipeline(server, sample), kind)(batch) for server in (old, new)]
            compare(
                f"POST /gallery, {batch} {kind}",
                medians_in_turns([lambda _, send=send: send() for send in sends], range(100)),
            )


if __name__ == "__main__":
    main()
