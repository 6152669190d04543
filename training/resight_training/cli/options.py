"""Options that several commands share."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from pydantic import TypeAdapter

from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Bundle, find_model
from resight_training.devices import DeviceName

Data = Annotated[
    Path, typer.Argument(help="A Market-1501, PRCC, LTCC or VC-Clothes folder, or a labelled CSV manifest.")
]
Device = Annotated[DeviceName, typer.Option(help="auto takes a GPU if there is one.")]
Timezone = Annotated[
    ZoneInfo | None,
    typer.Option(
        parser=TypeAdapter(ZoneInfo).validate_python,
        metavar="ZONE",
        envvar="RESIGHT_TIMEZONE",
        help="For a manifest's times that have no offset, such as Europe/London.",
    ),
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Change a field of the recipe.")
]
Minutes = Annotated[
    float | None,
    typer.Option(min=0.01, help="Squeeze the schedule so that its steps take at most this long."),
]


def find_bundle(reference: str) -> Bundle:
    model = find_model(reference)
    if not isinstance(model, Bundle):
        raise InvalidInput(f"{reference} has no network. Give a shipped model's name or a bundle's folder.")
    return model
