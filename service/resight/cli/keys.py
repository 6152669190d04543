"""`resight keys`."""

from typing import Annotated

from typer import Argument, Option, Typer

from resight.cli.connection import admin_client
from resight.cli.options import DataDir
from resight.cli.output import console, print_table
from resight.domain.callers import Role

app = Typer(help="Create, list and revoke keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, Argument(help="The person or pipeline that will hold it.")],
    role: Annotated[Role, Option(help="What it may do.")],
    camera: Annotated[list[str] | None, Option(help="Limit it to this camera; repeatable.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    with admin_client(data_dir) as client:
        print(client.create_key(name, role, camera).key)


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List every named key."""
    with admin_client(data_dir) as client:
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
    with admin_client(data_dir) as client:
        console().print(f"Revoked {client.revoke_key(name).name}.")
