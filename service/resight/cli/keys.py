"""`resight keys`."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from resight.cli.connection import running_server
from resight.cli.options import DataDir
from resight.cli.output import console, print_table
from resight.client import Client
from resight.domain.callers import Role
from resight.domain.settings import load_settings

if TYPE_CHECKING:
    from resight.cli.stopped_keys import StoppedKeys

app = Typer(help="Create, list and revoke keys.", no_args_is_help=True)


def _keys(data_dir: Path | None) -> "Client | AbstractContextManager[StoppedKeys]":
    settings = load_settings(data_dir=data_dir)
    if client := running_server(settings, named=data_dir is not None):
        return client
    from resight.cli.stopped_keys import open_keys

    return open_keys(settings)


@app.command()
def create(
    name: Annotated[str, Argument(help="The person or pipeline that will hold it.")],
    role: Annotated[Role, Option(help="What it may do.")],
    camera: Annotated[list[str] | None, Option(help="Limit it to this camera; repeatable.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    with _keys(data_dir) as client:
        print(client.create_key(name, role, camera).key)


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List every named key."""
    with _keys(data_dir) as client:
        keys = client.list_keys()
    print_table(
        ("Name", "Role", "Cameras", "Created", "Revoked"),
        (
            (key.name, key.role, ", ".join(key.cameras or ["all"]), key.created_at, key.revoked_at)
            for key in keys
        ),
    )


@app.command()
def revoke(name: str, data_dir: DataDir = None) -> None:
    """Stop a key from working, at once and on every replica."""
    with _keys(data_dir) as client:
        console().print(f"Revoked {client.revoke_key(name).name}.")
