import pytest
from tests.support.crops import crop_json


@pytest.mark.parametrize(
    ("method", "asked", "location"),
    [("POST", "/gallery/", "/gallery"), ("GET", "/cases/?a=b%20c", "/cases?a=b%20c")],
)
def test_a_redirect_keeps_the_scheme_and_host_that_the_client_used(client, method, asked, location):
    response = client.http.request(method, asked, headers={"host": "resight.example"})

    assert (response.status_code, response.headers["location"]) == (307, location)


def test_a_client_that_follows_the_redirect_stores_its_crop(client):
    response = client.http.post("/gallery/", json={"crops": [crop_json(1)]}, follow_redirects=True)

    assert response.json()["crops"][0]["status"] == "created"
