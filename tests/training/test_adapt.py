import logging

import pytest
from tests.support import walks
from tests.support.models import tiny_bundle
from tests.training.figures import QUICKLY
from typer.testing import CliRunner

from resight.domain.errors import Conflict, InvalidInput, TooLittle
from resight.embedding.bundle import Bundle
from resight.embedding.network import Network
from resight.embedding.provenance import provenance_of
from resight_training import runs
from resight_training.adapt.manifests import read_footage
from resight_training.cli import create_app
from resight_training.loop import Loop

# With time to spare, only the epochs decide the schedule.
SETTINGS = ["--minutes=9999", *(f"--set={setting}" for setting in QUICKLY)]
PEOPLE = range(150)


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return walks.write_manifest(tmp_path_factory.mktemp("site"), walks.walks(PEOPLE))


@pytest.fixture
def adapt(tiny_model, tmp_path, caplog):
    caplog.set_level(logging.INFO)

    def run(*arguments, out="site"):
        given = ["adapt", "--model", tiny_model, "--out", tmp_path / out, *SETTINGS, *arguments]
        CliRunner().invoke(create_app(), list(map(str, given)), catch_exceptions=False)
        return Bundle.read(tmp_path / out)

    return run


@pytest.fixture
def gallery(client, monkeypatch):
    client.ids = walks.ingest(client, walks.walks(PEOPLE))
    monkeypatch.setenv("RESIGHT_URL", client.url)
    monkeypatch.setenv("RESIGHT_API_KEY", client.create_key("adapting", "investigator").key)
    return client


def killed_after_a_checkpoint(adapt, monkeypatch, *arguments):
    save = Loop._save

    def save_and_die(loop):
        save(loop)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Loop, "_save", save_and_die)
        adapt(*arguments)


def changed(crops, **fields):
    return [
        crop.model_copy(update={name: make(n) for name, make in fields.items()})
        for n, crop in enumerate(crops)
    ]


@pytest.mark.parametrize("tracked", [True, False], ids=["with tracks", "without tracks"])
def test_it_improves_a_bundle_on_other_people(adapt, tracked, tmp_path, caplog):
    crops = walks.walks(PEOPLE) if tracked else changed(walks.walks(PEOPLE), track_id=lambda _: "")

    adapted = adapt(walks.write_manifest(tmp_path, crops), "--fine-tune")

    assert walks.rank1(adapted) > walks.rank1(tiny_bundle()) + 20
    assert "by appearance and time" in caplog.text
    assert adapted.graphs["head"] == tiny_bundle().graphs["head"]
    assert sorted(path.suffix for path in (tmp_path / "site").iterdir()) == [
        ".json",
        ".onnx",
        ".onnx",
        ".onnx",
    ]


def test_crops_that_all_have_one_time_are_linked_by_appearance(adapt, tmp_path, caplog):
    crops = changed(walks.walks(PEOPLE), timestamp=lambda _: walks.START)

    adapted = adapt(walks.write_manifest(tmp_path, crops))

    assert "the times say nothing" in caplog.text
    assert walks.rank1(adapted) > walks.rank1(tiny_bundle()) + 10


def test_a_running_gallery_gives_a_bundle_that_the_service_loads(adapt, gallery, start, tmp_path):
    adapted = adapt("--gallery", "--case", "fitting", out="north site")

    served = start(model=str(tmp_path / "north site"), data_dir=tmp_path / "other", database_url=None)
    assert served.health().model.id.startswith("north-site-")
    assert walks.rank1(adapted) > walks.rank1(tiny_bundle()) + 20
    taken = [
        crop
        for entry in gallery.audit(action="view_image", case="fitting")
        for crop in entry.details["crop_ids"]
    ]
    assert sorted(taken) == sorted(gallery.ids)


def test_a_killed_run_resumes_to_the_same_weights(adapt, manifest, monkeypatch, caplog):
    killed_after_a_checkpoint(adapt, monkeypatch, manifest)

    resumed = adapt(manifest)

    assert "Resuming at step" in caplog.text
    assert resumed.graphs == adapt(manifest, out="unbroken").graphs


def test_it_resumes_on_a_gallery_that_has_grown(adapt, gallery, monkeypatch, caplog):
    killed_after_a_checkpoint(adapt, monkeypatch, "--gallery")
    walks.ingest(gallery, walks.walks(range(150, 160)))

    assert "900 unlabelled crops" in adapt("--gallery").manifest.training_data
    assert "Resuming at step" in caplog.text


def test_it_starts_afresh_if_a_crop_was_erased_meanwhile(adapt, gallery, monkeypatch, caplog):
    killed_after_a_checkpoint(adapt, monkeypatch, "--gallery")
    gallery.delete(gallery.ids[40])

    assert "899 unlabelled crops" in adapt("--gallery").manifest.training_data
    assert "Resuming" not in caplog.text


def test_two_runs_cannot_share_a_folder(adapt, manifest, tmp_path):
    with runs.claimed(tmp_path / "site/unfinished"), pytest.raises(Conflict, match="Another"):
        adapt(manifest)


def test_a_bundle_remembers_its_base_and_all_the_footage_that_it_has_seen(adapt, manifest, tmp_path):
    cut = walks.START + 100 * walks.SECONDS_APART
    adapt(manifest, "--until", cut, out="first")

    provenance = provenance_of(adapt(manifest, "--model", tmp_path / "first"))

    assert provenance.base == tiny_bundle().id
    assert [training.until <= cut for training in provenance.trainings] == [True, False]


def test_a_site_where_nobody_crosses_cameras_has_too_little_to_teach(adapt, tmp_path):
    with pytest.raises(TooLittle, match="0 people could be followed"):
        adapt(walks.write_manifest(tmp_path, walks.walks(PEOPLE, cameras=[0])))


def test_a_setting_that_would_change_the_network_is_refused(adapt, manifest):
    with pytest.raises(InvalidInput, match="height cannot be set"):
        adapt(manifest, "--set", "height=64")


def read(tmp_path, crops):
    bundle = tiny_bundle()
    network = Network(bundle.manifest.streams["appearance"], bundle.graphs["appearance"])
    return read_footage(walks.write_manifest(tmp_path, crops), None, network, 20_000, None).footage


def test_a_reused_track_id_is_a_new_visit(tmp_path):
    crops = changed(
        walks.walks(PEOPLE, [0]), track_id=lambda _: "7", timestamp=lambda n: walks.START + n // 2 * 600
    )

    visits = [crop.visit for crop in read(tmp_path, crops).crops]

    assert len(visits) == 300
    assert len(set(visits[::2])) == 150


def test_one_long_track_does_not_count_as_many_crops(tmp_path):
    crops = changed(walks.walks(PEOPLE), track_id=lambda _: "7", timestamp=lambda n: walks.START + n)

    with pytest.raises(TooLittle, match="There are 24"):
        read(tmp_path, crops)
