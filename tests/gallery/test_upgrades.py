"""What release 0.1.0 stored still opens.

Its backup holds `footage(people=40, shots=1)`, a clear and a tiny picture of one more person, and a fit with
`labels("a", "b", 30)`.
"""

import lzma
import shutil
from pathlib import Path

import pytest
from tests.support.crops import eventually
from tests.support.site import MODEL, probe, view

from resight.client import Probe
from resight.gallery.restore import restore_backup
from resight.topology.learning import Learning


@pytest.fixture
def backup(tmp_path):
    packed = Path(__file__).with_name("releases") / "0.1.0-backup.db.xz"
    (file := tmp_path / "backup.db").write_bytes(lzma.decompress(packed.read_bytes()))
    return file


@pytest.fixture(params=["restored", "in place"])
def upgraded(request, backup, make_settings, start, tmp_path):
    """Starts a server on the old gallery."""
    if request.param == "restored":
        restore_backup(make_settings(), backup, replace=False, without_later_erasures=True)
        return lambda: start(model=MODEL, refit_seconds=0)
    # A backup has the tables of both databases, at the release's schema.
    (tmp_path / "data").mkdir()
    for name in ("gallery.db", "gallery-audit.db"):
        shutil.copy(backup, tmp_path / "data" / name)
    return lambda: start(model=MODEL, refit_seconds=0, database_url=None)


def test_its_travel_times_serve_until_the_fit_is_made_again(upgraded, monkeypatch):
    monkeypatch.setattr(Learning, "renew_old_format", lambda _: None)

    client = upgraded()

    topology = client.topology()
    assert (client.page().total, topology.labelled_sightings, topology.sources) == (
        122,
        60,
        ["gallery", "labels"],
    )
    assert client.query(probe(view(5), 2, 7200)).metric == "joint"
    assert client.verify_audit().intact


def test_its_fit_is_renewed_and_its_poor_crops_are_found_unasked(upgraded):
    client = upgraded()
    clear = next(crop for crop in client.crops() if crop.external_id == "clear")

    def is_doubted():
        [match] = client.query(Probe(crop_id=clear.id), top_k=1).matches
        return match.external_id == "tiny" and match.probability == pytest.approx(0.45)

    eventually(is_doubted)
    assert client.topology().sources == ["gallery", "labels"]
