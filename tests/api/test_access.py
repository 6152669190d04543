import re
import stat
from typing import get_args

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from tests.support.crops import START, add, crop, picture
from tests.support.traces import folder_bytes

from resight.api.factory import create_app
from resight.client import Client, Probe
from resight.domain.callers import Role
from resight.domain.errors import Conflict, Forbidden, InvalidInput, NotFound, SetupError, Unauthorised

OPEN = ("GET /", "GET /health", "GET /docs", "GET /docs/oauth2-redirect", "GET /openapi.json")
ALLOWED = {
    "ingest": {"POST /gallery"},
    "auditor": {"GET /audit", "GET /audit/verify"},
    "monitor": {"GET /metrics", "GET /clock", "GET /learning"},
    "investigator": {
        "POST /query",
        "GET /gallery",
        "GET /gallery/{crop_id}",
        "GET /gallery/{crop_id}/image",
        "GET /gallery/{crop_id}/visit",
        "GET /cameras",
        "GET /footage",
        "POST /footage/images",
        "GET /topology",
        "GET /holds",
        "POST /holds",
        "POST /cases",
        "GET /cases",
        "GET /cases/{case_id}",
        "POST /cases/{case_id}/reviews",
        "GET /cases/{case_id}/probes/{probe_id}/image",
        "GET /cases/{case_id}/export",
    },
    "admin": {
        "DELETE /gallery/{crop_id}",
        "POST /gallery/erase",
        "POST /cameras/retire",
        "POST /clock/confirm",
        "DELETE /holds/{hold_id}",
        "DELETE /cases/{case_id}",
        "POST /topology/fit",
        "POST /topology/moves",
        "POST /topology/clock-corrections",
        "GET /keys",
        "POST /keys",
        "DELETE /keys/{name:path}",
        "GET /footage/traffic",
        "POST /footage/gone",
        "POST /learning",
        "GET /model",
        "GET /reindex",
        "POST /reindex",
        "DELETE /reindex",
        "DELETE /embeddings/head",
    },
}


def test_every_route_lets_in_exactly_the_roles_that_it_should(client, sign_in):
    contexts = iter_route_contexts(create_app(client.server.resight).routes)
    routes = {
        f"{method} {route.path}" for route in contexts for method in route.methods or () if method != "HEAD"
    }
    routes = {route for route in routes if not route.startswith("GET /console/")}
    guarded = {"GET /me"}.union(*ALLOWED.values())
    assert routes == guarded | set(OPEN), "List each new route under the role that may use it"

    with httpx.Client(base_url=client.url) as keyless:
        holders = {role: sign_in(client, f"an {role}", role).http for role in get_args(Role)}
        for route in sorted(routes):
            method, path = re.sub(r"\{.*?\}", "1", route).split()
            assert (keyless.request(method, path).status_code == 401) == (route in guarded), route
            for role, holder in holders.items():
                allowed = role == "admin" or route in (*OPEN, "GET /me", *ALLOWED[role])
                status = holder.request(method, path).status_code
                assert (status != 403) == allowed and status not in (401, 500), (route, role, status)


def test_the_first_start_makes_an_admin_key_that_only_its_owner_can_read(client, tmp_path):
    folder = tmp_path / "data"

    assert not any(
        stat.S_IMODE(path.stat().st_mode) & 0o077
        for path in (folder, folder / "admin.key", *folder.glob("*.db*"))
        if path.suffix != ".lock"
    )
    with Client(client.url) as local:
        assert local.me().role == "admin"


def test_a_given_admin_key_is_used_and_not_written_down(start, tmp_path):
    client = start(admin_key="a-long-enough-admin-key")

    with Client(client.url, "a-long-enough-admin-key") as admin:
        assert admin.me().role == "admin"
    assert not (tmp_path / "data" / "admin.key").exists()


def test_a_key_read_from_a_file_may_end_in_a_line_break(start):
    client = start(admin_key="a-long-enough-admin-key\n")

    with Client(client.url, "a-long-enough-admin-key\r\n") as admin:
        assert admin.me().role == "admin"
    with pytest.raises(SetupError, match="one line of ASCII"):
        Client(client.url, "une-clé-assez-longue")


def test_the_local_admin_key_is_not_offered_to_another_host(client):
    with Client("https://resight.example") as remote:
        assert "authorization" not in remote.http.headers


def test_a_key_is_stored_hashed_and_stops_working_when_revoked(client, tmp_path):
    key = client.create_key("night/shift", "investigator").key
    with Client(client.url, key) as holder:
        assert holder.me().name == "night/shift"

        client.revoke_key("night/shift")

        with pytest.raises(Unauthorised):
            holder.me()
    assert key.encode() not in folder_bytes(tmp_path / "data")
    assert [(listed.name, bool(listed.revoked_at)) for listed in client.list_keys()] == [
        ("night/shift", True)
    ]
    for taken in ("Night/Shift", "admin"):
        with pytest.raises(Conflict):
            client.create_key(taken, "ingest")


def test_a_key_limited_to_cameras_reaches_no_other(client, sign_in):
    [lobby], [dock] = add(client, [1]), add(client, [2], "dock")
    limited = sign_in(client, "lobby desk", "investigator", ["lobby"])

    assert [found.id for found in limited.crops()] == [lobby]
    assert [camera.camera_id for camera in limited.cameras()] == ["lobby"]
    assert [match.crop_id for match in limited.query(Probe(image=picture(2))).matches] == [lobby]
    assert limited.hold(since=START).cameras == ["lobby"]
    for reach in (
        limited.crop,
        limited.image,
        lambda i: limited.query(Probe(crop_id=i)),
        lambda i: limited.hold(crop_ids=[i]),
    ):
        with pytest.raises(NotFound):
            reach(dock)
    with pytest.raises(Forbidden):
        limited.page(camera_id="dock")
    with pytest.raises(Forbidden):
        limited.query(Probe(image=picture(2)), cameras=["dock"])


def test_a_limited_pipeline_cannot_post_as_another_camera(client, sign_in):
    pipeline = sign_in(client, "lobby pipeline", "ingest", ["lobby"])

    with pytest.raises(Forbidden) as refusal:
        pipeline.add([crop(1), crop(2, "dock")])

    assert [detail.index for detail in refusal.value.details] == [1]
    assert client.page().total == 0


def test_a_limit_that_its_holder_could_lift_is_refused(client):
    with pytest.raises(InvalidInput, match="limited"):
        client.create_key("deputy", "admin", ["lobby"])


def test_a_required_case_covers_searching_browsing_and_images(start):
    client = start(require_case=True)
    [crop_id] = add(client, [1])

    for look in (
        lambda **case: client.query(Probe(image=picture(1)), **case),
        lambda **case: client.query(Probe(crop_id=crop_id), **case),
        lambda **case: client.crop(crop_id, **case),
        lambda **case: client.image(crop_id, **case),
        client.page,
    ):
        with pytest.raises(Forbidden, match="case"):
            look()
        look(case="2026/114")
    assert len(list(client.audit(case="2026/114"))) == 5
