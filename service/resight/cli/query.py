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
    time: Annotated[
        str | None, Option(help="When: RFC 3339, or Unix seconds. With no offset, in the server's zone.")
    ] = None,
    top_k: Annotated[int, Option(help="How many matches.")] = 20,
    long_term: Annotated[bool, Option("--long-term", help="Allow for a change of clothes.")] = False,
    case: Annotated[str | None, Option(help="The reference under which the search is audited.")] = None,
    json: Annotated[bool, Option("--json", help="Print the whole reply as JSON.")] = False,
) -> None:
    """Print where else the person in IMAGE was seen."""
    probe = build(Probe, image=image.read_bytes(), camera_id=camera, timestamp=time)
    with Client() as client:
        reply = client.query(probe, top_k=top_k, mode="long_term" if long_term else "appearance", case=case)
    if json:
        print(reply.model_dump_json(indent=2))
    else:
        print_matches(reply)


def print_matches(reply: Matches) -> None:
    if reply.silent_cameras:
        console().print(f"Unusually silent, so perhaps not recording: {', '.join(reply.silent_cameras)}.")
    if not reply.matches:
        console().print("No crop to match.")
        return
    print_table(
        ("Rank", "Crop", "Camera", "Time", "Score", "Appearance", "Journey", "Probability"),
        (
            (
                m.rank,
                m.crop_id,
                m.camera_id,
                m.timestamp,
                m.score,
                m.visual_score,
                m.time_score,
                m.probability,
            )
            for m in reply.matches
        ),
    )
    if reply.metric == "visual":
        console().print(
            "Ranked by appearance alone. Journeys need a time and a camera with known travel times."
        )
    if reply.confident is False:
        console().print("No match is likely to be this person.")
