from pathlib import Path
from typing import Annotated

import typer

from resight.evaluation.layouts import load_dataset
from resight_training import training
from resight_training.cli.options import Data, Device, Minutes, Settings, Timezone
from resight_training.devices import choose_device, process_group, rank
from resight_training.recipes.presets import preset


def train(
    recipe: Annotated[str, typer.Argument(help="A name from `resight-train recipes`.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    teacher: Annotated[
        list[Path] | None, typer.Option(help="A run to distil. Repeat it for several.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(help="Start from a run, or from OSNet's or FaceNet's published weights file."),
    ] = None,
    settings: Settings = None,
    minutes: Minutes = None,
    compiled: Annotated[bool, typer.Option("--compile", help="Faster steps after a slower start.")] = False,
    device: Device = "auto",
    timezone: Timezone = None,
) -> None:
    """Train a recipe on a data set's training split."""
    chosen, dataset = preset(recipe).changed(settings or []), load_dataset(data, timezone)
    where = choose_device(device)
    with process_group(where):
        run = training.train(
            chosen,
            dataset,
            out,
            where,
            teachers=teacher or (),
            start=start,
            minutes=minutes,
            compiled=compiled,
        )
        if rank() == 0:
            typer.echo(f"{out}: {run.steps} steps, {run.epochs:.1f} epochs; kept step {run.best.step}.")
