"""Flags that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

DataDir = Annotated[Path | None, Option(help="Where the gallery lives; ~/.resight by default.")]
MODEL_HELP = "A shipped name, a bundle folder, hf:owner/name or external-<dimension>."
