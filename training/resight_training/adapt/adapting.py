"""From a bundle and a site's crops to a new bundle."""

import hashlib
import logging
from dataclasses import dataclass

import torch

from resight.embedding.bundle import Bundle
from resight.embedding.network import Network
from resight_training.adapt.fine_tuning import fine_tune
from resight_training.adapt.linear import fit_linear
from resight_training.adapt.pseudo_labels import find_visits
from resight_training.adapt.site import Site
from resight_training.export import export_network
from resight_training.graph import from_onnx
from resight_training.measuring import served_by
from resight_training.recipes.recipe import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class FineTuning:
    recipe: Recipe
    device: torch.device
    minutes: float | None = None


def adapt_bundle(bundle: Bundle, site: Site, name: str, tuning: FineTuning | None = None) -> Bundle:
    """Adapt the appearance network. Head and body streams are carried over unchanged."""
    stream, graph = bundle.manifest.streams["appearance"], bundle.graphs["appearance"]
    log.info("Embedding %d crops from %d cameras.", len(site.pixels), site.cameras.max() + 1)
    vectors = served_by(stream, graph)(site.pixels)
    visits = find_visits(site, vectors)
    if tuning is None:
        graph = fit_linear(vectors, visits, site.cameras).appended_to(graph)
    else:
        recipe, network = from_onnx(graph)
        fine_tune(tuning.recipe, network, site, visits, tuning.device, tuning.minutes)
        _, graph = export_network("appearance", recipe, network.cpu())
    stream = stream.model_copy(update={"sha256": hashlib.sha256(graph).hexdigest()})
    Network(stream, graph)
    changes = {
        "name": name,
        "training_data": f"{bundle.manifest.training_data}; adapted to {len(site.pixels)} unlabelled crops of one site",
        "streams": {**bundle.manifest.streams, "appearance": stream},
        "accuracy": {},
    }
    return Bundle(bundle.manifest.model_copy(update=changes), {**bundle.graphs, "appearance": graph})
