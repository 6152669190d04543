"""Where torch computes, and this process's place among those that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from torch import distributed

from resight.domain.errors import SetupError

DeviceName = Literal["auto", "cpu", "cuda"]


def choose_device(name: DeviceName) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SetupError("torch finds no CUDA device. Check the driver, or use --device cpu.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    return device


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 on GPUs that have it. The cast cache is off because a CUDA graph cannot hold it."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes, if torchrun started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def processes() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def agreed(values: list[float], device: torch.device) -> list[float]:
    """Average over the processes, so that all take the same decisions."""
    if processes() == 1:
        return values
    total = torch.tensor(values, device=device)
    distributed.all_reduce(total)
    return (total / processes()).tolist()
