import time

import pytest
from tests.support.crops import START, add, crop

from resight.domain.errors import InvalidInput, NotFound


def test_pages_cover_every_crop_once_in_order_of_time(client):
    times = [5, 1, 3, 3, 3, 9, 0]
    ids = [added.id for added in client.add([crop(n, timestamp=START + at) for n, at in enumerate(times)])]
    in_order = [crop_id for _, crop_id in sorted(zip(times, ids, strict=True))]

    assert [found.id for found in client.crops(limit=2)] == in_order
    assert [found.id for found in client.crops(limit=3, order="newest")] == in_order[::-1]
    assert client.page(limit=7).next is None


def test_filters_include_both_time_limits_and_set_the_total(client):
    lobby, _ = add(client, range(6)), add(client, range(6), "dock")

    page = client.page(camera_id="lobby", since=START + 1, until=START + 4, limit=3)

    assert ([found.id for found in page.crops], page.total) == (lobby[1:4], 4)
    assert client.page(camera_id=["lobby", "dock", "roof"]).total == 12
    assert client.page(camera_id="roof").total == 0


def test_a_mistaken_filter_is_refused_instead_of_ignored(client):
    assert client.http.get("/gallery?camera=lobby").json()["error"]["details"][0]["field"] == "camera"
    with pytest.raises(InvalidInput, match="later than until"):
        client.page(since=START + 1, until=START)


def test_an_unknown_crop_or_route_is_a_json_404(client):
    with pytest.raises(NotFound, match="no crop 7"):
        client.image("7")
    assert client.http.get("/nowhere").json()["error"]["code"] == "not_found"


@pytest.mark.parametrize("digits", [19, 30])
def test_an_id_too_long_to_exist_is_refused(client, digits):
    assert client.http.delete(f"/gallery/{'1' * digits}").status_code == 422


def test_cameras_and_metrics_show_how_far_each_camera_lags(client):
    now = time.time()
    client.add(
        [crop(1, timestamp=now - 600), crop(2, timestamp=now - 7200), crop(3, 'a"b', timestamp=now - 200_000)]
    )

    cameras = {
        camera.camera_id: (camera.crops_last_hour, camera.crops_last_day) for camera in client.cameras()
    }
    lines = [line.rpartition(" ") for line in client.http.get("/metrics").text.splitlines() if line[0] != "#"]
    metrics = {name: float(value) for name, _, value in lines}

    assert cameras == {"lobby": (1, 2), 'a"b': (0, 0)}
    assert 600 <= metrics['resight_camera_lag_seconds{camera="lobby"}'] < 7200
    assert metrics[r'resight_camera_delay_seconds{camera="a\"b"}'] >= 200_000
    assert metrics["resight_disk_free_bytes"] > 0
    assert metrics['resight_request_seconds_count{route="POST /gallery",status="200"}'] == 1
