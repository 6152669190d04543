from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Stream, StreamName, find_bundle
from resight.embedding.network import Network
from resight.evaluation.layouts import load_dataset
from resight.evaluation.protocols import ProtocolName, make_trial
from resight_training import measuring, runs
from resight_training.cli.options import Data, Device, Timezone
from resight_training.devices import choose_device
from resight_training.recipes.recipe import Recipe


def evaluate(
    model: Annotated[
        str, typer.Argument(help="A run's folder, a bundle's folder or a shipped model's name.")
    ],
    data: Data,
    protocol: ProtocolName = "standard",
    stream: Annotated[StreamName, typer.Option(help="Which of a bundle's networks.")] = "appearance",
    device: Device = "auto",
    timezone: Timezone = None,
) -> None:
    """Score one network by cosine alone. A run uses torch; a bundle uses ONNX Runtime on the CPU."""
    trial = make_trial(load_dataset(data, timezone), protocol)
    view: Recipe | Stream
    embedder: measuring.Embed
    if (Path(model) / runs.RECORD).exists():
        view, network = runs.load_network(Path(model))
        embedder = partial(measuring.embed, network.to(choose_device(device)))
    else:
        bundle = find_bundle(model)
        if stream not in bundle.graphs:
            raise InvalidInput(f"{model} has no {stream} stream.")
        view = bundle.manifest.streams[stream]
        embedder = Network(view, bundle.graphs[stream]).embed_all
    scores = measuring.score(embedder, trial, view)
    ranks = "  ".join(f"rank-{rank} {scores.cmc[rank - 1]:.2f}" for rank in (1, 5, 10))
    typer.echo(f"{ranks}  mAP {scores.mean_ap:.2f}  ({protocol} protocol, {scores.queries} queries)")
