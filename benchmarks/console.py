"""`python -m benchmarks.console`: from a click in Chromium until every picture on the screen is drawn."""

import argparse
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from tests.support.browser import LAPTOP, go, launch, open_case, pick, sign_in

from benchmarks.filler import Site, camera_name
from benchmarks.gallery import write_gallery
from benchmarks.report import heading, seconds_of, show
from benchmarks.routes import measure_topology_fit
from benchmarks.sample import Sample, load_sample
from benchmarks.server import serving
from resight.embedding.bundle import DEFAULT_MODEL, find_model
from resight.store.images import padding_for

ROUNDS = 11

# Resolves once the elements marked as old are gone, and every thumbnail in view has been painted.
_DRAWN = """async (selector) => {
    const inView = (frame) => frame.getBoundingClientRect().top < innerHeight;
    const painted = (frame) => frame.querySelector("img")?.naturalWidth > 0;
    for (const deadline = Date.now() + 30000; Date.now() < deadline; ) {
        await new Promise(requestAnimationFrame);
        const frames = [...document.querySelectorAll(`${selector} .thumbnail`)].filter(inView);
        const settled = !document.querySelector(".old, .results[aria-busy=true]");
        if (settled && frames.length && frames.every(painted)) return new Promise(requestAnimationFrame);
    }
    throw new Error("The page never finished");
}"""
_MARK_OLD = "document.querySelectorAll('.tile, .card').forEach((shown) => shown.classList.add('old'))"


def add_pictures(folder: Path, sample: Sample) -> None:
    """Give every crop one of the sample's pictures, so that thumbnails come from a table of real size."""
    with closing(sqlite3.connect(folder / "gallery.db")) as database, database:
        database.execute("PRAGMA journal_mode=OFF")
        ids = [crop_id for (crop_id,) in database.execute("SELECT id FROM crops ORDER BY id")]
        pictures = [(padding_for(picture), picture) for picture in sample.pictures]
        rows = ((crop_id, *pictures[crop_id % len(pictures)]) for crop_id in ids)
        database.executemany("INSERT INTO images (crop_id, padding, data) VALUES (?, ?, ?)", rows)
        database.execute("UPDATE crops SET media_type = 'image/jpeg'")


def one_round(page: Page, number: int, picture: bytes) -> dict[str, float]:
    def timed(selector: str, act: Callable[[], object]) -> float:
        page.evaluate(_MARK_OLD)
        return 1000 * seconds_of(lambda: (act(), page.evaluate(_DRAWN, selector)))

    def search_from_a_crop() -> float:
        page.locator(".tile").first.click()
        return timed(".card", page.get_by_role("button", name="Search for this person").click)

    open_case(page, f"Round {number}")
    camera = page.get_by_role("combobox", name="Camera")
    return {
        "results for a picture": timed(".card", lambda: pick(page, picture)),
        "browsing all cameras": timed(".tile", lambda: go(page, "Gallery")),
        "browsing one camera": timed(".tile", lambda: camera.select_option(camera_name(number))),
        "results for a gallery crop": search_from_a_crop(),
        "confirming, and the next results": timed(
            ".card", page.get_by_role("button", name="Confirm").first.click
        ),
    }


def measure(folder: Path, site: Site, sample: Sample) -> None:
    with serving(folder, "cpu") as server, sync_playwright() as playwright, launch(playwright) as browser:
        measure_topology_fit(server, site)
        key = server.call("POST", "/keys", {"name": "investigator", "role": "investigator"})["key"]
        rounds = []
        for number in range(ROUNDS):
            # A new context has nothing cached.
            with browser.new_context(viewport=LAPTOP) as context:
                sign_in(page := context.new_page(), server.url, key)
                rounds.append(one_round(page, number, sample.pictures[number * 100]))
    for name in rounds[0]:
        times = sorted(one[name] for one in rounds)
        show(name, times[ROUNDS // 2], "ms", f"slowest {times[-1]:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description=__doc__)
    parser.add_argument(
        "--size", type=int, default=1_000_000, help="crops; each takes 5 to 10 kB of temporary disk"
    )
    parser.add_argument(
        "--crops", type=Path, help="a data set such as Market-1501; by default, figures are drawn"
    )
    arguments = parser.parse_args()
    bundle = find_model(DEFAULT_MODEL)
    with tempfile.TemporaryDirectory() as scratch:
        sample, folder = load_sample(bundle, arguments.crops, Path(scratch)), Path(scratch, "gallery")
        write_gallery(site := Site(sample, arguments.size), bundle, folder)
        add_pictures(folder, sample)
        heading(f"The console on {arguments.size:,} crops")
        measure(folder, site, sample)


if __name__ == "__main__":
    main()
