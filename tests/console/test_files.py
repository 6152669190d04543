import re

from resight.api.console import FOLDER


def test_the_console_is_open_and_runs_under_a_strict_policy(client):
    del client.http.headers["Authorization"]

    page = client.http.get("/")

    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    links = re.findall(r'(?:src|href)="(.*?)"', page.text)
    assert "console/main.js" in links
    assert [link for link in links if not client.http.get(f"/{link}").is_success] == []


def test_no_script_writes_markup():
    scripts = list(FOLDER.rglob("*.js"))
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|eval\(")

    assert scripts
    assert [script.name for script in scripts if sinks.search(script.read_text(encoding="utf-8"))] == []
