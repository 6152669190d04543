import logging
import os
import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from resight.client import Client
from resight.domain.errors import DiskFull, Unavailable
from resight.embedding.bundle import find_bundle
from resight_training import runs
from resight_training.adapt.adapting import Tuning
from resight_training.adapt.material import LEAST_CROPS, MAX_CROPS
from resight_training.adapt.recipe import fine_tuning_recipe
from resight_training.cli.options import Budget, Device, MaxCrops, Settings
from resight_training.devices import choose_device
from resight_training.learn import moving
from resight_training.learn.schedule import Schedule
from resight_training.learn.shelf import Shelf
from resight_training.learn.worker import Policy, Worker

log = logging.getLogger(__name__)

POLL_SECONDS = 60
LOWEST_PRIORITY = 19


def learn(
    folder: Annotated[
        Path, typer.Argument(help="Where it keeps the base network, the one before, and its progress.")
    ],
    minutes: Budget = 30,
    new_crops: Annotated[int, typer.Option(min=LEAST_CROPS, help="How many a round waits for.")] = 3000,
    rest_hours: Annotated[
        float, typer.Option(min=0, max=100_000, help="The least time between rounds.")
    ] = 24,
    model: Annotated[
        str | None, typer.Option(help="The network that rounds start from; the gallery's by default.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Do a round if one is due, and exit.")] = False,
    go_back: Annotated[
        bool, typer.Option("--go-back", help="Move the gallery to the network before, and exit.")
    ] = False,
    max_crops: MaxCrops = MAX_CROPS,
    case: Annotated[
        str, typer.Option(help="The reference that the gallery's audit log records.")
    ] = "site learning",
    settings: Settings = None,
    device: Device = "auto",
) -> None:
    """Keep training on the gallery at RESIGHT_URL, and move it to each network that is clearly better."""
    shelf, base = Shelf(folder), find_bundle(model) if model else None
    if go_back:
        with Client() as client:
            typer.echo(moving.go_back(client, shelf, base, case))
        return
    log.info("Working in %s, at the lowest priority.", folder)
    if sys.platform != "win32":
        os.nice(LOWEST_PRIORITY)
    tuning = Tuning(choose_device(device), minutes, settings or ())
    fine_tuning_recipe(tuning.device, tuning.settings)  # A wrong setting is refused now, not in a week.
    policy = Policy(tuning, Schedule(new_crops, timedelta(hours=rest_hours)), max_crops, case, base)
    with runs.claimed(folder), Client() as client:
        worker = Worker(client, shelf, policy, once=once)
        if once:
            raise typer.Exit(0 if worker.work() else 1)
        while True:
            try:
                worker.work()
            except (Unavailable, DiskFull) as error:
                log.warning("%s Trying again in a minute.", error)
            time.sleep(POLL_SECONDS)
