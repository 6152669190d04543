import shutil
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from resight.client import Client
from resight.domain.errors import InvalidInput
from resight.domain.times import parse_until
from resight.embedding.bundle import DEFAULT_MODEL, find_bundle, name_for
from resight.schemas.learning import Footage
from resight_training import runs
from resight_training.adapt.adapting import MINUTES, Adaptation, Tuning
from resight_training.adapt.manifests import read_footage
from resight_training.adapt.material import MAX_CROPS, Material
from resight_training.cli.options import Budget, Case, Device, MaxCrops, Settings, Timezone
from resight_training.devices import choose_device


class Listing(BaseModel):
    """A gallery goes on growing, so a run that resumes takes the footage that it began with."""

    request: str
    footage: Footage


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
    minutes: Budget = MINUTES,
    until: Annotated[str | None, typer.Option(help="Leave later crops for `resight model compare`.")] = None,
    ignore_times: Annotated[
        bool, typer.Option("--ignore-times", help="Link visits by appearance alone.")
    ] = False,
    max_crops: MaxCrops = MAX_CROPS,
    case: Case = None,
    settings: Settings = None,
    device: Device = "auto",
    timezone: Timezone = None,
    _: Annotated[bool, typer.Option("--fine-tune", help="It always does.")] = True,
) -> None:
    """Improve a bundle for one site from its unlabelled crops. Give the same command again to resume."""
    if (manifest is not None) == gallery:
        raise InvalidInput("Give either a manifest or --gallery.")
    name, work = name_for(out), out / "unfinished"
    tuning = Tuning(choose_device(device), minutes, settings or (), timed=not ignore_times)
    adaptation = Adaptation(find_bundle(model), tuning, work / "run")
    with runs.claimed(work):
        if manifest:
            last = parse_until(until, timezone).timestamp() if until else None
            material = read_footage(manifest, timezone, adaptation.base, max_crops, last)
        else:
            with Client() as client:
                request, file = f"{client.url} {max_crops} {until}", work / "footage.json"
                # With no checkpoint there is nothing to resume, and there may be more footage by now.
                resumable = file.exists() and (work / "run" / runs.RECORD).exists()
                listing = Listing.model_validate_json(file.read_bytes()) if resumable else None
                if listing is None or listing.request != request:
                    footage = client.footage(limit=max_crops, until=until, training=True, case=case)
                    runs.write_json(listing := Listing(request=request, footage=footage), file)
                material = Material.fetch(client, listing.footage, adaptation.base, case)
        adapted = adaptation.finish(material, name)
        adapted.write(out)
    shutil.rmtree(work)
    typer.echo(
        f"{out}: model {adapted.id}. Check it on later footage with `resight model compare {out}`, "
        f"and move a gallery to it with `resight reindex --model {out}`."
    )
