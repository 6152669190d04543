"""`resight model`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from resight.cli.connection import admin_client
from resight.cli.options import DataDir
from resight.cli.output import console, print_table, progress
from resight.domain.errors import InvalidInput
from resight.domain.times import from_micros
from resight.embedding.bundle import Bundle, Manifest, find_bundle, name_for
from resight.embedding.devices import require_runtime
from resight.embedding.foreign.conventions import CONVENTIONS, Channels, Convention, Layout, Maker, Triple
from resight.schemas.learning import COMPARED_CROPS, MOST_FOOTAGE

app = Typer(help="Import networks, and compare them on your site.", no_args_is_help=True)

UNSTATED = "As its maker states"


@app.command("import")
def import_network(
    file: Annotated[Path, Argument(help="An ONNX file that gives an embedding for a crop.")],
    out: Annotated[Path, Option(help="The new bundle's folder, which also names it.")],
    like: Annotated[Maker | None, Option(help="Whose toolkit exported it.")] = None,
    mean: Annotated[
        str | None,
        Option(metavar="A,B,C", help="Taken from pixels of 0 to 255, in the network's order of channels."),
    ] = None,
    deviation: Annotated[
        str | None, Option(metavar="A,B,C", help="What they are then divided by: 255 for pixels of 0 to 1.")
    ] = None,
    channels: Annotated[Channels | None, Option(help="The order that it takes; rgb by default.")] = None,
    layout: Annotated[Layout | None, Option(help="Where the graph does not say.")] = None,
    height: Annotated[
        int | None, Option(min=1, max=2048, help="Where the graph does not say; 256 by default.")
    ] = None,
    width: Annotated[
        int | None, Option(min=1, max=2048, help="Where the graph does not say; 128 by default.")
    ] = None,
    output: Annotated[str | None, Option(help="Which of several outputs is the embedding.")] = None,
    licence: Annotated[str, Option(help="The terms of its weights.")] = UNSTATED,
    training_data: Annotated[str, Option(help="What it was trained on.")] = UNSTATED,
) -> None:
    """Make a bundle of somebody else's network, and check it against the original."""
    name, convention = name_for(out), _convention(like, channels, mean, deviation)
    require_runtime()
    from resight.embedding.foreign import importing
    from resight.embedding.foreign.original import Original

    imported = importing.import_network(Original.read(file, layout, height, width, output), convention)
    stream = imported.stream
    manifest = Manifest(
        name=name, licence=licence, training_data=training_data, streams={"appearance": stream}
    )
    bundle = Bundle(manifest, {"appearance": imported.graph})
    bundle.write(out)
    lines = [
        f"{out}: model {bundle.id}, from {stream.height} x {stream.width} pixels to {stream.dimension} values.",
        f"It agrees with the original to a cosine of {imported.agreement:.5f}.",
    ]
    if imported.looped:
        lines.append(
            "Its batch size is built in, so it runs in a loop. That is slower, and `adapt` cannot train it."
        )
    lines.append(f"`resight model compare {out}` shows how it does on your site.")
    console().print("\n".join(lines), soft_wrap=True)


@app.command()
def compare(
    models: Annotated[list[str], Argument(help="Shipped names, bundle folders or hf:owner/name.")],
    max_crops: Annotated[
        int, Option(min=100, max=MOST_FOOTAGE, help="Use at most this many of the latest.")
    ] = COMPARED_CROPS,
    case: Annotated[str | None, Option(help="The reference that the audit log records.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Score networks beside the gallery's own, on its footage and with no labels."""
    bundles = [find_bundle(model) for model in models]
    require_runtime()
    from resight.evaluation import comparing

    with admin_client(data_dir) as client, progress() as bar:
        serving = [] if client.health().model.id.startswith("external-") else [client.bundle()]
        bundles = list({bundle.id: bundle for bundle in serving + bundles}.values())
        footage = client.footage(limit=max_crops, case=case)
        comparison = comparing.compare(
            client, bundles, footage, case, lambda each: bar.track(each, description="Embedding")
        )
    first, rows = comparison.scores[0], []
    for score in sorted(comparison.scores, key=lambda score: -score.plausible):
        if score is first:
            gain = "serving" if serving else "-"
        else:
            verdict = comparing.verdict(score)
            gain = f"{score.gain:+.1f} ± {score.gain_margin:.1f}, {verdict}"
        rows.append(
            (score.model, f"{score.plausible:.1f}% ± {score.margin:.1f}", gain, round(score.crops_per_second))
        )
    print_table(("Model", "Plausible", "Difference", "Crops a second"), rows)
    crops = comparison.footage.crops
    since, until = (f"{from_micros(round(crop.seconds * 1e6)):%F %R}" for crop in (crops[0], crops[-1]))
    console().print(
        f"On {len(crops)} crops from {since} to {until} UTC. Chance would give {comparison.chance:.1f}%. "
        "Speeds are of this machine's CPU."
    )


def _convention(
    like: Maker | None, channels: Channels | None, mean: str | None, deviation: str | None
) -> Convention:
    if like is None and (mean is None or deviation is None):
        raise InvalidInput(
            "A graph does not say how it wants its pixels. Give --like, or both --mean and --deviation."
        )
    preset = CONVENTIONS[like or "torchreid"]
    convention = Convention(
        channels or preset.channels,
        preset.mean if mean is None else _triple(mean, "--mean"),
        preset.deviation if deviation is None else _triple(deviation, "--deviation"),
    )
    if min(convention.deviation) <= 0:
        raise InvalidInput("--deviation must be above 0.")
    if min(convention.deviation) < 1 or 0 < max(convention.mean) < 1:
        raise InvalidInput(
            "--mean and --deviation are for pixels of 0 to 255. Multiply those for 0 to 1 by 255."
        )
    return convention


def _triple(text: str, flag: str) -> Triple:
    try:
        values = [float(part) for part in text.split(",")]
        first, second, third = values * 3 if len(values) == 1 else values
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise InvalidInput(f"{flag} takes one number, or three with commas between them.")
    return first, second, third
