from pathlib import Path
from typing import Annotated

import typer

from resight.embedding.bundle import StreamName, name_for
from resight_training.export import DEFAULT_LICENCE, export_runs


def export(
    run: Annotated[Path, typer.Argument(help="The run that the service will rank by.")],
    out: Annotated[Path, typer.Option(help="The new bundle's folder, which also names it.")],
    head: Annotated[Path | None, typer.Option(help="A head run, for the long-term mode.")] = None,
    body: Annotated[Path | None, typer.Option(help="A body run, for the long-term mode.")] = None,
    licence: str = DEFAULT_LICENCE,
) -> None:
    """Write a bundle, after checking each graph against torch."""
    given: dict[StreamName, Path | None] = {"appearance": run, "head": head, "body": body}
    bundle = export_runs(
        {stream: folder for stream, folder in given.items() if folder}, name_for(out), licence
    )
    bundle.write(out)
    typer.echo(f"{out}: model {bundle.id} with {', '.join(bundle.graphs)}.")
