"""`resight forget-heads`."""

from resight.cli.connection import admin_client
from resight.cli.options import DataDir
from resight.cli.output import console


def forget_heads(data_dir: DataDir = None) -> None:
    """Delete every head embedding. Long-term mode must be off."""
    with admin_client(data_dir) as client:
        console().print(f"Deleted {client.forget_heads()} head embeddings.")
