"""What a restore keeps from the time after the backup."""

import sqlite3
import sys
from contextlib import closing

import pytest
from tests.support.crops import START, add, crop, embedding, eventually, picture, survivors
from tests.support.damage import PAGE, WHOLE_FILE, overwrite, spoil_page_with
from tests.support.models import tiny_bundle
from tests.support.traces import folder_bytes, holds_any_of, noise

from resight.cli import main
from resight.client import Client, NewCrop, Probe
from resight.domain.errors import DiskFull, ResightError, SetupError, Unauthorised, Unavailable
from resight.gallery.backup import back_up
from resight.gallery.restore import restore_backup


@pytest.fixture
def save(make_settings, tmp_path):
    return lambda: back_up(make_settings(), tmp_path / "backup.db")


@pytest.fixture
def restore(make_settings, tmp_path):
    def restore(without_later_erasures=False):
        return restore_backup(
            make_settings(),
            tmp_path / "backup.db",
            replace=True,
            without_later_erasures=without_later_erasures,
        )

    return restore


@pytest.fixture
def file(tmp_path, database_url):
    if database_url:
        pytest.skip("Damages SQLite's files")
    return tmp_path / "data" / "gallery.db"


def test_newer_held_crops_and_their_case_are_kept(serving, save, restore):
    with serving() as client:
        old = add(client, range(3))
        case = client.open_case("A")
        client.review(case.id, old[:1], "confirmed")
        client.review(case.id, old[1:2], "confirmed")
        save()
        named, unheld = add(client, [3, 4], "dock")
        ranged, seen = add(client, [5], "yard"), add(client, [6], "roof")
        client.review(case.id, old[1:2], "rejected")
        client.review(case.id, seen, "confirmed")
        client.query(Probe(image=picture(9)), case="A")
        for selection in ({"crop_ids": [named]}, {"cameras": ["yard"]}, {"case_id": case.id}):
            client.hold(**selection)
        before = client.holds(), client.case(case.id), [client.crop(one) for one in (named, *ranged, *seen)]

    assert restore().rescued == 3

    with serving() as client:
        assert before == (
            client.holds(),
            client.case(case.id),
            [client.crop(one) for one in (named, *ranged, *seen)],
        )
        assert client.image(named) == picture(3)
        assert (
            client.query(Probe(image=picture(5)), metric="visual", rerank=False).matches[0].crop_id
            == ranged[0]
        )
        assert unheld not in {found.id for found in client.crops()}
        assert survivors(client) == [old[0], named, *ranged, *seen]


def test_a_released_hold_stays_released(serving, save, restore):
    with serving() as client:
        hold = client.hold(crop_ids=add(client, [1]))
        save()
        client.release(hold.id)

    restore()

    with serving() as client:
        assert (client.holds(), survivors(client)) == ([], [])


def test_held_crops_from_after_a_change_of_model_are_embedded_again(serving, save, restore):
    with serving() as client:
        add(client, [1])
        save()
        client.start_reindex(tiny_bundle(1))
        eventually(lambda: client.reindex_status().target is None)
        client.hold(crop_ids=(pictured := add(client, [2])))
        [bare] = client.add(
            [NewCrop(embedding=embedding(3), camera_id="a", timestamp=START)], model=client.health().model.id
        )
        hold = client.hold(crop_ids=[bare.id])

    with pytest.raises(SetupError, match="cannot embed"):
        restore()
    with serving(model=None) as client:
        client.release(hold.id)
    restore()

    with serving() as client:
        best = client.query(Probe(image=picture(2)), metric="visual", rerank=False).matches[0]
        assert (best.crop_id, best.visual_score) == (pictured[0], pytest.approx(1, abs=0.01))


