"""Options that several commands share."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from pydantic import TypeAdapter

from resight.schemas.learning import MOST_FOOTAGE
from resight_training.adapt.material import LEAST_CROPS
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
Budget = Annotated[
    float, typer.Option("--minutes", min=0.01, max=10_000, help="How long fine-tuning may take in all.")
]
MaxCrops = Annotated[
    int, typer.Option(min=LEAST_CROPS, max=MOST_FOOTAGE, help="Use at most this many of the latest.")
]
Case = Annotated[str | None, typer.Option(help="The reference that the gallery's audit log records.")]
