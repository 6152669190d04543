"""Pictures of an evaluation. They need the `plots` extra."""

from collections.abc import Mapping
from pathlib import Path

from resight.domain.errors import SetupError
from resight.evaluation.scoring import Scores
from resight.schemas.topology import Topology

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise SetupError("Plots need the plots extra: resight[plots].") from error

_RANKS = 20
_MOST_ROUTES = 30
_COLUMNS = 5


def draw_cmc(results: Mapping[str, Scores], file: Path) -> None:
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for name, scores in results.items():
        axes.plot(range(1, _RANKS + 1), scores.cmc[:_RANKS], marker=".", label=f"{name} ({scores})")
    axes.set(xlabel="Rank", ylabel="Queries with a right answer (%)", xticks=[1, *range(5, _RANKS + 1, 5)])
    axes.grid(alpha=0.3)
    axes.legend(title="Ranking (rank-1 / mAP)", loc="lower right")
    figure.savefig(file, dpi=130)


def draw_travel_times(topologies: Mapping[str, Topology], file: Path) -> None:
    """Draw the busiest routes, with a line for each topology."""
    routes = sorted(
        (route for each in topologies.values() for route in each.routes), key=lambda route: -route.samples
    )
    pairs = sorted(
        list(dict.fromkeys((route.from_camera, route.to_camera) for route in routes))[:_MOST_ROUTES]
    )
    columns = min(_COLUMNS, len(pairs))
    rows = -(-len(pairs) // columns)
    figure = Figure(figsize=(2.6 * columns + 1, 1.8 * rows + 1), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    panels = dict(zip(pairs, grid, strict=False))
    for (origin, destination), axes in panels.items():
        # Camera names are text, even with a dollar sign in them.
        axes.set_title(f"{origin} → {destination}", fontsize="medium", parse_math=False)
        axes.set_xscale("symlog", linthresh=10)
        axes.axhline(0, color="grey", linewidth=0.5)
    for spare in grid[len(pairs) :]:
        spare.set_axis_off()
    lines = {}
    for place, (name, topology) in enumerate(topologies.items()):
        for route in topology.routes:
            if panel := panels.get((route.from_camera, route.to_camera)):
                [lines[name]] = panel.plot(topology.seconds, route.curve, color=f"C{place}")
    grid[0].set_xlim(left=0)
    figure.supxlabel("Gap (seconds)")
    figure.supylabel("Time score")
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines))
    figure.savefig(file, dpi=110)
