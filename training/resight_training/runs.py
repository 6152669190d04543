"""A run's folder: `run.json`, the chosen weights in `network.pt` and, until it ends, `checkpoint.pt`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import torch
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from timm.layers.pos_embed import resample_abs_pos_embed
from torch import nn

from resight.domain.errors import Conflict, SetupError
from resight_training.networks.teacher import Teacher
from resight_training.networks.weights import load_exactly, read_tensors
from resight_training.recipes.building import build_network
from resight_training.recipes.recipe import Recipe

RECORD, NETWORK, CHECKPOINT = "run.json", "network.pt", "checkpoint.pt"


class Check(BaseModel):
    step: int
    loss: float
    rank1: float | None = None
    map: float | None = None
    """Percent, on the held-out identities."""


class Run(BaseModel):
    recipe: Recipe
    data: str
    steps: int = 0
    epochs: float = 0
    seconds: float = 0
    progress: float = 0
    """From 0 to 1, by epochs or by the time budget, whichever runs out first."""
    checks: list[Check] = []

    @property
    def best(self) -> Check:
        """The latest of the checks with the highest mAP."""
        return max(self.checks, key=lambda check: (check.map or 0, check.step))

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / RECORD).read_bytes())
        except (OSError, ValidationError) as error:
            raise SetupError(f"{folder} is not a run of `resight-train train`: {error}") from error

    def write(self, folder: Path) -> None:
        write_json(self, folder / RECORD)


def save(content: object, path: Path) -> None:
    """Replace a file in one step, so that an interruption leaves the old one."""
    partial = path.with_suffix(".partial")
    torch.save(content, partial)
    partial.replace(path)


def load_network(folder: Path) -> tuple[Recipe, nn.Module]:
    recipe = Run.read(folder).recipe
    network = build_network(recipe)
    load_exactly(network, read_tensors(folder / NETWORK), folder)
    return recipe, network.eval()


def start_from(network: nn.Module, folder: Path) -> None:
    """Take another run's weights. A transformer's positions are resampled if its input size differs."""
    recipe, weights = Run.read(folder).recipe, read_tensors(folder / NETWORK)
    if isinstance(network, Teacher) and network.transformer and "trunk.pos_embed" in weights:
        trunk = network.trunk
        patch = trunk.patch_embed.patch_size[0]
        weights["trunk.pos_embed"] = resample_abs_pos_embed(
            weights["trunk.pos_embed"].float(),
            list(trunk.patch_embed.grid_size),
            [recipe.height // patch, recipe.width // patch],
            num_prefix_tokens=0 if trunk.no_embed_class else trunk.num_prefix_tokens,
        )
    load_exactly(network, weights, folder)


def write_json(record: BaseModel, path: Path) -> None:
    """Replace a file in one step, so that an interruption leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
    partial.replace(path)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep a second process out of a folder, which is made if need be, for its owner alone."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise Conflict(f"Another resight-train is working in {folder}.") from None
    with lock:
        yield
