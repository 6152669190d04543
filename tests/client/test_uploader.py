import io
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image
from tests.support.crops import START, crop, drawing, embedding, eventually, picture

from resight.client import Client, CropsRejected, Uploader, UploadFailed, delivery
from resight.domain.errors import InvalidInput, Unavailable


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_PAUSE_SECONDS", 0.01)


class Line:
    """The way to a real server, on which requests or their replies can be lost."""

    def __init__(self, client, lost_requests=0, lost_replies=0):
        self.client, self.lost_requests, self.lost_replies = client, lost_requests, lost_replies
        self.sizes = []
        self.open = threading.Event()
        self.open.set()

    def add(self, crops, model):
        self.open.wait()
        self.sizes.append(len(crops))
        if len(self.sizes) <= self.lost_requests:
            raise Unavailable("Busy.")
        added = self.client.add(crops, model=model)
        if len(self.sizes) <= self.lost_requests + self.lost_replies:
            raise Unavailable("No answer.")
        return added


def upload(client, crops, **options):
    with Uploader(client, **options) as uploader:
        for number, one in enumerate(crops):
            uploader.put(one, tag=number)
    return uploader.counts


def test_crops_go_in_batches_and_the_last_few_on_closing(client):
    line = Line(client)

    counts = upload(line, map(crop, range(10)), batch_size=4, linger_seconds=600)

    assert sorted(line.sizes) == [2, 4, 4]
    assert counts == {"created": 10}
    assert client.page().total == 10


def test_a_lone_crop_does_not_wait_for_a_full_batch(client):
    with Uploader(client, linger_seconds=0.01) as uploader:
        uploader.put(crop(1))

        assert eventually(lambda: client.page().total) == 1


def test_an_outage_and_a_lost_reply_store_each_crop_once(client):
    line = Line(client, lost_requests=2, lost_replies=1)

    counts = upload(line, map(crop, range(3)), linger_seconds=600)

    assert counts == {"duplicate": 3}
    assert client.page().total == 3


def test_crops_wait_for_a_server_that_restarts(serving):
    with serving() as first:
        url, key = first.url, first.server.admin_key

    with Client(url, key) as client, Uploader(client, linger_seconds=0) as uploader:
        uploader.put(crop(1))
        with serving(port=int(url.rpartition(":")[2])) as second:
            uploader.flush()

            assert second.page().total == 1


def test_each_kind_of_bad_crop_is_reported_and_the_rest_are_stored(start, sign_in):
    admin = start(max_body_bytes=20_000)
    pipeline = sign_in(admin, "pipeline", "ingest", ["lobby"])
    pipeline.add([crop(9, external_id="taken")])
    bad = [
        crop(1, image=b"text"),
        crop(2, external_id="taken"),
        crop(3, "dock"),
        crop(4, image=bytes(30_000)),
    ]
    outcomes = []

    upload(pipeline, [crop(0), *bad, crop(5)], on_outcome=outcomes.append, linger_seconds=600)

    assert sorted(outcome.tag for outcome in outcomes if outcome.status == "created") == [0, 5]
    reasons = {outcome.tag: outcome.reason for outcome in outcomes if outcome.status == "rejected"}
    for tag, cause in {1: "readable", 2: "already names", 3: "does not cover", 4: "limit"}.items():
        assert cause in reasons[tag]
    assert admin.page().total == 3


def test_a_rejection_that_nobody_listens_for_is_raised(client):
    with pytest.raises(CropsRejected, match="clock") as raised:
        upload(client, [crop(1), crop(2, timestamp=5)])

    assert [outcome.tag for outcome in raised.value.rejected] == [1]
    assert client.page().total == 1


def test_giving_up_hands_back_every_unsent_crop(client):
    crops = [crop(number) for number in range(5)]

    with pytest.raises(UploadFailed, match="Busy") as raised:
        upload(Line(client, lost_requests=10**9), crops, patience_seconds=0.05, linger_seconds=600)

    assert raised.value.unsent == crops


def test_a_wrong_key_stops_the_uploader_without_retries(client):
    with Client(client.url, "wrong") as stranger, pytest.raises(UploadFailed, match="key"):
        upload(line := Line(stranger), [crop(1)])

    assert line.sizes == [1]


def test_a_full_buffer_makes_the_pipeline_wait(client):
    line = Line(client)
    line.open.clear()
    with Uploader(line, batch_size=2, max_buffered=2) as uploader:
        uploader.put(crop(1))
        uploader.put(crop(2))
        (third := threading.Thread(target=uploader.put, args=[crop(3)])).start()
        third.join(0.2)
        waited = third.is_alive()
        line.open.set()
        third.join()

    assert waited
    assert uploader.counts == {"created": 3}


def test_crops_are_sent_when_the_pipeline_fails(client):
    with pytest.raises(ZeroDivisionError), Uploader(client, linger_seconds=600) as uploader:
        uploader.put(crop(1))
        raise ZeroDivisionError

    assert client.page().total == 1


def test_crops_are_sent_when_the_program_forgets_to_close(client):
    program = f"""
from resight.client import Client, Uploader
Uploader(Client(), linger_seconds=600).add({picture(1)!r}, camera_id="lobby", timestamp={START})
"""
    server = {"RESIGHT_URL": client.url, "RESIGHT_API_KEY": client.server.admin_key}

    subprocess.run([sys.executable, "-c", program], env=os.environ | server, check=True)

    assert client.page().total == 1


def test_pillow_rgb_and_bgr_are_the_same_crop(client):
    pixels = np.asarray(drawing(1))

    with Uploader(client) as uploader:
        for image, channels in [(drawing(1), None), (pixels, "rgb"), (pixels[..., ::-1], "bgr")]:
            uploader.add(image, channels=channels, camera_id=3, timestamp=START, track_id=np.int64(7))

    [stored] = client.crops()
    assert uploader.counts == {"created": 1, "duplicate": 2}
    assert (stored.camera_id, stored.track_id) == ("3", "7")
    assert np.abs(np.asarray(Image.open(io.BytesIO(client.image(stored.id))), int) - pixels).mean() < 3


def test_embeddings_can_be_arrays(client):
    with Uploader(client, model=client.health().model.id) as uploader:
        uploader.add(embedding=np.float32(embedding(1)), camera_id="lobby", timestamp=START)

    assert uploader.counts == {"created": 1}


@pytest.mark.parametrize(
    ("image", "channels", "cause"),
    [
        (np.zeros((8, 4, 3), np.uint8), None, "channel order"),
        (np.zeros((8, 4, 3), np.float32), "rgb", "uint8"),
        (np.zeros((3, 8, 4), np.uint8), "rgb", "height, width, 3"),
        (np.zeros((0, 4, 3), np.uint8), "bgr", "empty"),
        ("crop.jpg", None, "bytes"),
    ],
)
def test_pixels_that_would_be_misread_are_refused_at_once(image, channels, cause):
    with Uploader(client=None) as uploader, pytest.raises(InvalidInput, match=cause):
        uploader.add(image, channels=channels, camera_id="lobby", timestamp=START)
