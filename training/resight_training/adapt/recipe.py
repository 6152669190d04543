"""How a network is fine-tuned."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from resight.domain.errors import InvalidInput
from resight_training.recipes.recipe import Recipe

# Few steps fit in minutes on a CPU, so its batches are small and its first layers stay as they are.
_ON_A_CPU = Recipe(
    method="linking",
    epochs=40,
    people_per_batch=24,
    crops_per_person=1,
    learning_rate=1e-3,
    frozen=0.6,
    weight_decay=0.02,
    held_out=0,
    lighting=0.4,
    erasing=0.5,
)
_ON_A_GPU = replace(_ON_A_CPU, people_per_batch=30, crops_per_person=4, frozen=0, focus=0.25)

_FIXED = {
    "method",
    "region",
    "face_detector",
    "height",
    "width",
    "backbone",
    "pretrained",
    "dimension",
    "held_out",
}


def fine_tuning_recipe(device: torch.device, settings: Sequence[str]) -> Recipe:
    if fixed := _FIXED.intersection(setting.partition("=")[0] for setting in settings):
        raise InvalidInput(f"Fine-tuning keeps the bundle's network, so {min(fixed)} cannot be set.")
    return (_ON_A_GPU if device.type == "cuda" else _ON_A_CPU).changed(settings)
