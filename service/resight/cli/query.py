"""`resight query`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.output import console, print_table
from resight.client import Client, Probe
from resight.client.api import build
from resight.schemas.query import Matches


def query(
    image: Annotated[Path, Argument(exists=True, dir_okay=False, help="A picture of one person.")],
    camera: Annotated[str | None, Option(help="The camera that took it.")] = None,
    time: Annotated[str | None, Option(help="When: RFC 3339, or Unix seconds.")] = None,
    top_k: Annotated[int, Option(help="How many matches.")] = 20,
    case: Annotated[str | None, Option(help="The reference under which the search is audited.")] = None,
    json: Annotated[bool, Option("--json", help="Print the whole reply as JSON.")] = False,
) -> None:
    """Print where else the person in IMAGE was seen."""
    probe = build(Probe, image=image.read_bytes(), camera_id=camera, timestamp=time)
    with Client() as client:
        reply = client.query(probe, top_k=top_k, case=case)
    if json:
        print(reply.model_dump_json(indent=2))
    else:
        print_matches(reply)


def print_matches(reply: Matches) -> None:
    if not reply.matches:
        console().print("No crop to match.")
        return
    print_table(
        ("Rank", "Crop", "Camera", "Time", "Score", "Appearance"),
        ((m.rank, m.crop_id, m.camera_id, m.timestamp, m.score, m.visual_score) for m in reply.matches),
    )
