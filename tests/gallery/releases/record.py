"""Record what a release stores, and what it answers about that.

In a checkout of the release, run `python THIS_FILE VERSION-gallery.tar.xz` with that checkout and its `service`
folder on PYTHONPATH. The archive holds the two databases, a backup of them, and `replies.json`.
"""

import hashlib
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.crops import START, add, crop, embedding, picture
from tests.support.models import tiny_bundle
from tests.support.site import labels

from resight.api.server import serve_in_background
from resight.client import Client, NewCrop, Probe
from resight.domain.settings import Settings

ERASED = 7


def fill(client):
    """Use every kind of thing that a gallery stores. Returns the keys that were made."""
    keys = {
        name: client.create_key(name, "investigator", cameras).key
        for name, cameras in (("first", None), ("second", ["lobby", "大厅"]), ("leaver", None))
    }
    client.revoke_key("leaver")
    lobby, hall = add(client, range(8)), add(client, range(8, 14), "大厅")
    bare = NewCrop(embedding=embedding(20), camera_id="dock", timestamp=START, track_id="7")
    client.add([crop(21, "dock", external_id="a-1", track_id="7"), bare], model=client.health().model.id)
    client.correct_clock("dock", 4.5)
    case = client.open_case("2026/114")
    with Client(client.url, keys["first"]) as first, Client(client.url, keys["second"]) as second:
        first.query(Probe(image=picture(30), camera_id="lobby", timestamp=START), case=case.reference)
        first.query(Probe(crop_id=lobby[0]), case=case.reference)
        for reviewer in (first, second):
            reviewer.review(case.id, lobby[:2], "confirmed")
        first.review(case.id, hall[:1], "confirmed")
        second.review(case.id, hall[:1], "rejected")
        first.review(case.id, hall[1:2], "rejected")
        first.hold(crop_ids=lobby[:2], case=case.reference, reason="Disclosure")
    client.hold(cameras=["大厅"], since=START + 10, until=START + 11)
    client.delete(lobby[ERASED])
    client.fit_topology(sightings=labels("lobby", "大厅", 30))
    return keys


def replies(client):
    """Everything that was stored, as the API tells it."""

    def get(path):
        return client.send("GET", path).json()

    def digest(data):
        return hashlib.sha256(data).hexdigest()

    crops, [case] = get("/gallery")["crops"], client.cases()
    case = get(f"/cases/{case.id}")
    matches = client.query(Probe(image=picture(3)), mode="long_term", metric="visual", rerank=False).matches
    return {
        "crops": crops,
        "images": [digest(client.image(found["id"])) for found in crops if found["media_type"]],
        "case": case,
        "probes": [digest(client.probe_image(case["id"], probe["id"])) for probe in case["probes"]],
        "holds": get("/holds")["holds"],
        "keys": get("/keys")["keys"],
        "labelled_sightings": client.topology().labelled_sightings,
        "model": client.health().model.id,
        "streams": {match.crop_id: match.stream_scores.model_dump() for match in matches},
    }


def record(archive):
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive, "w:xz") as packed:
        folder = Path(scratch)
        tiny_bundle().write(folder / "tiny")
        settings = Settings(data_dir=folder / "data", model=str(folder / "tiny"), long_term=True, port=0)
        with serve_in_background(settings) as server, Client(server.url, server.admin_key) as client:
            keys, told = fill(client), replies(client)
            recorded = {"keys": keys, "replies": told, "audit": client.verify_audit().model_dump()}
        backup = ["backup", folder / "backup.db", "--data-dir", settings.data_dir]
        subprocess.run([sys.executable, "-m", "resight.cli", *backup], check=True)
        (folder / "replies.json").write_text(json.dumps(recorded))
        for name in ("data/gallery.db", "data/gallery-audit.db", "backup.db", "replies.json"):
            packed.add(folder / name, name)


if __name__ == "__main__":
    record(sys.argv[1])
