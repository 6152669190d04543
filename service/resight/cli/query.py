"""`resight query`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.output import console, print_table
from resight.client import Client, Probe
from resight.client.api import build
from resight.schemas.query import Match, Matches, Metric


def query(
    image: Annotated[Path, Argument(exists=True, dir_okay=False, help="A picture of one person.")],
    camera: Annotated[str | None, Option(help="The camera that took it.")] = None,
    time: Annotated[
        str | None, Option(help="When: RFC 3339, or Unix seconds. With no offset, in the server's zone.")
    ] = None,
    time_uncertainty: Annotated[
        float, Option(help="The true time may be this many seconds earlier or later.")
    ] = 0,
    box: Annotated[
        str | None, Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="Where the person is in IMAGE, in pixels.")
    ] = None,
    visits: Annotated[bool, Option("--visits", help="One row for each pass before a camera.")] = False,
    only_camera: Annotated[list[str] | None, Option(help="Search only this camera. Repeatable.")] = None,
    exclude_camera: Annotated[list[str] | None, Option(help="Leave this camera out. Repeatable.")] = None,
    since: Annotated[str | None, Option(help="Only crops from this time on.")] = None,
    until: Annotated[str | None, Option(help="Only crops up to this time.")] = None,
    min_probability: Annotated[
        float | None, Option(help="Only matches at least this likely, from 0 to 1.")
    ] = None,
    newest: Annotated[bool, Option("--newest", help="The latest first.")] = False,
    metric: Annotated[Metric, Option(help="How to rank.")] = "joint",
    rerank: Annotated[bool, Option(help="Weigh how the candidates relate to each other.")] = True,
    top_k: Annotated[int, Option(help="How many matches.")] = 20,
    long_term: Annotated[bool, Option("--long-term", help="Allow for a change of clothes.")] = False,
    case: Annotated[str | None, Option(help="The reference under which the search is audited.")] = None,
    json: Annotated[bool, Option("--json", help="Print the whole reply as JSON.")] = False,
) -> None:
    """Print where else the person in IMAGE was seen."""
    probe = build(
        Probe,
        image=image.read_bytes(),
        box=box,
        camera_id=camera,
        timestamp=time,
        time_uncertainty_seconds=time_uncertainty,
    )
    with Client() as client:
        if named := {*filter(None, [camera]), *(only_camera or ()), *(exclude_camera or ())}:
            for name in sorted(named - {known.camera_id for known in client.cameras()}):
                console(stderr=True).print(f"The gallery has no camera named {name!r}.")
        reply = client.query(
            probe,
            top_k=top_k,
            cameras=only_camera or None,
            exclude_cameras=exclude_camera or [],
            since=since,
            until=until,
            metric=metric,
            rerank=rerank,
            mode="long_term" if long_term else "appearance",
            group_by="visit" if visits else "crop",
            min_probability=min_probability,
            order="newest" if newest else "score",
            case=case,
        )
        if json:
            print(reply.model_dump_json(indent=2))
            return
        print_matches(reply)
        if reply.metric != metric:
            console().print(f"Ranked by appearance alone. {_why_no_journeys(client, metric)}", soft_wrap=True)


def _why_no_journeys(client: Client, metric: Metric) -> str:
    if metric == "st_reid":
        return "st_reid needs --camera, --time and labelled sightings."
    if shortfall := client.topology().shortfall:
        return f"There are no travel times yet. {shortfall.advice}"
    return "Journeys need --time, and a --camera with known travel times."


def print_matches(reply: Matches) -> None:
    if reply.silent_cameras:
        console().print(f"Unusually silent, so perhaps not recording: {', '.join(reply.silent_cameras)}.")
    if reply.matches:
        _print_rows(reply)
    else:
        console().print("No crop passes the filters, or the gallery is empty.")
    if reply.confident is False:
        console().print("This person is probably not there.")
    elif reply.confident is None and any(match.probability is not None for match in reply.matches):
        console().print("The evidence does not settle whether this person is there. Judge each match by eye.")


def _print_rows(reply: Matches) -> None:
    when = ("First seen", "Last seen", "Crops") if reply.matches[0].visit else ("Time",)
    print_table(
        ("Rank", "Crop", "Camera", *when, "Score", "Appearance", "Journey", "Probability"),
        (
            (m.rank, m.crop_id, m.camera_id, *_when(m), m.score, m.visual_score, m.time_score, m.probability)
            for m in reply.matches
        ),
    )


def _when(match: Match) -> tuple[object, ...]:
    if (visit := match.visit) is None:
        return (match.timestamp,)
    return visit.first_seen, visit.last_seen, len(visit.crop_ids) if visit.complete else "many"