@pytest.mark.parametrize("damage", WHOLE_FILE)
def test_the_log_alone_keeps_erasures_revocations_and_holds(serving, save, restore, file, damage):
    with serving() as client:
        ids, key = add(client, range(6)), client.create_key("leaver", "investigator").key
        [erased] = client.add([crop(6, image=noise(6))])
        followed, deleted, released = (
            client.open_case("A"),
            client.open_case("B"),
            client.hold(crop_ids=ids[:1]),
        )
        client.query(Probe(image=noise(7)), case="B")
        save()
        client.erase(crop_ids=[erased.id, *add(client, [8])])
        client.revoke_key("leaver")
        client.delete_case(deleted.id)
        client.release(released.id)
        client.hold(case_id=followed.id)
        client.review(followed.id, ids[1:2], "confirmed")
        client.correct_clock("lobby", 100, since=START + 5)
        client.hold(cameras=["lobby"], since=START + 100)
    WHOLE_FILE[damage](file)

    done = restore()

    assert (done.reapplied, done.erased, done.revoked, done.missing) == (True, 1, 1, 0)
    assert not any(holds_any_of(folder_bytes(file.parent), noise(n)) for n in (6, 7))
    with serving() as client, Client(client.url, key) as leaver:
        assert [added.status for added in client.add([crop(6, image=noise(6)), crop(8)])] == ["erased"] * 2
        with pytest.raises(Unauthorised):
            leaver.me()
        assert [case.id for case in client.cases()] == [followed.id]
        client.review(followed.id, ids[2:3], "confirmed")
        assert survivors(client) == [ids[1], ids[2], ids[5]]
        assert client.verify_audit().intact


def test_held_crops_are_rescued_from_round_the_damage(serving, save, restore, file):
    with serving() as client:
        add(client, [0])
        save()
        ids = [added.id for added in client.add([crop(n, image=noise(n)) for n in range(1, 9)])]
        client.hold(crop_ids=ids[:4])
        client.hold(cameras=["lobby"], since=START + 7)
    spoil_page_with(file, noise(2)[100:130])
    spoilt = file.read_bytes()

    done = restore()

    assert (done.rescued, done.missing, done.kept_gallery.read_bytes()) == (5, 1, spoilt)
    with serving() as client:
        assert [client.image(one) for one in survivors(client)] == [noise(n) for n in (1, 3, 4, 7, 8)]


def test_a_rescued_picture_that_has_changed_is_reported(serving, save, restore, file):
    with serving() as client:
        save()
        client.hold(crop_ids=[added.id for added in client.add([crop(n, image=noise(n)) for n in (1, 2)])])
    overwrite(file, file.read_bytes().index(noise(2)[100:130]), 30)

    assert restore().altered == 1


def test_a_damaged_gallery_says_so_and_is_not_kept_when_nothing_is_held(
    serving, save, file, tmp_path, monkeypatch, capsys
):
    with serving() as client:
        [added] = client.add([crop(1, image=noise(1))])
        client.page()
        save()
    spoil_page_with(file, noise(1)[100:130])
    with serving() as client:
        with pytest.raises(Unavailable, match="resight restore"):
            client.image(added.id)
        assert client.http.get("/health").status_code == 503

    monkeypatch.setattr(sys, "argv", ["resight", "restore", str(tmp_path / "backup.db"), "--replace"])
    with pytest.raises(SystemExit, match="0"):
        main()

    assert "Restored 1 crops" in capsys.readouterr().out
    assert not list(tmp_path.rglob("damaged-*"))
    with serving() as client:
        assert client.image(added.id) == noise(1)


def test_a_damaged_log_is_set_aside_and_its_successor_is_not_taken_for_whole(serving, save, restore, file):
    with serving() as client:
        ids = add(client, [1, 2])
        client.page()
        save()
        client.delete(ids[0])
    overwrite(file.with_name("gallery-audit.db"), 0)

    assert restore().kept_log.exists()

    with serving() as client:
        assert [found.id for found in client.crops()] == ids[1:]
        assert client.verify_audit().intact
    overwrite(file, 0)
    with pytest.raises(SetupError, match="--without-later-erasures"):
        restore()
    assert not restore(without_later_erasures=True).reapplied


def test_a_damaged_backup_changes_nothing(serving, save, restore, tmp_path):
    with serving() as client:
        client.add([crop(1, image=noise(1))])
        save()
    spoil_page_with(tmp_path / "backup.db", noise(1)[100:130])

    with pytest.raises(SetupError, match="damaged"):
        restore()

    with serving() as client:
        assert client.page().total == 1


@pytest.mark.parametrize("log_has_room", [True, False], ids=["said not done", "shown by the backup"])
def test_an_erasure_that_failed_is_not_carried_out_on_held_crops(
    serving, save, restore, file, monkeypatch, log_has_room
):
    with serving() as client:
        ids, audit = add(client, [1, 2]), client.server.resight.context.audit
        record = audit.record

        def log_and_fail(*entry, **details):
            record(*entry, **details)
            raise (DiskFull if log_has_room else Unavailable)("The commit failed")

        if log_has_room:
            save()
        with monkeypatch.context() as patch, pytest.raises(ResightError, match="commit failed"):
            patch.setattr(audit, "record", log_and_fail)
            client.erase(cameras=["lobby"])
        client.hold(cameras=["lobby"])
        if not log_has_room:
            save()
    overwrite(file, 0)

    restore()

    with serving() as client:
        assert survivors(client) == ids


