from datetime import UTC, datetime

import pytest
from tests.support.crops import START, picture
from typer.testing import CliRunner

from resight.cli import app
from resight.domain.errors import Forbidden, InvalidInput


@pytest.fixture
def run():
    def run(client, *arguments, key=None):
        environment = {"RESIGHT_URL": client.url, "RESIGHT_API_KEY": key or client.server.admin_key}
        return CliRunner().invoke(
            app, ["import", *map(str, arguments)], env=environment, catch_exceptions=False
        )

    return run


@pytest.fixture
def manifest(tmp_path):
    def write(*rows):
        for number in range(5):
            (tmp_path / f"{number}.png").write_bytes(picture(number))
        (tmp_path / "crops.csv").write_text(
            "\n".join(["image,camera_id,timestamp,track_id,external_id", *rows])
        )
        return tmp_path / "crops.csv"

    return write


def test_a_second_run_adds_only_what_is_missing_and_nothing_that_was_erased(client, run, manifest):
    rows = [f"{number}.png,lobby,{START + number},7,a-{number}" for number in range(5)]
    run(client, manifest(*rows[:3]))
    client.delete(next(client.crops()).id)

    result = run(client, manifest(*rows))

    assert (result.exit_code, result.stdout) == (
        0,
        "2 created, 2 already there, 1 erased earlier, 0 rejected.\n",
    )
    assert [(crop.external_id, crop.track_id) for crop in client.crops()] == [
        (f"a-{n}", "7") for n in range(1, 5)
    ]


def test_every_rejected_row_is_named_and_the_rest_are_stored(client, run, manifest, tmp_path):
    (tmp_path / "broken.png").write_bytes(picture(9)[:60])
    path = manifest(
        f"0.png,lobby,{START},,a",
        f"broken.png,lobby,{START}",
        "1.png,lobby,[bold]yesterday",
        f"2.png,{'x' * 300},{START}",
        f"3.png,lobby,{START},,a",
        f"4.png,lobby,{START}",
    )

    result = run(client, path)

    reasons = dict(line.split(": ", 1) for line in result.stderr.splitlines() if line.startswith("row"))
    causes = {"row 3": "damaged", "row 4": "[bold]yesterday", "row 5": "camera_id", "row 6": "external_id"}
    assert {row: cause for row, cause in causes.items() if cause in reasons[row]} == causes
    assert (result.exit_code, len(reasons), client.page().total) == (1, 4, 2)


@pytest.mark.parametrize(("options", "hour"), [([], 7), (["--timezone", "Asia/Tokyo"], 0)])
def test_a_local_time_is_read_in_the_servers_zone_unless_another_is_given(
    start, run, manifest, options, hour
):
    client = start(timezone="Europe/Paris")

    run(client, manifest("0.png,lobby,2026-07-01 09:30"), *options)

    assert next(client.crops()).timestamp == datetime(2026, 7, 1, hour, 30, tzinfo=UTC)


def test_a_benchmark_folder_gives_its_gallery_split(client, run, tmp_path):
    for number, name in enumerate(["query/001_1_c1_0.png", "test/001_1_c2_1.png", "train/002_1_c2_2.png"]):
        (tmp_path / "set" / name).parent.mkdir(parents=True)
        (tmp_path / "set" / name).write_bytes(picture(number))

    run(client, tmp_path / "set")

    assert [(crop.external_id, crop.camera_id) for crop in client.crops()] == [("test/001_1_c2_1.png", "2")]


def test_a_video_gives_a_few_crops_of_each_track_and_only_once(client, run, film):
    video, tracks = film()
    arguments = (video, "--tracks", tracks, "--camera", "dock", "--start", START, "--per-track", 2)

    run(client, *arguments)
    again = run(client, *arguments)

    assert [(crop.camera_id, crop.track_id, crop.timestamp.timestamp()) for crop in client.crops()] == [
        ("dock", "5", START),
        ("dock", "5", pytest.approx(START + 0.4, abs=1e-3)),
    ]
    assert again.stdout.startswith("0 created, 2 already there")


@pytest.mark.parametrize("options", [[], ["--camera", "dock"]])
def test_a_video_without_its_options_says_what_is_needed(client, run, film, options):
    with pytest.raises(InvalidInput, match="--tracks, --camera and --start"):
        run(client, film()[0], *options)


def test_a_key_that_cannot_add_crops_is_refused_before_any_work(client, run, manifest):
    with pytest.raises(Forbidden, match="ingest or admin key"):
        run(client, manifest(), key=client.create_key("reader", "auditor").key)
