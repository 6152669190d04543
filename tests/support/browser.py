"""Driving the console in Chromium."""

import shutil

from playwright.sync_api import expect

LAPTOP = {"width": 1366, "height": 768}
TABLET = {"width": 820, "height": 1180}

expect.set_options(timeout=30_000)


def launch(playwright):
    assert shutil.which("chromium"), "These tests need chromium on PATH"
    # Chromium calls home as it starts; this leaves it nowhere to go but the test's server.
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=[loopback_only, "--disable-quic"]
    )


def press(within, label):
    within.get_by_role("button", name=label, exact=True).click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def name_case(page, reference):
    """Answer the dialog that asks for a case."""
    page.get_by_label("Case reference").fill(reference)
    page.keyboard.press("Enter")
    expect(page.get_by_role("banner")).to_contain_text(reference)


def open_case(page, reference):
    press(page.get_by_role("banner"), "Open a case")
    name_case(page, reference)


def pick(page, image, name="person.png"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a picture").click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": image})


def cards(page):
    """The results, once the search has finished."""
    expect(page.get_by_role("heading", name="Matches")).to_be_visible()
    expect(page.get_by_role("region", name="Results")).to_have_attribute("aria-busy", "false")
    return page.get_by_role("article")


def searched(page):
    """`with searched(page) as reply:` waits for the block to cause a search."""
    return page.expect_response("**/query")


def probes(page):
    return page.get_by_role("list", name="Probes").get_by_role("listitem")


def sightings(page):
    return page.get_by_role("list", name="Sightings").get_by_role("listitem")
