"""Where the folders that ship beside the code are."""

from pathlib import Path
from typing import Literal


def shipped(name: Literal["models", "migrations"]) -> Path:
    """A wheel holds them inside the package; a checkout keeps them at the top of the repository."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name
