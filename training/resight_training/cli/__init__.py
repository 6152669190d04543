"""`resight-train`: one module per command."""

import logging
import os
import sys
from importlib.util import find_spec

import typer

from resight.domain.allocator import set_thresholds
from resight.domain.errors import ResightError
from resight.domain.settings import MEBIBYTE


def create_app() -> typer.Typer:
    from resight_training.cli import adapt, evaluate, export, learn, recipes, train

    app = typer.Typer(
        help="Train, evaluate, export and adapt Resight's networks.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (recipes.recipes, train.train, evaluate.evaluate, export.export, adapt.adapt, learn.learn):
        app.command()(command)
    app.command("distill", help="Train a student recipe from its --teacher runs.")(train.train)
    return app


def main() -> None:
    if not all(map(find_spec, ("torch", "timm", "onnxscript", "onnxruntime"))):
        sys.exit("resight-train needs the train and cpu extras: uv run --extra train resight-train ...")
    log = logging.getLogger("resight_training")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    # Otherwise each large tensor goes back to the kernel, and getting it again takes a quarter of a CPU's step.
    set_thresholds(mapped_bytes=32 * MEBIBYTE, kept_bytes=1024 * MEBIBYTE)
    try:
        create_app()()
    except (ResightError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:  # While torch is being imported, before Typer would catch it.
        sys.exit(130)
