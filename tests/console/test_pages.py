import time
import zipfile
from datetime import UTC, datetime

import pytest
from PIL import Image
from playwright.sync_api import expect
from tests.support.browser import (
    TABLET,
    cards,
    go,
    name_case,
    open_case,
    pick,
    press,
    probes,
    searched,
    sightings,
    sign_in,
)
from tests.support.crops import START, add, crop, drawing, encode, picture

from resight.client import Probe

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'
FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def page(client, signed_in):
    """Signed in, on a gallery of three visits."""
    for number, camera in enumerate(["lobby", "dock", "gate"]):
        add(client, [number * 1000], camera)
    return signed_in(client)


def change_replies(page, **fields):
    page.route("**/query", lambda route: route.fulfill(json=route.fetch().json() | fields))


def test_signing_in_needs_a_key_that_may_search(client, new_page):
    page = new_page(client)

    sign_in(page, client.url, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    sign_in(page, client.url, client.create_key("camera", "ingest").key)
    expect(page.get_by_role("alert")).to_contain_text("needs an investigator or admin key")


def test_a_reload_keeps_the_key_and_case_and_revoking_ends_both(client, page):
    open_case(page, "A")
    page.reload()
    expect(page.get_by_title("Change case")).to_have_text("A")

    client.revoke_key("investigator 1")
    go(page, "Gallery")

    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_every_page_of_an_empty_site_says_what_to_do(client, signed_in):
    page = signed_in(client)
    pick(page, picture(1))
    expect(page.get_by_text("No visits to review")).to_be_visible()

    for name, text in {
        "Gallery": "The gallery is empty",
        "Timeline": "No case is open",
        "Cameras": "No cameras",
    }.items():
        go(page, name)
        expect(page.get_by_role("main")).to_contain_text(text)


@pytest.mark.parametrize("event", ["drop", "paste"])
def test_a_dropped_or_pasted_picture_starts_a_search(page, event):
    page.evaluate(
        """([kind, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "person.png"));
            const [Kind, field] = kind === "drop" ? [DragEvent, "dataTransfer"] : [ClipboardEvent, "clipboardData"];
            document.body.dispatchEvent(new Kind(kind, { [field]: data, bubbles: true }));
        }""",
        [event, list(picture(1000))],
    )

    expect(cards(page).first).to_contain_text("dock")


def test_a_box_on_a_sideways_photo_cuts_what_was_shown(client, page):
    upright = Image.new("RGB", (800, 400), "grey")
    upright.paste(drawing(2000).resize((100, 200)), (360, 100))
    exif = Image.Exif()
    exif[0x0112] = 6
    pick(page, encode(upright.rotate(90, expand=True), "JPEG", exif=exif, quality=95))

    page.get_by_role("application").press("ArrowRight")
    with searched(page) as reply:
        page.keyboard.press("Enter")

    best = reply.value.json()["matches"][0]
    assert best["camera_id"] == "gate" and best["visual_score"] > 0.9


def test_a_search_shows_that_it_is_running_then_why_it_failed_then_recovers(page):
    waiting = []
    page.route("**/query", lambda route: waiting.append(route), times=1)
    with page.expect_request("**/query"):
        pick(page, picture(0))
    expect(page.get_by_role("status")).to_have_text("Searching…")

    waiting[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "Try again")

    expect(cards(page)).to_have_count(3)


def test_a_file_that_is_no_picture_is_named_as_the_cause(page):
    pick(page, b"Minutes of the meeting", "minutes.txt")

    expect(page.get_by_role("alert")).to_contain_text("not a readable image")


def test_no_confident_match_is_said_beside_the_silent_cameras(page):
    change_replies(page, confident=False, silent_cameras=["dock", "gate"])

    pick(page, picture(5))

    expect(page.get_by_text("No confident match")).to_be_visible()
    expect(page.get_by_text("dock and gate were unusually silent")).to_be_visible()


def test_filters_and_long_term_mode_search_again(start, signed_in):
    admin = start(long_term=True)
    for number, camera in enumerate(["lobby", "dock", "dock"]):
        add(admin, [number * 3600], camera)
    page = signed_in(admin)
    pick(page, picture(0))
    expect(cards(page)).to_have_count(3)

    page.get_by_role("checkbox", name="dock").check()
    expect(page.get_by_role("article")).to_have_count(2)
    page.get_by_label("From", exact=True).fill(f"{datetime.fromtimestamp(START + 5000, UTC):%Y-%m-%dT%H:%M}")
    expect(page.get_by_role("article")).to_have_count(1)
    with searched(page) as reply:
        page.get_by_label("Clothes may have changed").check()
    assert reply.value.ok and reply.value.request.post_data_json["mode"] == "long_term"
    expect(cards(page).locator("dt")).to_have_text(["Clothes", "Head", "Build", "Travel time"])
    press(page, "Reset")
    expect(page.get_by_role("article")).to_have_count(3)


def test_times_are_the_sites_even_in_the_hour_that_repeats(start, signed_in):
    admin = start(timezone="Europe/Berlin")
    times = ["2026-10-25T01:30:00+02:00", "2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00"]
    admin.add([crop(number, timestamp=at) for number, at in enumerate(times)])
    page = signed_in(admin, timezone_id="America/Los_Angeles")
    go(page, "Gallery")

    page.get_by_label("From", exact=True).fill("2026-10-25T02:15")
    page.get_by_label("Until").fill("2026-10-25T02:45")
    press(page, "Show")

    expect(page.locator(".tile time")).to_have_text(["02:30:00", "02:30:00"])


def test_the_gallery_pages_filters_and_starts_a_search(client, page):
    add(client, range(1, 100))
    go(page, "Gallery")
    expect(page.locator(".tile")).to_have_count(96)
    press(page, "Show more")
    expect(page.locator(".tile")).to_have_count(102)

    page.get_by_role("combobox", name="Camera").select_option("dock")
    expect(page.locator(".tile")).to_have_count(1)
    page.locator(".tile").click()
    press(page, "Search for this person")

    expect(probes(page)).to_contain_text("dock")
    expect(cards(page).first).to_be_visible()


def test_a_tiff_crop_is_shown_beside_the_person(client, signed_in):
    client.add([crop(1, image=encode(drawing(1), "TIFF"))])
    page = signed_in(client)
    pick(page, picture(1))

    cards(page).get_by_role("button", name="Enlarge").click()

    expect(page.get_by_role("dialog").locator("img")).to_have_count(2)
    expect(page.get_by_role("dialog").locator("img").last).to_have_js_property("naturalWidth", 32)


def test_results_can_be_reviewed_by_keyboard_alone(page):
    open_case(page, "A")
    pick(page, picture(0))
    expect(cards(page)).to_have_count(3)
    while not page.locator("article :focus").count():
        page.keyboard.press("Tab")

    with searched(page):
        page.keyboard.press("c")
    expect(cards(page)).to_have_count(2)
    page.keyboard.press("ArrowRight")
    last = cards(page).last.get_attribute("aria-label")
    page.keyboard.press("r")

    expect(probes(page).last).to_contain_text("lobby")
    expect(page.get_by_role("article", name=last)).to_have_count(0)
    expect(cards(page)).to_be_focused()


def test_a_rejection_can_be_undone(client, page):
    open_case(page, "A")
    pick(page, picture(0))
    press(cards(page).first, "Reject")

    press(page, "Show 1 rejected")
    press(page, "Undo")

    expect(page.get_by_role("button", name="Reject", exact=True)).to_have_count(3)
    assert client.open_case("A").sightings == []


def test_a_colleague_continues_a_case_and_its_picture_stays_in_it(client, page):
    case = client.open_case("A")
    client.query(Probe(image=picture(7)), case="A")
    client.review(case.id, [client.page().crops[0].id], "confirmed")
    open_case(page, "A")

    with searched(page):
        press(page, "Continue this case\u2019s search")
    expect(probes(page)).to_have_count(2)
    page.get_by_title("Change case").click()
    name_case(page, "Another")

    expect(probes(page)).to_have_count(0)
    assert [len(client.open_case(name).probes) for name in ("A", "Another")] == [1, 0]


def test_a_hold_from_the_timeline_stops_erasure(client, signed_in):
    client.review(client.open_case("A").id, add(client, [1, 2]), "confirmed")
    page = signed_in(client, "supervisor", "admin")
    open_case(page, "A")
    go(page, "Timeline")

    press(page, "Hold…")
    press(page, "Place hold")
    press(page, "Erase…")

    expect(page.get_by_role("dialog")).to_contain_text("A hold keeps 2 crops")
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Cancel"])


def test_a_dispute_during_the_preview_of_an_erasure_brings_a_new_preview(client, signed_in):
    case, ids = client.open_case("A"), add(client, [1, 2])
    for crop_id in ids:
        client.review(case.id, [crop_id], "confirmed")
    client.review(client.open_case("B").id, ids[:1], "confirmed")
    page = signed_in(client, "supervisor", "admin")
    open_case(page, "A")
    go(page, "Timeline")
    press(page, "Erase…")
    expect(page.get_by_role("dialog")).to_contain_text("B: 1 sighting")

    client.review(case.id, ids[1:], "rejected")
    press(page, "Erase 2 crops")
    expect(page.get_by_role("dialog")).to_contain_text("The case changed meanwhile")
    press(page, "Erase 1 crop")

    expect(page.get_by_role("dialog", name="Erasure receipt")).to_contain_text("Erased 1 crop")
    assert [found.id for found in client.crops()] == ids[1:]


def test_a_site_that_requires_a_case_shows_nobody_without_one(start, signed_in):
    admin = start(require_case=True)
    add(admin, [1])
    page = signed_in(admin)
    go(page, "Gallery")
    expect(page.get_by_text("Open a case to begin")).to_be_visible()

    open_case(page, "A")

    expect(page.locator(".tile img")).to_be_visible()
    assert [entry.case for entry in admin.audit(action="view_image")] == ["A"]


def test_each_cameras_health_is_named(client, signed_in):
    ages = {"lobby": 60, "dock": 3 * 3600 + 30, "gate": 3 * 86_400, "roof": -3600, "yard": 900}
    client.add([crop(1, camera, timestamp=time.time() - age) for camera, age in ages.items()])
    page = signed_in(client)

    go(page, "Cameras")

    for camera, state in {
        "lobby": "Active",
        "dock": "Quiet for 3 h",
        "gate": "Silent",
        "roof": "Clock ahead",
        "yard": "Arriving late",
    }.items():
        expect(page.get_by_role("row", name=camera)).to_contain_text(state)


@pytest.mark.parametrize("name", [MARKUP, FORMULA, "W" * 200], ids=["markup", "formula", "long"])
def test_any_name_stays_text_and_fits_a_tablet(client, signed_in, name):
    client.add([crop(1, name, track_id=name), crop(2, "dock")])
    declared = {"from_camera": name, "to_camera": "dock", "min_seconds": 20, "max_seconds": 40}
    client.http.post("/topology/fit", json={"travel_times": [declared]}).raise_for_status()
    page = signed_in(client, name, viewport=TABLET)

    def expect_text(selector):
        expect(page.locator(selector).filter(has_text=name).first).to_be_attached()
        assert page.locator("b, img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]

    open_case(page, name)
    pick(page, picture(1))
    expect_text("article h3")
    with searched(page):
        press(cards(page).first, "Confirm")
    expect_text(".probe h3")
    for link, selector in {"Gallery": ".tile", "Cameras": ".node", "Timeline": ".mark"}.items():
        go(page, link)
        expect_text(selector)
    expect(sightings(page)).to_contain_text(f"Confirmed by {name}")

    with page.expect_download() as download:
        press(page, "Export")
    with zipfile.ZipFile(download.value.path()) as archive:
        page.route(
            "**/report",
            lambda route: route.fulfill(body=archive.read("report.html"), content_type="text/html"),
        )
        page.goto(f"{client.url}/report")
    expect_text("h1")
    expect_text("#sightings td")
