"""Optimisers whose learning rates live on the device, so that a captured step follows the schedule."""

import math
import re
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from resight_training.recipes.recipe import Recipe
from resight_training.recipes.task import Task


def rate_factor(recipe: Recipe, progress: float) -> float:
    """The share of the full learning rate at a point from 0 to 1 of the run."""
    rising = min(1, 0.01 + progress / recipe.warmup) if recipe.warmup else 1
    match recipe.schedule:
        case "cosine":
            return rising * (1 + math.cos(math.pi * progress)) / 2
        case "steps":
            return rising * math.pow(0.1, progress * 90 // 35)
        case "constant":
            return rising


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al. 2024) at AdamW's step size. torch's own refuses convolutions."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.05)
                update = _orthogonalised(weight.grad.lerp(momentum, 0.95).flatten(1))
                change = update.reshape(weight.shape) * (0.2 * math.sqrt(max(update.shape)))
                weight.addcmul_(change.add(weight, alpha=group["weight_decay"]), group["lr"], value=-1)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-12)).to(torch.bfloat16 if matrix.is_cuda else torch.float32)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimiser:
    def __init__(self, task: Task) -> None:
        recipe = self._recipe = task.recipe
        trainable = {name: weight for name, weight in task.named_parameters() if weight.requires_grad}
        depth = 1 + max(map(_block, trainable))
        groups: dict[tuple[bool, float, float], list[nn.Parameter]] = defaultdict(list)
        for name, weight in trainable.items():
            decayed = weight.ndim > 1 and name.endswith("weight")
            orthogonal = recipe.optimiser == "muon" and decayed and min(weight.shape[:2]) >= 16
            groups[orthogonal, _rate(recipe, name, depth), recipe.weight_decay * decayed].append(weight)

        device = next(task.parameters()).device
        self._full_rates = torch.tensor([rate for _, rate, _ in groups], device=device)
        self._rates = self._full_rates.clone()
        plain: list[dict[str, Any]] = []
        muon: list[dict[str, Any]] = []
        for rate, ((orthogonal, _, decay), weights) in zip(self._rates, groups.items(), strict=True):
            (muon if orthogonal else plain).append({"params": weights, "lr": rate, "weight_decay": decay})
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.SGD(plain, momentum=0.9, nesterov=True, fused=True)
            if recipe.optimiser == "sgd"
            else torch.optim.AdamW(plain, fused=True, capturable=device.type == "cuda"),
            *([Muon(muon)] if muon else []),
        ]

    def follow_schedule(self, progress: float) -> None:
        torch.mul(self._full_rates, rate_factor(self._recipe, progress), out=self._rates)

    def step(self) -> None:
        for part in self._parts:
            part.step()

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict()["state"] for part in self._parts]

    def restore(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            rates = [group["lr"] for group in part.param_groups]
            part.load_state_dict(part.state_dict() | {"state": state})
            # Loading copies the rates, and the copies would not follow the schedule.
            for group, rate in zip(part.param_groups, rates, strict=True):
                group["lr"] = rate


def _block(name: str) -> int:
    found = re.search(r"trunk\.blocks\.(\d+)\.", name)
    return int(found[1]) if found else -1


def _rate(recipe: Recipe, name: str, depth: int) -> float:
    if ".trunk." not in name:
        return recipe.learning_rate * recipe.new_layer_factor
    blocks_above = 0 if ".trunk.norm." in name else depth - 1 - _block(name)
    return recipe.learning_rate * recipe.layer_decay**blocks_above
