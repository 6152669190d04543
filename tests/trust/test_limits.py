import json
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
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
