import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from resight.cli import app
from resight.demo.figures import figure, jpeg
from resight.domain.settings import Settings
from resight.schemas.query import Match, Matches, Probe, Query

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text()
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/*.md")]
}
API = PAGES[ROOT / "docs/api.md"]


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `(RESIGHT_\w+)`", PAGES[ROOT / "docs/configuration.md"], re.MULTILINE)

    assert sorted(documented) == sorted(f"RESIGHT_{name.upper()}" for name in Settings.model_fields)


def test_every_route_is_documented(client):
    def without_names(text):
        return re.sub(r"\{\w+\}", "{}", text)

    manual = without_names(API + PAGES[ROOT / "docs/console.md"])
    paths = client.http.get("/openapi.json").json()["paths"]
    routes = [
        without_names(f"`{method.upper()} {path}`") for path, methods in paths.items() for method in methods
    ]

    assert [route for route in routes if route not in manual] == []


def test_every_field_of_a_search_and_every_command_is_documented():
    fields = {name for schema in (Probe, Query, Matches, Match) for name in schema.model_fields} - {"probes"}

    assert [name for name in fields if f"`{name}`" not in API] == []
    assert [name for name in get_command(app).commands if f"`resight {name}" not in API] == []


@pytest.mark.parametrize(
    ("page", "language", "command"),
    [("README.md", "sh", ["sh", "-ec"]), ("docs/api.md", "python", [sys.executable, "-c"])],
)
def test_the_first_steps_run_as_written(start, tmp_path, monkeypatch, page, language, command):
    client = start(model=None, data_dir=tmp_path / ".resight")
    port = client.url.rpartition(":")[2]
    monkeypatch.delenv("RESIGHT_DATA_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RESIGHT_PORT", port)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    for shot, name in enumerate(("crop.jpg", "person.jpg")):
        (tmp_path / name).write_bytes(jpeg(figure(1, shot=shot)))
    steps = re.findall(f"```{language}\n(.*?)```", PAGES[ROOT / page], re.DOTALL)[-1]

    done = subprocess.run(
        [*command, steps.replace(":8000", f":{port}")], cwd=tmp_path, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert "lobby" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
