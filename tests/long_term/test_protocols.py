import json

import pytest
from tests.long_term.people import dressed
from typer.testing import CliRunner

from resight.cli import app

PEOPLE = range(1, 21)


@pytest.fixture(scope="module")
def data_sets(tmp_path_factory):
    """Everyone is seen twice in their own clothes and once in others, under each data set's own names."""
    root = tmp_path_factory.mktemp("clothes")
    for n in PEOPLE:
        same, changed = dressed(n, n), dressed(n, 900 + n)
        files = {
            **{f"prcc/rgb/test/{camera}/{n:03}/{shot}.png": same for camera in "AB" for shot in range(3)},
            **{f"prcc/rgb/test/C/{n:03}/{shot}.png": changed for shot in range(3)},
            f"ltcc/query/{n:03}_1_c1_0.png": same,
            f"ltcc/test/{n:03}_1_c2_0.png": same,
            f"ltcc/test/{n:03}_2_c3_0.png": changed,
            f"vc/query/{n:04}-03-01-01.png": same,
            f"vc/gallery/{n:04}-02-01-01.png": same,
            f"vc/gallery/{n:04}-04-02-01.png": changed,
        }
        for name, image in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(root / name)
    return root


@pytest.fixture
def rank1(data_sets, tiny_model):
    def rank1(name, protocol, *options):
        arguments = [
            data_sets / name,
            "--model",
            tiny_model,
            "--protocol",
            protocol,
            "--json",
            "--no-rerank",
            *options,
        ]
        result = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
        [scores] = json.loads(result.stdout)["scores"].values()
        return scores["rank1"]

    return rank1


@pytest.mark.parametrize("name", ["prcc", "ltcc", "vc"])
def test_long_term_mode_wins_the_clothes_change_protocol_and_keeps_the_other(rank1, name):
    assert rank1(name, "clothes-change") <= 50
    assert rank1(name, "clothes-change", "--long-term") >= 85
    assert rank1(name, "same-clothes", "--long-term") == 100


def test_the_papers_fusion_runs_on_the_papers_split(rank1):
    assert rank1("prcc", "prcc-paper", "--long-term", "--option", "fusion=paper") == 100
