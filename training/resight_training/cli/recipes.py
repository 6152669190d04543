from dataclasses import asdict
from typing import Annotated

import typer

from resight_training.recipes.presets import PRESETS, preset


def recipes(
    name: Annotated[str | None, typer.Argument(help="Show every field of this recipe.")] = None,
) -> None:
    """List the recipes, or one recipe's fields."""
    if name:
        typer.echo("\n".join(f"{field}={value}" for field, value in asdict(preset(name)).items()))
        return
    for name, recipe in PRESETS.items():
        size = f"{recipe.height}x{recipe.width}"
        typer.echo(f"{name:25}{recipe.method:15}{recipe.region:6}{size:9}{recipe.epochs:g} epochs")
