from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from tests.support import browser as console


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, console.launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def new_page(browser):
    """`new_page(client)` is a tab that fails the test on a script error, a blocked load or an outside request."""
    faults = []

    def on_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def open_tab(client, **options):
        context = browser.new_context(**{"viewport": console.LAPTOP, "timezone_id": "UTC", **options})
        page = stack.enter_context(context).new_page()
        page.on("pageerror", faults.append)
        page.on("console", on_message)
        page.on("request", lambda request: client.url in request.url or faults.append(request.url))
        return page

    with ExitStack() as stack:
        yield open_tab
    assert faults == []


@pytest.fixture
def signed_in(new_page):
    """`signed_in(admin, name, role)` makes a key and returns a tab that is signed in with it."""

    def open_console(admin, name="investigator 1", role="investigator", **options):
        page = new_page(admin, **options)
        console.sign_in(page, admin.url, admin.create_key(name, role).key)
        expect(page.get_by_role("banner")).to_contain_text(name)
        return page

    return open_console
