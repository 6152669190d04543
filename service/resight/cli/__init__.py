"""The `resight` command. Commands import the server only when they need it, so that client commands start fast."""

import os

# The server's parallelism is across requests; BLAS's own spinning threads would only take cores from them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import typer

from resight.cli import (
    backup,
    demo,
    evaluate,
    forget_heads,
    import_,
    keys,
    model,
    query,
    reindex,
    restore,
    serve,
)
from resight.cli.output import print_error
from resight.domain.errors import ResightError

app = typer.Typer(
    help="Person re-identification across cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(serve.serve)
app.command("import")(import_.import_)
app.command()(query.query)
app.command()(evaluate.evaluate)
app.add_typer(keys.app, name="keys")
app.add_typer(model.app, name="model")
app.command()(reindex.reindex)
app.command()(forget_heads.forget_heads)
app.command()(backup.backup)
app.command()(restore.restore)


def main() -> None:
    try:
        app()
    except ResightError as error:
        print_error(error)
        raise SystemExit(1) from None
