"""An investigation from start to finish, on the demo's site with the default model."""

import csv
import io
import zipfile
from datetime import UTC, datetime

import pytest
from PIL import Image
from playwright.sync_api import expect
from tests.support.browser import cards, go, name_case, open_case, pick, press, probes, searched, sightings
from tests.support.crops import START, encode, picture

from resight.client import NewCrop, Uploader
from resight.demo.site import draw_site

pytestmark = pytest.mark.browser

ROUTE = ["entrance", "lobby", "corridor", "dock"]


@pytest.fixture
def site():
    return draw_site(datetime(2026, 6, 1, 7, tzinfo=UTC))


@pytest.fixture
def admin(start, site):
    client = start(model=None, timezone="Europe/Berlin")
    with Uploader(client) as uploader:
        for seen in site.gallery:
            uploader.add(
                seen.image, camera_id=seen.camera_id, timestamp=seen.timestamp, track_id=seen.track_id
            )
    labels = [
        {"person_id": seen.person, "camera_id": seen.camera_id, "timestamp": seen.timestamp.isoformat()}
        for seen in site.gallery
        if seen.person.startswith("visitor")
    ]
    client.http.post("/topology/fit", json={"sightings": labels}).raise_for_status()
    return client


def mark_in_a_frame(page, admin, courier):
    frame = Image.new("RGB", (1280, 720), "grey")
    frame.paste(Image.open(io.BytesIO(courier.image)), (640, 180))
    pick(page, encode(frame))
    shown = page.get_by_role("application").bounding_box()
    scale = shown["width"] / 1280
    page.mouse.move(shown["x"] + 640 * scale, shown["y"] + 180 * scale)
    page.mouse.down()
    page.mouse.move(shown["x"] + 768 * scale, shown["y"] + 436 * scale)
    page.mouse.up()
    page.get_by_label("Taken by camera").select_option(courier.camera_id)
    local = courier.timestamp.astimezone(admin.server.resight.context.settings.timezone)
    page.get_by_label("Taken at").fill(f"{local:%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
    with searched(page) as reply:
        press(page.get_by_role("dialog"), "Search")
    [sent] = reply.value.request.post_data_json["probes"]
    assert sent["box"] == pytest.approx([640, 180, 768, 436], abs=3)
    assert datetime.fromisoformat(sent["timestamp"]) == courier.timestamp


def test_one_courier_of_six_is_traced_verified_exported_and_erased(admin, site, signed_in):
    courier = site.couriers[2]
    truth = [seen for seen in site.gallery if seen.person == courier.person]
    page = signed_in(admin)

    mark_in_a_frame(page, admin, courier)
    expect(cards(page).first).to_contain_text("Typical")
    expect(cards(page).first.locator("img")).to_be_visible()
    with searched(page):
        press(cards(page).first, "Confirm")
        name_case(page, "2026/114")
    for used in (2, 3, 4):
        expect(probes(page)).to_have_count(used)
        with searched(page) as reply:
            press(cards(page).first, "Confirm")
    assert len(reply.value.request.post_data_json["probes"]) == 5
    look_alike = cards(page).first.get_attribute("aria-label")
    press(cards(page).first, "Reject")
    expect(page.get_by_role("article", name=look_alike)).to_have_count(0)

    go(page, "Timeline")
    expect(sightings(page).get_by_role("heading")).to_have_text(ROUTE)
    page.get_by_label("Order").select_option("Latest first")
    expect(sightings(page).get_by_role("heading")).to_have_text(ROUTE[::-1])

    supervisor = signed_in(admin, "supervisor", "admin")
    open_case(supervisor, "2026/114")
    go(supervisor, "Timeline")
    press(sightings(supervisor).first, "Confirm")
    expect(sightings(supervisor).first).to_contain_text("Verified")

    with page.expect_download() as download:
        press(page, "Export")
    with zipfile.ZipFile(download.value.path()) as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("sightings.csv").decode("utf-8-sig"))))
        assert [archive.read(row["file"]) for row in rows] == [seen.image for seen in truth]
    assert [row["status"] for row in rows] == ["verified"] + ["confirmed"] * 6

    expect(page.get_by_role("button", name="Erase")).to_have_count(0)
    press(supervisor, "Erase…")
    expect(supervisor.get_by_role("dialog")).to_contain_text("7 crops and 1 stored picture")
    assert admin.page().total == len(site.gallery)
    press(supervisor, "Erase 7 crops")
    expect(supervisor.get_by_role("dialog", name="Erasure receipt")).to_contain_text("Erased 7 crops")
    assert admin.page().total == len(site.gallery) - 7

    go(page, "Cameras")
    expect(page.get_by_role("group", name="Camera graph").locator(".edge")).to_have_count(5)
    page.get_by_label("Camera pair").select_option("corridor ↔ dock")
    expect(page.get_by_role("row", name="corridor → dock")).to_contain_text("1 min")
    expect(page.locator(".curve")).to_have_count(2)


def test_confirming_a_long_stay_puts_all_of_it_in_the_case_and_a_hold_covers_it(start, signed_in):
    client = start()
    embedder = client.server.resight.context.follower.view.model.embedder
    [vectors] = embedder.embed([embedder.cut(picture(1), ["appearance"])])
    frames = [
        NewCrop(
            embedding=vectors["appearance"].tolist(), camera_id="lobby", timestamp=START + n / 5, track_id=7
        )
        for n in range(10_500)
    ]
    for first in range(0, len(frames), 1000):
        client.add(frames[first : first + 1000], model=client.health().model.id)
    page = signed_in(client)
    open_case(page, "theft")
    pick(page, picture(1))
    expect(cards(page)).to_have_count(1)
    expect(cards(page)).to_contain_text("long stay")

    press(cards(page), "Confirm")
    expect(probes(page)).to_have_count(2)
    go(page, "Timeline")
    page.get_by_role("button", name="Hold").click()
    press(page.get_by_role("dialog"), "Place hold")
    expect(page.get_by_text("is in place")).to_be_visible()

    [sighting] = client.open_case("theft").sightings
    assert len(sighting.crop_ids) == len(frames)
    assert client.erase(cameras=["lobby"], until=START + 9000, preview=True).held == len(frames)
