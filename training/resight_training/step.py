"""One training step: draw a batch, find the loss, update the weights."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from resight_training.crops import Batches
from resight_training.devices import mixed_precision, processes
from resight_training.optimiser import Optimiser
from resight_training.recipes.task import Task

EAGER_STEPS = 3


class Step:
    """Call it to take a step and get its loss.

    Small networks are bound by Python, so on a single GPU the step becomes a CUDA graph after a few calls.
    """

    def __init__(self, task: Task, batches: Batches, optimiser: Optimiser, *, compiled: bool = False) -> None:
        self._task, self.batches, self._optimiser = task, batches, optimiser
        self._device = batches.pixels.device
        self._loss: Callable[[Tensor, Tensor], Tensor] = (
            DistributedDataParallel(task) if processes() > 1 else task
        )
        if compiled:
            self._loss = torch.compile(self._loss, dynamic=False)
        self._graph: tuple[torch.cuda.CUDAGraph, Tensor] | None = None
        capturable = self._device.type == "cuda" and processes() == 1
        self._stream = torch.cuda.Stream() if capturable else None  # type: ignore[no-untyped-call]
        self._slow_steps = EAGER_STEPS + 1 if compiled or capturable else 0
        self.taken = 0

    @property
    def is_warming_up(self) -> bool:
        return self.taken <= self._slow_steps

    def __call__(self) -> float:
        self.taken += 1
        if self._stream is None:
            return self._take().item()
        if self.taken <= EAGER_STEPS:
            # Capture needs its first steps to have run away from the default stream.
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                return self._take().item()
        if self._graph is None:
            graph = torch.cuda.CUDAGraph()
            self._task.zero_grad()
            with torch.cuda.graph(graph, stream=self._stream):
                self._graph = graph, self._take()
        graph, loss = self._graph
        graph.replay()
        return loss.item()

    def _take(self) -> Tensor:
        self._task.zero_grad()
        with mixed_precision(self._device):
            loss = self._loss(*self.batches.draw())
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.detach()
