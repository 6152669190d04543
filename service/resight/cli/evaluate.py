"""`resight evaluate`."""

import json as json_text
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from resight.cli.options import MODEL_HELP
from resight.cli.output import console, print_table, progress
from resight.client import Client
from resight.client.api import build
from resight.domain.errors import InvalidInput
from resight.domain.settings import load_settings
from resight.embedding.devices import require_runtime
from resight.evaluation.embeddings import load_embeddings
from resight.evaluation.layouts import Samples, load_dataset
from resight.evaluation.protocols import ProtocolName, Trial, make_trial
from resight.evaluation.scoring import Scores
from resight.schemas.query import Metric, Query
from resight.schemas.topology import Topology

if TYPE_CHECKING:
    from resight.evaluation.ablation import Variant
    from resight.evaluation.runner import Runner

_TIME_ALONE = "time alone, labels"


def evaluate(
    path: Annotated[
        Path,
        Argument(exists=True, help="A benchmark folder, a labelled CSV manifest, or an .npz of embeddings."),
    ],
    model: Annotated[str | None, Option(help=MODEL_HELP)] = None,
    metric: Annotated[
        list[str] | None,
        Option(metavar="joint|st_reid|visual", help="Repeatable. By default, the whole ablation."),
    ] = None,
    rerank: Annotated[bool | None, Option(help="By default, both.")] = None,
    labels: Annotated[bool, Option(help="Also fit the topology to the training split's sightings.")] = True,
    protocol: Annotated[
        ProtocolName, Option(help="Which crops are asked about and which matches count.")
    ] = "standard",
    long_term: Annotated[
        bool, Option("--long-term", help="Search with the head and body streams too.")
    ] = False,
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Another option for each query. Repeatable.")
    ] = None,
    every: Annotated[int, Option(min=1, help="Ask only every nth query, for a quick look.")] = 1,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda", help="auto by default.")] = None,
    server: Annotated[
        bool, Option("--server", help="Fill and use the empty gallery at RESIGHT_URL, not a temporary one.")
    ] = False,
    plots: Annotated[
        Path | None, Option(file_okay=False, help="Draw cmc.png and travel_times.png in this folder.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a model and the metrics on the labelled data set at PATH, through the service's own search."""
    require_runtime()
    from resight.evaluation.ablation import choose_variants, score_time_alone
    from resight.evaluation.runner import Runner, temporary_server

    if plots:
        # Before the long part, so that a missing extra or a bad folder wastes no time.
        import resight.evaluation.plots  # noqa: F401

        _make_folder(plots)
    settings = load_settings(model=model, device=device, long_term=long_term)
    options = _options(["mode=long_term"] * long_term + (option or []))
    dataset, embeddings = (
        load_embeddings(path) if path.suffix == ".npz" else (load_dataset(path, settings.timezone), None)
    )
    if model and (embeddings or server):
        raise InvalidInput("--model does not go with --server or with an .npz file, which bring their own.")
    trial = make_trial(dataset, protocol)
    trial = replace(trial, query=trial.query[::every])
    if embeddings:
        settings = settings.model_copy(update={"model": f"external-{len(embeddings[trial.query[0].path])}"})
    sightings = tuple(sample for sample in dataset.train if labels and sample.seconds is not None)
    variants = choose_variants(trial, sightings, _metrics(metric or []), rerank)

    with Client() if server else temporary_server(settings) as client:
        model_id = client.health().model.id
        results, topologies = _run(Runner(client, trial, embeddings), trial, variants, sightings, options)
    if plots:
        _draw(plots, results, topologies)
    if not metric and any(variant.labelled for variant in variants):
        results[_TIME_ALONE] = score_time_alone(trial, sightings)
    _print(model_id, trial, results, json)


def _run(
    runner: "Runner", trial: Trial, variants: list["Variant"], sightings: Samples, options: dict[str, Any]
) -> tuple[dict[str, Scores], dict[str, Topology]]:
    results, topologies = {}, {}
    with progress() as bar:
        runner.upload(partial(bar.advance, bar.add_task("Gallery", total=len(trial.gallery))))
        tasks = [bar.add_task(variant.name, total=len(trial.query)) for variant in variants]
        for variant, task in zip(variants, tasks, strict=True):
            if (source := "labels" if variant.labelled else "unlabelled") not in topologies:
                topologies[source] = runner.fit(sightings if variant.labelled else ())
            asked = {**options, "metric": variant.metric, "rerank": variant.rerank}
            scores, used = runner.score(asked, partial(bar.advance, task))
            results[variant.name if variant.metric in used else f"{variant.name} (fell back to visual)"] = (
                scores
            )
    return results, topologies


def _metrics(names: list[str]) -> list[Metric]:
    known: tuple[Metric, ...] = get_args(Metric)
    if unknown := set(names) - set(known):
        raise InvalidInput(f"There is no metric {min(unknown)!r}. Use {' or '.join(known)}.")
    return [metric for metric in known if metric in names]


def _options(pairs: list[str]) -> dict[str, Any]:
    options = {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
    if own := options.keys() & {"probes", "model", "metric", "rerank"}:
        raise InvalidInput(f"{min(own)} cannot be set with --option.")
    build(Query, probes=[{"crop_id": "1"}], **options)
    return options


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"The folder {folder} cannot be made: {error.strerror}.") from error


def _draw(folder: Path, results: dict[str, Scores], topologies: dict[str, Topology]) -> None:
    from resight.evaluation.plots import draw_cmc, draw_travel_times

    draw_cmc(results, folder / "cmc.png")
    timed = any(not name.startswith("visual") for name in results)
    if timed and any(topology.routes for topology in topologies.values()):
        draw_travel_times(topologies, folder / "travel_times.png")


def _print(model_id: str, trial: Trial, results: dict[str, Scores], as_json: bool) -> None:
    if as_json:
        scores = {name: {"rank1": each.rank1, **asdict(each)} for name, each in results.items()}
        print(json_text.dumps({"model": model_id, "protocol": trial.protocol, "scores": scores}, indent=2))
        return
    queries = next(iter(results.values())).queries
    console().print(
        f"{model_id}, {trial.protocol} protocol: {queries} queries, {len(trial.gallery)} gallery crops"
    )
    rows = (
        (name, *(f"{value:.2f}" for value in (s.cmc[0], s.cmc[4], s.cmc[19], s.mean_ap)))
        for name, s in results.items()
    )
    print_table(("Ranking", "Rank-1", "Rank-5", "Rank-20", "mAP"), rows)
