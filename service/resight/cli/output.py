"""Printing. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from resight.domain.errors import ResightError


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def progress() -> Progress:
    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console(stderr=True))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print whole values: an id cut to fit the terminal is no use."""
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    screen = console()
    screen.width = max(
        screen.width, screen.measure(table, options=screen.options.update_width(10_000)).maximum
    )
    screen.print(table)


def print_error(error: ResightError) -> None:
    console(stderr=True).print(f"Error: {error}", style="red", soft_wrap=True)


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.3f}"
        case datetime():
            return value.isoformat(sep=" ", timespec="seconds")
    return str(value)