def test_no_id_is_given_out_again_after_a_clock_that_was_ahead(clock, serving, save, restore, file):
    clock.be_wrong_by(days=365)
    with serving() as client:
        add(client, [0])
        clock.be_wrong_by(days=0)
        save()
        client.erase(crop_ids=(erased := add(client, range(1, 40))))
    file.unlink()

    restore()

    with serving() as client:
        assert set(add(client, range(40, 80))).isdisjoint(erased)


def test_a_held_case_keeps_its_sightings_through_an_older_and_then_a_newer_backup(
    serving, save, restore, file, make_settings, tmp_path
):
    with serving() as client:
        ids = add(client, [1, 2])
        back_up(make_settings(), tmp_path / "older.db")
        case = client.review(client.open_case("A").id, ids, "confirmed")
        client.hold(case_id=case.id)
        save()
    file.unlink()

    restore_backup(make_settings(), tmp_path / "older.db", replace=True, without_later_erasures=False)
    restore()

    with serving() as client:
        assert client.case(case.id) == case


def test_a_range_that_was_erased_between_two_restores_stays_erased(
    serving, save, restore, make_settings, tmp_path
):
    with serving() as client:
        kept = add(client, [9])
        back_up(make_settings(), tmp_path / "older.db")
        client.hold(crop_ids=(held := add(client, range(4))[:1]))
        save()
    restore_backup(make_settings(), tmp_path / "older.db", replace=True, without_later_erasures=False)
    with serving() as client:
        assert client.erase(cameras=["lobby"], until=START + 5).erased == 0

    assert restore().erased == 3

    with serving() as client:
        assert [found.id for found in client.crops()] == held + kept


def test_damage_to_any_table_or_index_is_mended(serving, save, restore, file):
    with serving() as client:
        ids, case = add(client, range(4)), client.open_case("A")
        client.review(case.id, ids[:1], "confirmed")
        client.query(Probe(image=picture(9)), Probe(crop_id=ids[0]), case="A")
        client.hold(case_id=case.id)
        save()
        client.delete(ids[1])
        newer = add(client, [5], "dock")
        client.hold(cameras=["dock"])
    files = {part: part.read_bytes() for part in (file, file.with_name("gallery-audit.db"))}
    with closing(sqlite3.connect(file)) as database:
        pages = dict(database.execute("SELECT name, rootpage FROM sqlite_master WHERE rootpage > 0"))
    places = {
        name: page * PAGE - 16 for name, page in pages.items() if name not in ("state", "gallery_version")
    }

    for name, place in {**places, "schema": files[file].index(b"CREATE TABLE crops") + 8}.items():
        for part, content in files.items():
            part.write_bytes(content)
        overwrite(file, place, 16)
        done = restore()
        with closing(sqlite3.connect(file)) as database:
            there = {str(crop_id) for (crop_id,) in database.execute("SELECT id FROM crops")}
        assert ids[0] in there and ids[1] not in there, name
        has_the_crop = name in ("schema", "cameras", "crops", "images")
        assert newer[0] in there or (has_the_crop and done.kept_gallery), name


@pytest.mark.parametrize(
    "spoilt", [b'"marks!', b'"m\xffrks"', b'"marky"'], ids=["not JSON", "not text", "altered"]
)
def test_a_log_whose_entries_have_changed_is_not_followed(serving, save, restore, file, spoilt):
    with serving() as client:
        ids = add(client, [1, 2])
        client.page()
        save()
        client.delete(ids[0])
    (log := file.with_name("gallery-audit.db")).write_bytes(log.read_bytes().replace(b'"marks"', spoilt))
    with serving() as client:
        assert client.http.get("/audit").status_code != 500

    assert restore().kept_log

    with serving() as client:
        assert ([found.id for found in client.crops()], client.verify_audit().intact) == (ids[1:], True)


@pytest.mark.parametrize("lost", ["gallery.db", "gallery-audit.db"])
def test_a_server_does_not_start_on_half_of_a_gallery(serving, save, restore, file, lost):
    with serving() as client:
        client.hold(crop_ids=(ids := add(client, [1])))
        save()
    file.with_name(lost).unlink()

    for _ in range(2):
        with pytest.raises(SetupError, match="resight restore"), serving():
            pass

    restore()
    with serving() as client:
        assert (survivors(client), next(client.audit()).action) == (ids, "place_hold")
