import csv
import hashlib
import io
from html.parser import HTMLParser

import pytest
from tests.support.crops import START, add, crop, drawing, embedding, encode, picture

from resight.client import Probe


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source.decode())
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def rows(files):
    return list(csv.DictReader(io.StringIO(files["sightings.csv"].decode("utf-8-sig"))))


def test_an_export_holds_the_originals_and_the_record_of_how_they_were_found(start, sign_in, export):
    admin = start(timezone="Asia/Kolkata")
    colleague, case = sign_in(admin, "investigator 2", "investigator"), admin.open_case("A")
    person, stranger = add(admin, [1, 2]), add(admin, [3], "dock")
    found = admin.query(Probe(image=picture(9)), Probe(crop_id=person[0]), case="A", exclude_cameras=["yard"])
    admin.review(case.id, stranger, "rejected")
    for reviewer in (admin, colleague):
        case = reviewer.review(case.id, person, "confirmed")

    files = export(admin, case)

    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert {name: data for name, data in files.items() if "/" in name} == {
        f"crops/{person[0]}.png": picture(1),
        f"crops/{person[1]}.png": picture(2),
        f"probes/{case.probes[0].id}.png": picture(9),
    }
    first, _ = rows(files)
    assert first["sha256"] == sums[first["file"]]
    assert (first["status"], first["confirmed_by"]) == ("verified", "admin, investigator 2")
    assert (first["time_utc"], first["time_local"]) == (
        "2026-05-28T20:26:41+00:00",
        "2026-05-29T01:56:41+05:30",
    )
    report = Page(files["report.html"])
    facts = [
        "Asia/Kolkata",
        "exclude_cameras: yard",
        found.query_id,
        f"model {found.model}",
        "topology",
        "P1, P2",
    ]
    assert [
        fact for fact in [*facts, "investigator 2 confirmed", "1 rejected"] if fact not in report.text
    ] == []
    assert report.tags.count("img") == 4


def test_markup_in_a_name_stays_text_in_the_report(client, sign_in, export):
    name = "</title><script>alert(1)</script><b>&amp;"
    reviewer = sign_in(client, name, "investigator")
    case = reviewer.open_case(name)
    reviewer.query(Probe(image=picture(1), camera_id=name), case=name, exclude_cameras=[name])
    reviewer.review(case.id, add(client, [1], name), "confirmed")

    report = Page(export(reviewer, case)["report.html"])

    assert not {"script", "b"} & set(report.tags)
    assert f"Case {name}" in report.texts
    assert name in report.texts


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", '=HYPERLINK("x","y")', "1234567890123456"])
def test_a_name_that_a_spreadsheet_would_run_or_round_stays_text(client, sign_in, export, name):
    reviewer = sign_in(client, name, "investigator")
    [added] = client.add([crop(1, name, track_id=name, external_id=name)])
    case = reviewer.review(reviewer.open_case(name).id, [added.id], "confirmed")

    [row] = rows(export(client, case))

    columns = ("case", "camera_id", "track_id", "external_id", "confirmed_by")
    assert {row[column] for column in columns} == {f"'{name}"}


def test_a_tiff_and_a_crop_with_no_image_both_export(client, export):
    tiff, case = encode(drawing(1), "TIFF"), client.open_case("A")
    crops = [crop(1, image=tiff), crop(2, image=None, embedding=embedding(2))]
    crop_ids = [added.id for added in client.add(crops, model=client.health().model.id)]

    files = export(client, client.review(case.id, crop_ids, "confirmed"))

    assert [files.get(row["file"]) for row in rows(files)] == [tiff, None]
    assert "No image" in Page(files["report.html"]).texts


def test_an_erased_crop_leaves_no_place_or_time_in_an_export(client, export):
    case, crop_ids = client.open_case("A"), add(client, [1], "clinic")
    client.query(
        Probe(crop_id=crop_ids[0]), Probe(image=picture(2), camera_id="clinic", timestamp=START), case="A"
    )
    client.review(case.id, crop_ids, "confirmed")

    client.erase(crop_ids=crop_ids)

    files = export(client, case)
    assert sorted(files) == ["SHA256SUMS", "report.html", "sightings.csv"]
    assert not any(b"clinic" in data for data in files.values())
    assert "2 erased" in Page(files["report.html"]).text


def test_a_limited_key_exports_only_its_cameras(client, sign_in, export):
    guard, case = sign_in(client, "guard", "investigator", ["lobby"]), client.open_case("A")
    lobby, dock = add(client, [1]), add(client, [2], "dock")
    client.query(Probe(crop_id=dock[0]), case="A")
    for crop_ids in (lobby, dock):
        client.review(case.id, crop_ids, "confirmed")

    files = export(guard, case)

    assert [name for name in files if "/" in name] == [f"crops/{lobby[0]}.png"]
    assert b"dock" not in files["report.html"] + files["sightings.csv"]


@pytest.mark.parametrize("verdict", ["rejected", None], ids=["rejected", "withdrawn"])
def test_a_stranger_who_was_once_a_probe_is_left_out(client, export, verdict):
    case, (wanted, stranger) = client.open_case("A"), add(client, [1, 2])
    client.review(case.id, [stranger], "confirmed")
    client.query(Probe(crop_id=wanted), Probe(crop_id=stranger), case="A")

    client.review(case.id, [stranger], verdict)

    files = export(client, case)
    assert [name for name in files if name.startswith("crops/")] == [f"crops/{wanted}.png"]
    assert stranger.encode() not in files["report.html"] and files["report.html"].count(b"<img") == 1


def test_an_uploaded_copy_of_a_rejected_crop_is_left_out(client, export):
    case = client.open_case("A")
    client.query(Probe(image=picture(1)), Probe(image=picture(2)), case="A")

    client.review(case.id, add(client, [2]), "rejected")

    assert [data for name, data in export(client, case).items() if "/" in name] == [picture(1)]
