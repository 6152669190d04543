from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from resight.domain.errors import InvalidInput
from resight.sources.manifest import read_manifest

PLAIN = (
    "image,camera_id,timestamp,track_id\n"
    "crops/a.jpg,Café,2026-03-01T09:30:00+01:00,17\n"
    "crops/b.jpg,dock,1772353800.5,\n"
)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "crops").mkdir()
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / "crops" / name).touch()

    def read(text, zone=None, encoding="utf-8"):
        (tmp_path / "crops.csv").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "crops.csv", zone)

    return read


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(PLAIN, id="plain"),
        pytest.param("\ufeff" + PLAIN.replace("\n", "\r\n"), id="byte order mark and CRLF"),
        pytest.param(PLAIN.replace(",", ";").replace("0.5", "0,5"), id="semicolons and a decimal comma"),
        pytest.param(PLAIN.replace(",", "\t"), id="tabs"),
        pytest.param(PLAIN.replace("image,camera_id", '"Image", Camera ID'), id="other header case"),
        pytest.param(PLAIN.replace("\n", "\n,,,\n\n"), id="blank rows"),
        pytest.param(PLAIN.replace("/", "\\"), id="Windows paths"),
        pytest.param("sep=,\nCrops for March\n" + PLAIN, id="title rows"),
        pytest.param(PLAIN.replace(",17\n", ",17.0\n"), id="integers from a data frame"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, tmp_path, text):
    rows = read(text).complete()

    assert [(row.image, row.camera_id, row.timestamp, row.track_id) for row in rows] == [
        (tmp_path / "crops/a.jpg", "Café", datetime(2026, 3, 1, 8, 30, tzinfo=UTC), "17"),
        (tmp_path / "crops/b.jpg", "dock", datetime(2026, 3, 1, 8, 30, 0, 500_000, tzinfo=UTC), None),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("crops/a.jpg,dock,1.77235E+09,", "rounded timestamp"),
        ("crops/a.jpg,dock,01/03/2026 09:30,", "is not a time"),
        ("crops/a.jpg,dock,46082.39,", "before 2000"),
        ("crops/a.jpg,dock,2026-03-01 09:30:00,", "no UTC offset"),
        ("crops/a.jpg,,1772353800,", "no camera_id"),
        ("crops/gone.jpg,dock,1772353800,", "no image at"),
        ("crops/a.jpg,dock,east,1772353800,3", "more cells than the header"),
    ],
)
def test_a_bad_row_is_reported_by_number_and_the_others_are_kept(read, row, cause):
    manifest = read(f"{PLAIN}\n{row}\n")

    assert len(manifest.rows) == 2
    assert [rejection.row for rejection in manifest.rejected] == [5]
    with pytest.raises(InvalidInput, match=f"row 5: .*{cause}"):
        manifest.complete()


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (PLAIN, "cp1252", "CSV UTF-8"),
        (PLAIN, "utf-16", "CSV UTF-8"),
        ("", "utf-8", "no header row"),
        (PLAIN.replace("timestamp", "when"), "utf-8", "no timestamp column"),
        (PLAIN.replace("track_id", "Timestamp"), "utf-8", "more than one timestamp"),
        (PLAIN.replace("Café", '"Café'), "utf-8", "row 2: .*quotation marks"),
    ],
)
def test_an_unusable_file_names_the_cause(read, text, encoding, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(text, encoding=encoding)


def test_a_time_with_no_offset_is_read_in_the_given_zone(read):
    [row] = read("image,camera_id,timestamp\ncrops/a.jpg,1,2026-07-01 09:30", ZoneInfo("Europe/Paris")).rows

    assert row.timestamp == datetime(2026, 7, 1, 7, 30, tzinfo=UTC)


def test_cameras_named_by_floor_and_number_keep_their_names(read):
    rows = read(PLAIN.replace("Café", "3.0").replace("dock", "3.1")).rows

    assert [row.camera_id for row in rows] == ["3.0", "3.1"]


def test_a_misspelt_optional_column_is_reported(read):
    assert read(PLAIN.replace("track_id", "trak")).ignored_columns == ["trak"]
