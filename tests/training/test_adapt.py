import csv

import numpy as np
import pytest
from tests.training.figures import START, write_manifest
from typer.testing import CliRunner

from resight.client import NewCrop
from resight.domain.columns import NO_TRACK
from resight.domain.errors import InvalidInput
from resight.embedding.bundle import Bundle, find_model
from resight.evaluation.layouts import load_dataset
from resight.evaluation.protocols import make_trial
from resight.sources.manifest import read_manifest
from resight_training import measuring
from resight_training.adapt.pseudo_labels import find_visits
from resight_training.adapt.site import Site, site_from_manifest
from resight_training.cli import create_app

VIEW = find_model("starter").manifest.streams["appearance"].model_copy(update={"height": 4, "width": 2})


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    """A site with barriers, which the students never saw, so that there is something to adapt to."""
    folder = tmp_path_factory.mktemp("site")
    return write_manifest(folder, train=range(200, 260), labelled=False, barriers=True)


@pytest.fixture(scope="module")
def other_people(tmp_path_factory):
    """Labelled crops of the same site, showing people whom neither training nor adapting saw."""
    return load_dataset(
        write_manifest(tmp_path_factory.mktemp("others"), test=range(100, 160), barriers=True)
    )


def adapt(*arguments):
    CliRunner().invoke(create_app(), ["adapt", *map(str, arguments)], catch_exceptions=False)


def mean_ap(folder, dataset):
    bundle = Bundle.read(folder)
    stream = bundle.manifest.streams["appearance"]
    embedder = measuring.served_by(stream, bundle.graphs["appearance"])
    return measuring.score(embedder, make_trial(dataset), stream).mean_ap


def rewritten(manifest, change):
    with manifest.open() as file:
        rows = [change(number, row) for number, row in enumerate(csv.DictReader(file))]
    with (path := manifest.with_name("changed.csv")).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize("tracked", [True, False], ids=["with tracks", "without tracks"])
def test_the_linear_stage_improves_a_bundle_on_other_people(
    tracked, student_bundle, unlabelled, other_people, tmp_path
):
    manifest = unlabelled if tracked else rewritten(unlabelled, lambda _, row: row | {"track_id": ""})

    adapt(manifest, "--model", student_bundle, "--out", tmp_path / "site")

    assert mean_ap(tmp_path / "site", other_people) > mean_ap(student_bundle, other_people) + 2
    assert Bundle.read(tmp_path / "site").graphs["head"] == Bundle.read(student_bundle).graphs["head"]


def test_fine_tuning_improves_a_bundle_on_other_people(student_bundle, unlabelled, other_people, tmp_path):
    settings = ["--set=epochs=4", "--set=people_per_batch=12", "--set=checks=2", "--set=learning_rate=0.01"]

    adapt(unlabelled, "--model", student_bundle, "--out", tmp_path / "site", "--fine-tune", *settings)

    assert mean_ap(tmp_path / "site", other_people) > mean_ap(student_bundle, other_people) + 5


def test_a_running_gallery_gives_a_bundle_that_the_service_loads(
    client, start, unlabelled, tiny_model, tmp_path, monkeypatch
):
    client.add(
        [
            NewCrop(
                image=row.image.read_bytes(),
                camera_id=row.camera_id,
                timestamp=row.timestamp,
                track_id=row.track_id,
            )
            for row in read_manifest(unlabelled).rows[:210]
        ]
    )
    monkeypatch.setenv("RESIGHT_URL", client.url)
    monkeypatch.setenv("RESIGHT_API_KEY", client.create_key("adapting", "investigator").key)

    adapt("--gallery", "--model", tiny_model, "--out", tmp_path / "north site")

    served = start(model=str(tmp_path / "north site"), data_dir=tmp_path / "other", database_url=None)
    assert served.health().model.id.startswith("north-site-")
    assert len(list(client.audit(action="view_image"))) == 210


def test_a_reused_track_id_is_a_new_track(unlabelled):
    manifest = rewritten(
        unlabelled, lambda number, row: row | {"track_id": "7", "timestamp": START + number // 3 * 600}
    )

    assert np.bincount(site_from_manifest(manifest, None, VIEW).tracks).tolist() == [0] + [3] * 180


def test_one_long_track_does_not_count_as_many_crops(unlabelled):
    manifest = rewritten(unlabelled, lambda number, row: row | {"track_id": "7", "timestamp": START + number})

    with pytest.raises(InvalidInput, match="There are 24"):
        site_from_manifest(manifest, None, VIEW)


def test_without_tracks_look_alikes_are_one_visit_only_when_close_in_time():
    vectors = np.random.default_rng(0).normal(size=(100, 64)).astype(np.float32) / 8
    vectors[1] = vectors[2] = vectors[0]
    seconds = np.array([0, 2, 3600, *range(97)], float)
    site = Site(np.empty(0, np.uint8), np.zeros(100, int), seconds, np.full(100, NO_TRACK))

    visits = find_visits(site, vectors)

    assert visits[0] == visits[1] != visits[2]
