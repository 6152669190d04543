"""`python -m benchmarks`: every route and command, beside OSNet x1.0 and a FAISS flat index."""

import argparse
import os
import platform
import shutil
import tempfile
from functools import cached_property
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import commands, routes
from benchmarks.agreement import measure_agreement
from benchmarks.baselines import CORES, OSNET, BareNetwork, FlatScan, osnet_graph
from benchmarks.filler import Site
from benchmarks.gallery import write_gallery
from benchmarks.ingest import Pipeline, measure_ingest
from benchmarks.queries import Queries
from benchmarks.report import heading, show
from benchmarks.sample import load_sample
from benchmarks.server import Server, serving
from benchmarks.storage import measure_storage
from resight.embedding.bundle import DEFAULT_MODEL, find_model

SERVED = ("start", "fit", "query", "ingest", "busy", "routes", "commands", "backup")
SECTIONS = ("embedding", "gallery", "agreement", *SERVED, "long-term", "reindex", "storage")
LARGEST_FLAT = 2_000_000
"""A flat index takes a kilobyte a crop, beside the server's own memory."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    option = parser.add_argument
    option("--sizes", type=int, nargs="*", default=[10_000, 1_000_000], help="crops in each gallery")
    option(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=SECTIONS,
        help="without `gallery`, the last run's is used",
    )
    option("--device", choices=("cpu", "cuda"), default="cpu")
    option("--model", default=DEFAULT_MODEL)
    option("--crops", type=Path, help="a data set such as Market-1501; by default, figures are drawn")
    option(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), "resight-benchmarks"),
        help="for what is made",
    )
    option("--database-url", help="an empty PostgreSQL database, for `storage` to fill")
    option("--seconds", type=float, default=4, help="the length of each round of ingest")
    option("--seed", type=int, default=0, help="chooses the probes")
    return parser.parse_args()


def show_memory(when: str, server: Server) -> None:
    resident, peak = server.resident_bytes(), server.peak_bytes()
    show(f"resident memory {when}", resident / 1e6, "MB", f"peak {peak / 1e6:,.0f}" if peak else "")


class Run:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.sections = set(arguments.only)
        self.folder = arguments.folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.bundle = find_model(arguments.model)
        self.sample = load_sample(self.bundle, arguments.crops, self.folder)

    @cached_property
    def osnet(self) -> BareNetwork:
        return BareNetwork(OSNET, osnet_graph(self.folder), self.arguments.device)

    @cached_property
    def own(self) -> BareNetwork:
        stream, graph = self.bundle.manifest.streams["appearance"], self.bundle.graphs["appearance"]
        return BareNetwork(stream, graph, self.arguments.device)

    def measure(self) -> None:
        print(
            f"{self.bundle.id} on {self.arguments.device}; {CORES} cores; Python {platform.python_version()}"
        )
        if "embedding" in self.sections:
            heading("Embedding, host memory to host memory")
            osnet, own = self.osnet.rate(self.arguments.seconds), self.own.rate(self.arguments.seconds)
            show(f"OSNet x1.0, {self.osnet.precision}", osnet, "crops/s")
            show(
                f"{self.bundle.manifest.name}, {self.own.precision}",
                own,
                "crops/s",
                f"{own / osnet:.2f} x OSNet",
            )
        for size in self.arguments.sizes:
            heading(f"{size:,} crops")
            self._measure_size(size)
        if "reindex" in self.sections and self.bundle.manifest.name != "starter":
            heading("From the starter model to this one")
            shutil.rmtree(folder := self.folder / "reindex", ignore_errors=True)
            with serving(folder, self.arguments.device, "--model", "starter") as server:
                commands.measure_reindex(server, self.sample, self.arguments.model, self.osnet)
        if "storage" in self.sections:
            model, device, url = self.arguments.model, self.arguments.device, self.arguments.database_url
            heading(f"A new gallery on {'PostgreSQL' if url else 'SQLite'}")
            measure_storage(self.folder / "storage", self.sample, model, device, url)

    def _measure_size(self, size: int) -> None:
        site, folder = Site(self.sample, size), self.folder / f"gallery-{self.bundle.id}-{size}"
        if "gallery" in self.sections or not folder.exists():
            write_gallery(site, self.bundle, folder)
            show("gallery.db, without images", (folder / "gallery.db").stat().st_size / 1e6, "MB")
        if self.sections.intersection(SERVED):
            with serving(folder, self.arguments.device) as server:
                self._measure_served(server, site)
        if "agreement" in self.sections and size <= LARGEST_FLAT:
            measure_agreement(folder, self.arguments.device, site, self.arguments.seed)
        if "long-term" in self.sections and "head" in self.bundle.graphs:
            site, folder = Site(self.sample, size, tuple(self.bundle.graphs)), self.folder / "long-term"
            write_gallery(site, self.bundle, folder)
            with serving(folder, self.arguments.device, "--long-term") as server:
                show("resight serve --long-term, start to ready", server.ready_seconds, "s")
                show_memory("when ready", server)
                server.call("POST", "/topology/fit", {})
                Queries(server, site, self.sample, self.arguments.seed).measure_long_term()
            shutil.rmtree(folder)

    def _measure_served(self, server: Server, site: Site) -> None:
        wanted, pipeline = self.sections, Pipeline(server, self.sample)
        show("resight serve, start to ready", server.ready_seconds, "s")
        show_memory("when ready", server)
        if "fit" in wanted:
            routes.measure_topology_fit(server, site)
        queries = Queries(server, site, self.sample, self.arguments.seed)
        if "query" in wanted:
            queries.measure_modes(FlatScan(site) if site.size <= LARGEST_FLAT else None)
        if "ingest" in wanted:
            measure_ingest(pipeline, {"OSNet": self.osnet, "our network": self.own}, self.arguments.seconds)
        if "busy" in wanted:
            queries.measure_under_ingest(pipeline)
        if "routes" in wanted:
            routes.measure_routes(server, site, self.sample)
        if "commands" in wanted:
            commands.measure_commands(server, self.sample, self.osnet)
        show_memory("after all of that", server)
        if "backup" in wanted:
            commands.measure_backup(server)


if __name__ == "__main__":
    Run(parse_arguments()).measure()
