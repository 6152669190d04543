"""`resight demo`."""

import signal
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from resight.cli.output import console, print_table, progress
from resight.client import Client
from resight.demo.site import CAMERAS, Site, draw_site
from resight.demo.tour import Answer, Tour
from resight.domain.settings import Settings
from resight.domain.times import now
from resight.embedding.devices import require_runtime

_BATCH = 32


def demo(
    serve: Annotated[bool, Option("--serve", help="Keep the console up until Ctrl-C.")] = False,
    port: Annotated[int, Option(min=0, max=65535, show_default=False, help="By default, any free port.")] = 0,
) -> None:
    """Search a generated site on a temporary gallery."""
    require_runtime()
    from resight.api.server import serve_in_background

    # Leaving by an exception is what removes the temporary gallery.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    site = draw_site(now().replace(hour=8, minute=0, second=0, microsecond=0) - timedelta(days=1))
    with (
        tempfile.TemporaryDirectory(prefix="resight-demo-") as folder,
        serve_in_background(_settings(Path(folder), port)) as server,
        Client(server.url, server.admin_key) as client,
    ):
        tour = Tour(client)
        with progress() as bar:
            task = bar.add_task("Adding crops", total=len(site.gallery))
            for start in range(0, len(site.gallery), _BATCH):
                tour.add(batch := site.gallery[start : start + _BATCH])
                bar.advance(task, len(batch))
        client.fit_topology()
        people = len({sighting.person for sighting in site.gallery})
        _say(f"{len(site.gallery)} crops of {people} drawn people passed {len(CAMERAS)} cameras.")
        _say("Resight is not told who is who. It learnt the travel times from the crops.")
        _show_look_alikes(tour, site)
        _show_change_of_clothes(tour, site)
        if serve:
            _stay(server.url, server.admin_key, Path(folder), site)


def _settings(folder: Path, port: int) -> Settings:
    """Every setting is given, so that no RESIGHT_* variable can point the demo at a real gallery."""
    defaults: dict[str, Any] = {name: field.default for name, field in Settings.model_fields.items()}
    own = dict(data_dir=folder / "data", port=port, device="cpu", long_term=True)
    return Settings(**{**defaults, **own})


def _show_look_alikes(tour: Tour, site: Site) -> None:
    pairs = [(tour.ask(probe, metric="visual"), tour.ask(probe)) for probe in site.couriers]
    by_looks, with_time = pairs[0]
    probe = by_looks.probe
    _heading(
        f"{len(pairs)} couriers look the same. "
        f"Where did {probe.person} go from the {probe.camera_id} at {probe.timestamp:%H:%M:%S} UTC?"
    )
    _show("By appearance alone", by_looks)
    _show("With travel time", with_time)
    before, after = (sum(answer.right for answer in answers) for answers in zip(*pairs, strict=True))
    total = sum(len(answer.visits) for _, answer in pairs)
    _say(
        f"\nOver all the couriers, {before} of {total} visits are right by appearance, and {after} with time."
    )


def _show_change_of_clothes(tour: Tour, site: Site) -> None:
    probe = site.changed
    _heading(
        f"A {probe.person} is in other clothes at {probe.timestamp:%H:%M:%S} UTC. Where were they before?"
    )
    _show("By appearance", tour.ask(probe))
    _show("In long-term mode", tour.ask(probe, mode="long_term"))


def _show(title: str, answer: Answer) -> None:
    _say(f"\n{title}: {answer.right} of {len(answer.visits)} right")
    rows = [
        (
            match.camera_id,
            f"{match.timestamp:%H:%M:%S}",
            match.visual_score,
            match.stream_scores and match.stream_scores.head,
            None if match.time_score is None else f"{match.time_score:+z.1f}",
            person,
        )
        for match, person in answer.visits
    ]
    print_table(("Camera", "Time", "Appearance", "Head", "Journey", "Really"), rows)


def _stay(url: str, key: str, folder: Path, site: Site) -> None:
    _heading("The console is up. Ctrl-C stops it and deletes the gallery.")
    _say(f"Address: {url}\nKey:     {key}\nPictures to search with:")
    for name, probe in (("courier.jpg", site.couriers[0]), ("other-clothes.jpg", site.changed)):
        (folder / name).write_bytes(probe.image)
        _say(f"  {folder / name}  ({probe.camera_id}, {probe.timestamp.isoformat()})")
    while True:
        time.sleep(3600)


def _heading(text: str) -> None:
    console().print(f"\n{text}", style="bold", soft_wrap=True)


def _say(text: str) -> None:
    console().print(text, soft_wrap=True)
