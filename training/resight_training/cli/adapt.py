from pathlib import Path
from typing import Annotated

import typer

from resight.client import Client
from resight.domain.errors import InvalidInput
from resight.embedding.bundle import DEFAULT_MODEL
from resight_training.adapt.adapting import FineTuning, adapt_bundle
from resight_training.adapt.fine_tuning import fine_tuning_recipe
from resight_training.adapt.site import LEAST_CROPS, MAX_CROPS, site_from_gallery, site_from_manifest
from resight_training.cli.options import Device, Minutes, Settings, Timezone, find_bundle
from resight_training.devices import choose_device
from resight_training.export import name_for
from resight_training.graph import from_onnx


def adapt(
    out: Annotated[Path, typer.Option(help="The new bundle's folder, which also names it.")],
    manifest: Annotated[
        Path | None,
        typer.Argument(help="A CSV file with image, camera_id, timestamp and optionally track_id."),
    ] = None,
    gallery: Annotated[
        bool,
        typer.Option("--gallery", help="Take the crops from the server at RESIGHT_URL, or on this machine."),
    ] = False,
    model: Annotated[str, typer.Option(help="The bundle to improve.")] = DEFAULT_MODEL,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Train the whole network; wants a GPU.")
    ] = False,
    max_crops: Annotated[
        int, typer.Option(min=LEAST_CROPS, help="Use at most this many of the latest.")
    ] = MAX_CROPS,
    case: Annotated[
        str | None, typer.Option(help="The reference that the gallery's audit log records.")
    ] = None,
    settings: Settings = None,
    minutes: Minutes = None,
    device: Device = "auto",
    timezone: Timezone = None,
) -> None:
    """Improve a bundle for one site from its unlabelled crops."""
    if (manifest is not None) == gallery:
        raise InvalidInput("Give either a manifest or --gallery.")
    if (settings or minutes) and not fine_tune:
        raise InvalidInput("--set and --minutes only apply with --fine-tune.")
    name, bundle, tuning = name_for(out), find_bundle(model), None
    if fine_tune:
        recipe = fine_tuning_recipe(from_onnx(bundle.graphs["appearance"])[0]).changed(settings or [])
        tuning = FineTuning(recipe, choose_device(device), minutes)
    view = bundle.manifest.streams["appearance"]
    if manifest:
        site = site_from_manifest(manifest, timezone, view, max_crops)
    else:
        with Client() as client:
            site = site_from_gallery(client, view, max_crops, case)
    adapted = adapt_bundle(bundle, site, name, tuning)
    adapted.write(out)
    typer.echo(f"{out}: model {adapted.id}. Move a gallery to it with `resight reindex --model {out}`.")
