"""Trained networks as a bundle that the service loads."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch import nn

from resight.demo.figures import figure
from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Bundle, Manifest, Stream, StreamName
from resight.embedding.network import Network
from resight.embedding.regions import region_pixels
from resight_training import runs
from resight_training.graph import CHECKED_BATCHES, check_against_torch, to_onnx
from resight_training.measuring import embed
from resight_training.recipes.recipe import Recipe

DEFAULT_LICENCE = "The terms of its training data and of the weights that it started from"


def export_runs(folders: Mapping[StreamName, Path], name: str, licence: str = DEFAULT_LICENCE) -> Bundle:
    """Any run can be the appearance stream, which the service ranks by; head and body need their regions."""
    records = {stream: runs.Run.read(folder) for stream, folder in folders.items()}
    for stream, run in records.items():
        if stream not in ("appearance", run.recipe.region):
            raise InvalidInput(
                f"{folders[stream]} saw the {run.recipe.region} region, so it is no {stream} stream."
            )
    streams, graphs = {}, {}
    for stream, folder in folders.items():
        streams[stream], graphs[stream] = export_network(stream, *runs.load_network(folder))
    data = "; ".join(dict.fromkeys(run.data for run in records.values()))
    return Bundle(Manifest(name=name, licence=licence, training_data=data, streams=streams), graphs)


def export_network(name: StreamName, recipe: Recipe, network: nn.Module) -> tuple[Stream, bytes]:
    """Return a graph that agrees with torch and passes the checks that the service makes at start."""
    drawn = (figure(person, camera=person) for person in range(max(CHECKED_BATCHES)))
    pixels = np.stack([region_pixels(image, recipe.region, recipe.height, recipe.width) for image in drawn])
    graph = to_onnx(network, recipe.height, recipe.width)
    check_against_torch(graph, network, pixels)
    stream = Stream(
        file=f"{name}.onnx",
        sha256=hashlib.sha256(graph).hexdigest(),
        region=recipe.region,
        height=recipe.height,
        width=recipe.width,
        dimension=embed(network, pixels[:1]).shape[1],
    )
    Network(stream, graph)
    return stream, graph
