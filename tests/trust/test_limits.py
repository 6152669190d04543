import json
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest
from benchmarks import loads
from benchmarks.load import Target
from benchmarks.server import serving
from PIL import Image
from tests.support.crops import add, crop, crop_json, encode, picture
from tests.support.process import ServerProcess

from resight.client import Probe
from resight.domain.errors import InvalidInput

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads the server's memory from /proc")

JSON = {"content-type": "application/json"}


@pytest.fixture
def server(make_settings):
    """Afterwards its memory has stayed bounded, and it still works."""
    with ServerProcess(make_settings(max_queued_crops=100, max_queued_requests=8)) as server:
        add(server.client, [0])
        before = server.peak_megabytes()
        yield server
        assert server.peak_megabytes() - before < 150
        [crop_id] = add(server.client, [1], "afterwards")
        assert (
            server.client.query(Probe(image=picture(1)), cameras=["afterwards"]).matches[0].crop_id == crop_id
        )


@pytest.mark.parametrize("side", [9_000, 20_000])
def test_a_decompression_bomb_is_refused_before_it_is_decoded(server, side):
    bomb = encode(Image.new("1", (side, side)))

    with pytest.raises(InvalidInput, match="64000000 pixels"):
        server.client.add([crop(1, image=bomb)])
    with pytest.raises(InvalidInput, match="64000000 pixels"):
        server.client.query(Probe(image=bomb))


@pytest.mark.parametrize("declared", [{}, {"content-length": str(2**30)}], ids=["chunked", "declared"])
def test_a_gigabyte_body_is_refused(server, declared):
    response = server.client.http.post(
        "/gallery", content=(b" " * 2**20 for _ in range(1024)), headers=JSON | declared
    )

    assert response.status_code == 413


@pytest.mark.parametrize(
    ("value", "cause"), [(float("nan"), "finite"), (float("inf"), "finite"), (0, "all zeros")]
)
def test_an_embedding_with_no_direction_is_refused(server, value, cause):
    model, vector = server.client.health().model.id, [value] * 32
    bodies = {
        "/gallery": {"crops": [crop_json(1, embedding=vector)]},
        "/query": {"probes": [{"embedding": vector}]},
    }

    for path, body in bodies.items():
        response = server.client.http.post(path, content=json.dumps(body | {"model": model}), headers=JSON)
        assert (response.status_code, cause in response.text) == (422, True)


def test_ten_times_the_load_is_turned_away_while_searches_go_on(server):
    """The queue holds 100 crops and 8 requests; 80 clients offer 2,000 at once."""
    bodies = [json.dumps({"crops": [crop_json(n, f"camera {k}") for n in range(25)]}) for k in range(80)]
    together = threading.Barrier(len(bodies) + 1)

    def post(body):
        together.wait()
        return server.client.http.post("/gallery", content=body, headers=JSON)

    with ThreadPoolExecutor(len(bodies)) as pool:
        posts = pool.map(post, bodies)
        together.wait()
        assert server.client.query(Probe(image=picture(0))).matches
        responses = list(posts)

    statuses = Counter(response.status_code for response in responses)
    assert statuses.keys() == {200, 503}
    assert all("retry-after" in response.headers for response in responses if response.is_error)
    assert server.client.page().total == 1 + 25 * statuses[200]


@pytest.mark.parametrize("item", [b"[0],", b"{},", b"0.5,", b'"ab",'])
def test_json_that_swells_is_refused_by_every_route_that_takes_a_body(server, item):
    paths = server.client.http.get("/openapi.json").json()["paths"]
    routes = [
        path.replace("{case_id}", "1") for path in paths if "requestBody" in paths[path].get("post", {})
    ]
    body = loads.repeated("crops", item, 16 * loads.MEBIBYTE)

    assert {"/gallery", "/query", "/reindex", "/holds", "/topology/fit"} < set(routes)
    for path in routes:
        response = server.client.http.post(path, content=body, headers=JSON)
        assert (response.status_code, "more than this route" in response.text) == (422, True), path


@pytest.mark.parametrize("path", ["/query", "/holds", "/topology/fit"])
def test_a_million_unknown_fields_are_not_each_explained(server, path):
    response = server.client.http.post(path, content=loads.unknown_fields(1_000_000), headers=JSON)

    assert (response.status_code, "unknown fields" in response.text) == (422, True)


@pytest.mark.parametrize(
    "make",
    [
        lambda: loads.blank("RGBA", (6400, 6400), "WEBP", lossless=True, method=0),
        lambda: loads.blank("CMYK", loads.POSTER, "JPEG", progressive=True),
        lambda: loads.blank("L", (1, 20_000_000)),
        lambda: loads.blank("L", (64_000_000, 1)),
        lambda: loads.tiff_in_one_tile(16_000),
    ],
    ids=["webp", "progressive", "tall", "wide", "tiled"],
)
def test_a_picture_within_the_limit_on_pixels_may_take_too_much_memory(server, make):
    costly = make()

    with pytest.raises(InvalidInput, match="the limit is 650 MB"):
        server.client.add([crop(1, image=costly)])
    with pytest.raises(InvalidInput, match="the limit is 650 MB"):
        server.client.query(Probe(image=costly))


@pytest.mark.parametrize(
    ("make", "count", "megabytes"),
    [
        (lambda: loads.blank("RGBA", loads.POSTER, exif=loads.sideways()), 12, 620),
        (lambda: loads.blank("I;16", loads.POSTER), 1, 450),
        (lambda: loads.blank("P", loads.POSTER, transparency=0), 1, 400),
        (lambda: loads.blank("RGBA", (4000, 4000), "WEBP", lossless=True, method=0), 8, 400),
        (lambda: loads.blank("RGBA", (1400, 1400)), 60, 450),
        (loads.wordy_png, 30, 400),
    ],
    ids=["transparent", "16-bit", "palette", "webp", "many small", "text"],
)
def test_costly_pictures_take_turns_while_searches_go_on(tmp_path, tiny_model, make, count, megabytes):
    """The process is a real `resight serve`, since that also sets how freed memory is given back."""
    costly = make()
    with serving(tmp_path / "served", "cpu", "--model", str(tiny_model)) as served:
        target, before = Target(served), served.peak_bytes()
        with ThreadPoolExecutor(count) as pool:
            paths = islice(cycle(["/gallery", "/query"]), count)
            answers = pool.map(lambda path: target.post(path, loads.with_picture(path, costly))[0], paths)
            served.send("POST", "/query", loads.with_picture("/query", picture(1)))

        assert set(answers) - {"503"} == {"200"}
        assert served.peak_bytes() - before < megabytes * 10**6


def test_what_validation_would_multiply_is_refused_as_a_whole(server):
    post = server.client.http.post
    responses = [
        post("/topology/fit", json={"sightings": [{}] * 500_000}),
        post("/query", json={"probes": [{"image": "ab " * 5_000_001}]}),
        post("/query", files={"image": picture(1)}, data={"box": "12," * 5_000_000}),
    ]

    assert [response.status_code for response in responses] == [422] * 3
