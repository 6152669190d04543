"""Loading weights files strictly: a file that does not match is an error, never a warning."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from resight.domain.errors import SetupError

# The layers that OSNet's and FaceNet's published files have after the trunk, and that the recipes replace.
_PUBLISHED_HEADS = ("fc.", "classifier.", "last_linear.", "last_bn.", "logits.")


def read_tensors(path: Path) -> dict[str, Any]:
    """Read a file that torch saved, without running any code in it."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Unpickling raises many kinds of error on damaged files.
        raise SetupError(f"{path} is not a readable torch weights file: {error}") from error
    if not isinstance(content, dict):
        raise SetupError(f"{path} holds a {type(content).__name__}, not named weights.")
    return content


def load_exactly(network: nn.Module, weights: Mapping[str, Tensor], source: object) -> None:
    try:
        network.load_state_dict(dict(weights))
    except RuntimeError as error:
        raise SetupError(f"{source} does not match this recipe's network. {str(error)[:500]}") from error


def load_published(trunk: nn.Module, path: Path) -> None:
    """Load every layer of a trunk from its makers' file, bare or inside a Torchreid checkpoint."""
    content = read_tensors(path)
    named = {
        name.removeprefix("module."): value for name, value in content.get("state_dict", content).items()
    }
    load_exactly(trunk, {name: named[name] for name in named if not name.startswith(_PUBLISHED_HEADS)}, path)
