import itertools
import subprocess
import sys
import threading

import pytest
from tests.support.crops import START, add, crop, picture

from resight.client import Client, Probe
from resight.domain.errors import SetupError, Unauthorised
from resight.gallery.backup import back_up
from resight.gallery.restore import restore_backup


def restore(settings, file, replace=False, without_later_erasures=False):
    return restore_backup(settings, file, replace=replace, without_later_erasures=without_later_erasures)


def test_a_restore_reapplies_later_erasures_and_revocations(serving, make_settings, tmp_path):
    file = tmp_path / "monday.db"
    with serving() as client:
        ids, key = add(client, range(5)), client.create_key("leaver", "investigator").key
        assert back_up(make_settings(), file) == 5
        later = add(client, [5, 6])
        client.erase(crop_ids=[ids[1], later[0]])
        client.revoke_key("leaver")

    with pytest.raises(SetupError, match="--replace"):
        restore(make_settings(), file)
    done = restore(make_settings(), file, replace=True)

    assert (done.crops, done.erased, done.revoked) == (4, 1, 1)
    with serving() as client, Client(client.url, key) as leaver:
        resent = client.add([crop(1), crop(5), crop(6)])
        assert [added.status for added in resent] == ["erased", "erased", "created"]
        assert int(resent[2].id) > int(later[1])
        with pytest.raises(Unauthorised):
            leaver.me()
        assert {"erase", "restore"} <= {entry.action for entry in client.audit()}
        assert client.verify_audit().intact


def test_holds_placed_after_the_backup_still_stop_expiry(serving, make_settings, tmp_path):
    with serving() as client:
        ids = add(client, range(4))
        client.hold(crop_ids=ids[:1])
        back_up(make_settings(), tmp_path / "monday.db")
        client.hold(crop_ids=[ids[1], *(later := add(client, [4]))])
        client.hold(cameras=["lobby"], since=START + 3)

    restore(make_settings(), tmp_path / "monday.db", replace=True)

    with serving(retention_days=1) as client:
        client.server.resight.retention.expire()
        assert [found.id for found in client.crops()] == [ids[0], ids[1], ids[3], *later]


def test_a_restore_never_drops_the_backups_audit_log(serving, make_settings, tmp_path):
    old, new = ({"data_dir": tmp_path / name, "database_url": None} for name in ("old", "new"))
    with serving(**old) as client:
        client.hold(crop_ids=add(client, [1]))
        back_up(make_settings(**old), tmp_path / "monday.db")
        client.page()
    with serving(**new) as client:
        client.page()
    (tmp_path / "old" / "gallery.db").unlink()

    with pytest.raises(SetupError, match="audit log of its own"):
        restore(make_settings(**new), tmp_path / "monday.db", without_later_erasures=True)
    restore(make_settings(**old), tmp_path / "monday.db", without_later_erasures=True)

    with serving(**old) as client:
        assert [entry.action for entry in client.audit()] == ["place_hold", "browse", "restore"]


def test_a_backup_taken_under_load_restores_whole_on_a_new_machine(client, serving, make_settings, tmp_path):
    ids, stop = add(client, range(10)), threading.Event()
    client.hold(crop_ids=ids[:1])

    def keep_adding():
        for start in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(10, 10)):
            add(client, range(start, start + 10))

    (adding := threading.Thread(target=keep_adding)).start()
    count = back_up(make_settings(), tmp_path / "copy.db")
    stop.set()
    adding.join()

    elsewhere = {"data_dir": tmp_path / "new", "database_url": None, "model": None}
    with pytest.raises(SetupError, match="cannot be reapplied"):
        restore(make_settings(**elsewhere), tmp_path / "copy.db")
    assert not restore(
        make_settings(**elsewhere), tmp_path / "copy.db", without_later_erasures=True
    ).reapplied
    with serving(**elsewhere) as restored:
        assert restored.page().total == count and count % 10 == 0
        assert (
            restored.query(Probe(image=picture(3)), metric="visual", rerank=False).matches[0].crop_id
            == ids[3]
        )
        assert (restored.image(ids[3]), restored.holds()) == (picture(3), client.holds())
        assert next(restored.audit()).action == "place_hold"
        assert restored.verify_audit().intact


@pytest.mark.postgres
def test_a_backup_moves_a_gallery_from_sqlite_to_postgresql(serving, make_settings, tmp_path):
    with serving(database_url=None) as client:
        ids = add(client, range(5))
    back_up(make_settings(database_url=None), tmp_path / "copy.db")

    restore(make_settings(), tmp_path / "copy.db", without_later_erasures=True)

    with serving() as client:
        assert [found.id for found in client.crops()] == ids
        assert [added.status for added in client.add([crop(4), crop(5, "dock")])] == ["duplicate", "created"]


def test_backup_and_restore_refuse_what_would_lose_or_leak(serving, make_settings, tmp_path):
    with serving() as client:
        add(client, [1])
    other = {"data_dir": tmp_path / "other", "database_url": None}
    with serving(**other):
        back_up(make_settings(**other), tmp_path / "other.db")
    (tmp_path / "notes.txt").write_text("not a backup" * 99)

    with pytest.raises(SetupError, match="outside the data folder"):
        back_up(make_settings(), tmp_path / "data" / "copy.db")
    with pytest.raises(SetupError, match="exists already"):
        back_up(make_settings(), tmp_path / "other.db")
    with pytest.raises(SetupError, match="no gallery"):
        back_up(make_settings(data_dir=tmp_path / "typo", database_url=None), tmp_path / "copy.db")
    with pytest.raises(SetupError, match="another gallery"):
        restore(make_settings(), tmp_path / "other.db", True, True)
    with pytest.raises(SetupError) as refused:
        restore(make_settings(), tmp_path / "notes.txt", True, True)
    assert f"{tmp_path / 'notes.txt'} cannot be read" in str(refused.value)
    with serving() as client:
        assert client.page().total == 1


KILLED_HALFWAY = """
import os, signal
from resight.cli import main
from resight.gallery import backup
from resight.gallery.restore import restoring

copy_tables = backup.copy_tables

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

backup.copy_tables = lambda tables, *ends: die() if "audit" in tables.tables else copy_tables(tables, *ends)
restoring.update_backup = die
main()
"""


def test_what_a_killed_backup_or_restore_leaves_is_deleted(serving, make_settings, tmp_path):
    def copies_left_by(*command):
        assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY, *command]).returncode == -9
        return list(tmp_path.rglob(".partial-*/backup.db"))

    with serving(database_url=None) as client:
        ids = add(client, [1, 2])
        back_up(make_settings(database_url=None), tmp_path / "whole.db")
        [left] = copies_left_by("backup", tmp_path / "killed.db")
        assert picture(1) in left.read_bytes()
        client.delete(ids[0])
        assert not left.exists()

    [left] = copies_left_by("restore", tmp_path / "whole.db", "--replace")
    with serving(database_url=None) as client:
        assert not left.exists()
        assert client.page().total == 1
