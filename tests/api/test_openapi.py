import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from tests.support.crops import add


def test_the_docs_page_loads_nothing_from_outside(client):
    links = re.findall(r'(?:src|href)="(.*?)"', client.http.get("/docs").text)

    assert links
    assert all(link.startswith("/") and client.http.get(link).is_success for link in links)


def test_every_example_works_as_it_stands(client):
    tried, document = [], client.http.get("/openapi.json").json()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            for example in body.get("examples", {}).values() if "{" not in path else ():
                response = client.http.request(method, path, json=example["value"])
                assert response.is_success, (path, response.text)
                tried.append(path)

    assert {"/gallery", "/query", "/keys", "/holds", "/gallery/erase", "/topology/fit"} <= set(tried)


def test_generated_requests_never_cause_a_server_error(client):
    add(client, range(5))
    schema = schemathesis.openapi.from_dict(client.http.get("/openapi.json").json())
    statuses = set()

    for operation in (result.ok() for result in schema.get_all_operations()):
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

        @seed(0)
        @settings(
            max_examples=15,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(valid | invalid)
        def send(case):
            response = case.call(
                base_url=client.url, headers={"Authorization": client.http.headers["authorization"]}
            )
            statuses.add(response.status_code)
            assert response.status_code < 500, response.text

        send()

    assert {200, 404, 422} <= statuses
