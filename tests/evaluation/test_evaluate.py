import json

import numpy as np
import pytest
from tests.support.crops import START, add, picture
from tests.support.site import footage, view
from typer.testing import CliRunner

from resight.cli import app
from resight.domain.errors import Conflict, InvalidInput
from resight.evaluation.embeddings import load_embeddings
from resight.evaluation.protocols import make_trial
from resight.evaluation.scoring import score_similarities


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def arrays():
    """Everybody has a double, whom only time tells apart."""
    test, train = footage(people=60, shots=1), footage(people=60, shots=1, seed=1)
    vectors = np.array([view(person % 30, shot) for shot, person in enumerate(test.people)])
    asked = np.arange(180) % 12 == 0
    parts = {"query": (test, asked), "gallery": (test, ~asked), "train": (train, slice(None))}
    return {
        f"{split}_{name}": column[rows]
        for split, (part, rows) in parts.items()
        for name, column in {
            "embedding": vectors,
            "person": part.people,
            "camera": part.crops.cameras,
            "seconds": part.crops.seconds - START,
        }.items()
    }


def test_the_ablation_is_scored_through_a_server_and_drawn(arrays, tmp_path, monkeypatch):
    np.savez(file := tmp_path / "site.npz", **arrays)
    monkeypatch.setenv("RESIGHT_DATABASE_URL", f"sqlite:///{tmp_path / 'real.db'}")

    scores = json.loads(evaluate(file, "--json", "--plots", tmp_path / "plots"))["scores"]

    query, gallery = (
        v / np.linalg.norm(v, axis=1, keepdims=True)
        for v in (arrays["query_embedding"], arrays["gallery_embedding"])
    )
    direct = score_similarities(make_trial(load_embeddings(file)[0]), query @ gallery.T)
    assert scores["visual"]["mean_ap"] == pytest.approx(direct.mean_ap, abs=0.5)
    assert len(scores) == 8
    for name in ("joint, unlabelled", "joint, re-ranked, unlabelled", "joint, re-ranked, labels"):
        assert scores[name]["mean_ap"] > direct.mean_ap + 20
    assert {"st_reid, labels", "time alone, labels"} <= scores.keys()
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {"cmc.png", "travel_times.png"}
    assert not (tmp_path / "real.db").exists()


@pytest.fixture
def untimed(tmp_path):
    for split, camera in (("train", 1), ("query", 1), ("test", 2)):
        (folder := tmp_path / "ltcc" / split).mkdir(parents=True)
        for person in range(1, 5):
            (folder / f"{person:03}_{camera}_c{camera}_000001.png").write_bytes(picture(person))
    return tmp_path / "ltcc"


def test_images_without_times_are_scored_by_appearance_under_a_clothes_protocol(untimed, tiny_model):
    output = evaluate(
        untimed,
        "--model",
        tiny_model,
        "--protocol",
        "clothes-change",
        "--long-term",
        "--option",
        "fusion=head",
    )

    assert "clothes-change protocol: 4 queries" in output
    assert "100.00" in output
    assert "joint" not in output
    with pytest.raises(InvalidInput, match="needs a time for every crop"):
        evaluate(untimed, "--metric", "joint")


def test_a_gallery_that_is_in_use_is_refused(untimed, client, monkeypatch):
    add(client, [1])
    monkeypatch.setenv("RESIGHT_URL", client.url)
    monkeypatch.setenv("RESIGHT_API_KEY", client.server.admin_key)

    with pytest.raises(Conflict, match="in use"):
        evaluate(untimed, "--server")
    assert client.page().total == 1


def test_a_bad_file_of_embeddings_is_refused_with_the_cause(arrays, tmp_path):
    (file := tmp_path / "site.npz").write_text("person,camera")
    with pytest.raises(InvalidInput, match=r"not an \.npz"):
        evaluate(file)
    np.savez(file, **{**arrays, "query_camera": arrays["query_camera"][1:]})
    with pytest.raises(InvalidInput, match="one length"):
        evaluate(file)
    np.savez(file, query_person=[1])
    with pytest.raises(InvalidInput, match="lacks the arrays query_embedding"):
        evaluate(file)
