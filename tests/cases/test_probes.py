import io
import time

import pytest
from PIL import Image
from tests.support.crops import START, add, crop, drawing, encode, picture
from tests.support.traces import folder_bytes, holds_any_of, noise

from resight.client import Probe
from resight.domain.errors import Conflict, NotFound
from resight.gallery.backup import back_up
from resight.gallery.restore import restore_backup

WANTED = noise(100)


def search(client, image=WANTED, case="A", **fields):
    client.query(Probe(image=image, **fields), case=case)


def stored(client, case):
    return [client.probe_image(case.id, probe.id) for probe in client.case(case.id).probes]


def on_disk(client, data):
    return holds_any_of(folder_bytes(client.server.resight.context.settings.data_dir), data)


@pytest.fixture
def case(client):
    """A case with one stored probe and two confirmed sightings."""
    opened = client.open_case("A")
    search(client, camera_id="gate", timestamp=START)
    client.review(opened.id, add(client, [1]), "confirmed")
    return client.review(opened.id, add(client, [2], "dock"), "confirmed")


def confirmed(case):
    return [sighting.crop_id for sighting in case.sightings]


def test_only_an_opened_case_keeps_a_probe_and_only_once(client):
    search(client)
    case = client.open_case("A")
    assert case.probes == []

    search(client)
    search(client, camera_id="gate")

    assert stored(client, case) == [WANTED]
    assert client.case(case.id).probes[0].camera_id == "gate"


def test_of_a_full_frame_only_the_box_is_kept(client):
    case, frame = client.open_case("A"), Image.new("RGB", (320, 240), "grey")
    frame.paste(drawing(1), (100, 50))

    search(client, encode(frame), box=(100, 50, 132, 114))
    [kept] = stored(client, case)
    search(client, kept)

    assert Image.open(io.BytesIO(kept)).tobytes() == drawing(1).tobytes()
    assert stored(client, case) == [kept]


def test_a_sliver_of_a_box_does_not_stop_the_export(client, export):
    case = client.open_case("A")

    search(client, encode(Image.new("RGB", (400, 300))), box=(0, 0, 400, 1))

    assert b"<img" in export(client, case)["report.html"]


def test_a_limited_key_sees_only_its_own_probes_and_its_cameras(client, sign_in, export):
    guard, case = sign_in(client, "guard", "investigator", ["lobby"]), client.open_case("A")
    for number, camera in enumerate(["lobby", "dock", None]):
        search(client, picture(number), camera_id=camera)
    search(guard, picture(3))

    assert stored(guard, case) == [picture(0), picture(3)]
    with pytest.raises(NotFound):
        guard.probe_image(case.id, client.case(case.id).probes[1].id)
    files = export(guard, case)
    assert [data for name, data in files.items() if name.startswith("probes/")] == [picture(0), picture(3)]
    assert b"dock" not in files["report.html"]


def test_erasing_the_last_confirmed_crop_takes_the_probes_off_the_disk(client, case):
    first, last = confirmed(case)
    assert client.delete(first).probes == 0
    assert client.erase(crop_ids=[last], preview=True).probes == 1
    assert stored(client, case) == [WANTED]
    assert on_disk(client, WANTED) == bool(client.server.resight.context.database.file)

    assert client.erase(crop_ids=[last]).probes == 1

    assert (client.case(case.id).sightings, stored(client, case)) == ([], [])
    assert not on_disk(client, WANTED)


def test_erasing_a_crop_erases_its_copy_among_the_probes(client, case):
    [added] = client.add([crop(3, image=WANTED)])

    client.delete(added.id)

    assert stored(client, case) == []
    assert not on_disk(client, WANTED)


def test_erasing_a_camera_and_time_reaches_probes_taken_there(client, case):
    assert client.erase(cameras=["gate"], since=START + 1).probes == 0
    assert client.erase(cameras=["dock"], until=START).probes == 0

    assert client.erase(cameras=["gate"], until=START).probes == 1
    assert stored(client, case) == []


def test_probes_expire_with_the_crops(start):
    client = start(retention_days=1)
    case = client.open_case("A")
    search(client, picture(1), timestamp=time.time() - 2 * 86_400)
    search(client, picture(2))

    client.server.resight.retention.expire()

    assert stored(client, case) == [picture(2)]


def test_a_probe_with_a_mistyped_year_still_expires(clock, start):
    client = start(retention_days=1)
    case = client.open_case("A")
    search(client, timestamp="2072-01-02T09:30:00Z")
    assert stored(client, case) == [WANTED]

    clock.wait(days=2)
    client.server.resight.retention.expire()

    assert stored(client, case) == []


@pytest.mark.parametrize("kind", ["a confirmed crop", "its camera", "its reference", "the case"])
def test_a_hold_keeps_a_probe_until_it_is_released(client, case, kind):
    client.add([crop(9, "gate", timestamp=START - 9)])
    selections = {
        "a confirmed crop": {"crop_ids": confirmed(case)[:1]},
        "its reference": {"crop_ids": add(client, [8], "yard"), "case": "A"},
        "its camera": {"cameras": ["gate"]},
        "the case": {"case_id": case.id},
    }
    hold = client.hold(**selections[kind])

    receipt = client.erase(cameras=["gate"])
    with pytest.raises(Conflict, match="hold"):
        client.delete_case(case.id)

    assert (receipt.probes, receipt.held_probes, stored(client, case)) == (0, 1, [WANTED])
    client.release(hold.id)
    assert client.erase(cameras=["gate"]).probes == 1


def test_deleting_a_case_takes_its_probes_and_leaves_its_crops(client, case):
    assert client.delete_case(case.id).probes == 1

    assert (list(client.cases()), client.page().total) == ([], 2)
    assert not on_disk(client, WANTED)


def test_a_restore_brings_back_no_erased_probe_or_deleted_case(serving, make_settings, tmp_path):
    with serving() as client:
        kept, deleted = client.open_case("A"), client.open_case("B")
        search(client, camera_id="gate")
        search(client, picture(1))
        search(client, case="B")
        back_up(make_settings(), tmp_path / "backup.db")
        client.delete_case(deleted.id)
        client.erase(cameras=["gate"])

    restore_backup(make_settings(), tmp_path / "backup.db", replace=True, without_later_erasures=False)

    with serving() as client:
        assert [case.id for case in client.cases()] == [kept.id]
        assert stored(client, kept) == [picture(1)]
        assert not on_disk(client, WANTED)
