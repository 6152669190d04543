"""From a bundle and a site's footage to a new bundle."""

import hashlib
import logging
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from resight.embedding.bundle import Bundle
from resight.embedding.network import Network
from resight.embedding.provenance import NOTE, Provenance, Training
from resight.ranking.arrays import evenly
from resight_training import runs
from resight_training.adapt.labelling import Labeller
from resight_training.adapt.linked_people import LinkedPeople
from resight_training.adapt.material import Material
from resight_training.adapt.recipe import fine_tuning_recipe
from resight_training.adapt.tunable import Tunable, read_tunable
from resight_training.graph import check_against_torch
from resight_training.loop import Loop
from resight_training.networks.weights import load_exactly, read_tensors
from resight_training.runs import Run

log = logging.getLogger(__name__)

MINUTES = 10
_SAMPLE = 32
_LABELLING_SHARE = 0.1
"""Of the budget. Labels improve with the network, but each set of them takes a pass over all the crops."""
_MOST_LABELLINGS = 8
_SPARE_SECONDS = 25
"""For starting Python, and for checking and writing the bundle."""


@dataclass(frozen=True, slots=True)
class Tuning:
    device: torch.device
    minutes: float = MINUTES
    """For everything from reading the pictures to writing the bundle."""
    settings: Sequence[str] = ()
    timed: bool = True


class Adaptation:
    """Fine-tunes a bundle's appearance network. It keeps its state in `folder`, and carries on from there."""

    def __init__(self, bundle: Bundle, tuning: Tuning, folder: Path) -> None:
        self._started = time.monotonic()
        self._bundle, self._tuning, self._folder = bundle, tuning, folder
        self._recipe = fine_tuning_recipe(tuning.device, tuning.settings)
        read_tunable(bundle.graphs["appearance"])  # Before any picture is read.
        self.base = Network(bundle.manifest.streams["appearance"], bundle.graphs["appearance"])

    def finish(self, material: Material, name: str) -> Bundle:
        """Head and body streams are carried over unchanged."""
        sample = material.pixels[evenly(len(material.pixels), _SAMPLE)]
        network = Tunable(self._bundle.graphs["appearance"], sample, self._recipe.frozen)
        run = self._train(network, material)
        log.info("Fine-tuned for %d steps, or %.1f epochs.", run.steps, run.epochs)
        if run.epochs < min(1, self._recipe.epochs):
            log.warning(
                "That is less than one pass over the crops. Give it more --minutes, or a quieter machine."
            )
        load_exactly(network.cpu().eval(), read_tensors(self._folder / runs.NETWORK), self._folder)

        before = Provenance.of(self.base.notes) or Provenance(base=self._bundle.id, trainings=[])
        provenance = Provenance(
            base=before.base, trainings=[*before.trainings, Training.of(material.footage)]
        )
        graph = network.to_graph({NOTE: provenance.model_dump_json()})
        check_against_torch(graph, network, sample)
        data = f"{self._bundle.manifest.training_data}; adapted to {len(material.pixels)} unlabelled crops of one site"
        adapted = self._bundle.with_appearance(graph, name=name, training_data=data)
        Network(adapted.manifest.streams["appearance"], graph)
        return adapted

    def _train(self, network: Tunable, material: Material) -> Run:
        tuning, data = self._tuning, self._describe(material)
        earlier = Run.read(self._folder) if (self._folder / runs.RECORD).exists() else None
        if earlier and earlier.data == data and earlier.progress == 1:
            return earlier
        if not (resumed := bool(earlier and earlier.data == data)):
            # Weights that have seen a crop which has since been erased go too.
            shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True, exist_ok=True)

        task = LinkedPeople(self._recipe, network)
        task.to(tuning.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        labeller = Labeller(task, network, material, self.base.stream, timed=tuning.timed, resumed=resumed)
        budget, spent = 60 * tuning.minutes, time.monotonic() - self._started
        recipe = self._recipe
        if not any(setting.startswith("checks=") for setting in tuning.settings):
            recipe = replace(
                recipe, checks=min(1 + int(_LABELLING_SHARE * budget / labeller.seconds), _MOST_LABELLINGS)
            )
        minutes = max(budget - spent - _SPARE_SECONDS, budget / 2) / 60
        return Loop(task, labeller.batches, None, Run(recipe=recipe, data=data), self._folder).finish(minutes)

    def _describe(self, material: Material) -> str:
        """A checkpoint serves only the same start, recipe and crops."""
        crops = [(crop.id, crop.digest) for crop in material.footage.crops]
        facts = self._bundle.id, self._recipe, self._tuning.timed, crops
        return hashlib.sha256(repr(facts).encode()).hexdigest()
