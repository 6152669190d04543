"""Training one recipe on one data set."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from resight.domain.errors import Conflict, InvalidInput
from resight.evaluation.layouts import Dataset
from resight_training import runs
from resight_training.crops import Batches, hold_out, read_pixels
from resight_training.devices import mixed_precision, rank
from resight_training.loop import Loop
from resight_training.measuring import HeldOut
from resight_training.networks.weights import load_published
from resight_training.recipes.building import build_network, build_task
from resight_training.recipes.distillation import Distillation
from resight_training.recipes.recipe import Recipe
from resight_training.runs import Run

log = logging.getLogger(__name__)

BASIS_CROPS = 8192


def train(
    recipe: Recipe,
    dataset: Dataset,
    folder: Path,
    device: torch.device,
    *,
    teachers: Sequence[Path] = (),
    start: Path | None = None,
    minutes: float | None = None,
    compiled: bool = False,
) -> Run:
    """Train on the data set's training split. Called again with the same folder, it resumes."""
    if not dataset.train:
        raise InvalidInput("This data set has no training split.")
    people = len({sample.person for sample in dataset.train})
    data = f"{dataset.layout}, training split ({len(dataset.train)} crops of {people} people)"
    run = Run(recipe=recipe, data=data)
    if (earlier := _earlier_run(run, folder)) and earlier.progress == 1:
        log.info("%s is already finished.", folder)
        return earlier

    samples, kept_back = hold_out(dataset.train, recipe.held_out)
    labels = torch.from_numpy(np.unique([sample.person for sample in samples], return_inverse=True)[1])
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    network = _initial_network(recipe, start)
    task = build_task(recipe, network, int(labels.max()) + 1, [runs.load_network(path) for path in teachers])
    task.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    pixels = torch.from_numpy(read_pixels([sample.path for sample in samples], recipe)).to(device)
    batches = Batches(pixels, labels.to(device), recipe)
    held_out = HeldOut(kept_back, samples, recipe) if recipe.held_out else None
    if isinstance(task, Distillation):
        with mixed_precision(device):
            task.fit_basis(pixels[torch.randperm(len(pixels))[:BASIS_CROPS]])
    if rank() == 0:
        folder.mkdir(parents=True, exist_ok=True)
    log.info("Training on %d crops on %s; %d are held out.", len(samples), device, len(kept_back))
    return Loop(task, lambda: batches, held_out, run, folder).finish(minutes, compiled=compiled)


def _earlier_run(run: Run, folder: Path) -> Run | None:
    if not (folder / runs.RECORD).exists():
        return None
    earlier = Run.read(folder)
    if (earlier.recipe, earlier.data) != (run.recipe, run.data):
        raise Conflict(f"{folder} holds a run of another recipe or data set. Give a new folder.")
    return earlier


def _initial_network(recipe: Recipe, start: Path | None) -> nn.Module:
    network = build_network(recipe, pretrained=recipe.pretrained and start is None)
    published = recipe.method in ("stripes", "siamese")
    if start is None:
        if published:
            log.warning("Starting from random weights. The paper starts from published ones: see --start.")
    elif published and start.is_file():
        load_published(network.get_submodule("trunk"), start)
    else:
        runs.start_from(network, start)
    return network
