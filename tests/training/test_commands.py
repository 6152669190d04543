import re
import sys
from dataclasses import asdict, fields
from pathlib import Path

import pytest
from tests.training.figures import TINY

from resight_training.cli import main
from resight_training.recipes.presets import PRESETS
from resight_training.recipes.recipe import Recipe


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `resight-train` and return its output, or the message that it failed with."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["resight-train", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or capsys.readouterr().out

    return run


def test_a_run_and_its_exported_bundle_score_the_same(command, labelled, tmp_path):
    settings = [f"--set={field}={value}" for field, value in asdict(TINY["visual-stream-baseline"]).items()]
    command("train", "visual-stream-baseline", labelled, "--out", tmp_path / "run", "--device=cpu", *settings)
    command("export", tmp_path / "run", "--out", tmp_path / "bundle")

    run, bundle = (
        float(re.search(r"mAP (\S+)", command("evaluate", tmp_path / name, labelled, "--device=cpu"))[1])
        for name in ("run", "bundle")
    )

    assert bundle == pytest.approx(run, abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train resnet {data} --out {out}", "There is no recipe"),
        ("train teacher {data} --out {out} --set epoch=3", "epoch: Unexpected"),
        ("train teacher {data} --out {out} --set epochs=-1", "greater than 0"),
        ("train appearance {data} --out {out} --set pretrained=false", "need --teacher"),
        ("distill appearance {data} --out {out} --set pretrained=false", "need --teacher"),
        ("train osnet-pcb {data} --out {out}", "lower people_per_batch"),
        ("train osnet-pcb {data} --out {out} --start {data}", "not a readable torch weights file"),
        ("export {out} --out {out}", "is not a run"),
        ("evaluate starter {data} --stream head", "no head stream"),
        ("adapt --out {out}", "either a manifest or --gallery"),
        ("adapt {data} --out {out} --model external-8", "has no network"),
        ("adapt {data} --out {bundle}", "already exists"),
    ],
)
def test_a_mistake_is_named(arguments, message, command, labelled, tiny_model, tmp_path):
    filled = [
        part.format(data=labelled, out=tmp_path / "out", bundle=tiny_model) for part in arguments.split()
    ]

    assert message in command(*filled)


def test_every_recipe_and_field_is_documented():
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text()

    assert [
        name for name in (*PRESETS, *(field.name for field in fields(Recipe))) if f"`{name}`" not in manual
    ] == []
