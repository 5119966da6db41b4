"""The keys that it takes to label a replayed card rightly, in a real browser."""

from collections.abc import Mapping
from pathlib import Path

from playwright.sync_api import Page

from tests.server.pages.browsing import LAPTOP, chromium
from tests.services import Server, serving, wait_for
from wildspeed_server.importing import ImportOptions, import_path

# With fewer, labelling them one by one costs no more.
LEAST_LOOK_ALIKES = 3


class Reviewer:
    """Follows Review's order, lets the server learn between keys, and opens the grid if it pays.

    A label or a click is one key. A species' name is typed once with or without suggestions, so
    its letters are left out.
    """

    def __init__(self, page: Page, server: Server, truth: Mapping[str, str]) -> None:
        self._page, self._server, self._truth = page, server, truth
        self.keys = 0

    def label_all(self) -> None:
        self._settle()
        self._page.goto(f"{self._server.url}/review?species=unlabelled")
        while self._settle():
            offer = self._page.locator("#open-lookalikes")
            if offer.is_visible() and int(offer.inner_text().split()[0]) >= LEAST_LOOK_ALIKES:
                self._accept_grids()
            else:
                self._label_current()
        # To find a wrong label is one key, and to correct it is another.
        rows = self._server.table("/api/passages.csv")
        self.keys += 2 * sum(
            row["species"] != self._truth.get(row["passage_id"], row["species"]) for row in rows
        )

    def _settle(self) -> int:
        """Waits for the server and the page, and returns how many passages wait for a label."""
        get, pause_ms = self._server.http.get, 700
        self._page.wait_for_timeout(pause_ms)
        while get("/api/species/status").json()["state"] == "busy":
            self._page.wait_for_timeout(pause_ms)
        self._page.wait_for_timeout(2 * pause_ms)
        unlabelled = get("/api/passages?species=unlabelled&limit=500").json()["passages"]
        return sum(not each["exclusion"] for each in unlabelled)

    def _press(self, key: str) -> None:
        self._page.keyboard.press(key)
        self.keys += 1

    def _label_current(self) -> None:
        entry = self._page.locator("#queue li[aria-current] button")
        species = self._truth.get(entry.get_attribute("data-key") or "")
        if species is None:
            self._press("f")
        elif self._page.locator("#acceptance").inner_text() == f"It is {species}":
            self._press("Enter")
        else:
            self._page.keyboard.type(f"s{species}")
            self._press("Enter")

    def _accept_grids(self) -> None:
        self._press("g")
        while self._page.locator("#lookalikes").is_visible():
            for tile in self._page.locator("#tiles button").all():
                passage_id = (tile.locator("img").get_attribute("src") or "").split("/")[3]
                if tile.inner_text().lower() != self._truth.get(passage_id):
                    tile.click()
                    self.keys += 1
            self._press("Enter")


def key_presses(results: Path, truth: Mapping[str, str], data: Path) -> int:
    """Imports a replay's folder into `data`, and labels it. `truth` is by passage ID."""
    list(import_path(results, data, ImportOptions()))
    with serving(data, "--recognise") as server, chromium() as browser:
        wait_for(lambda: server.http.get("/api/species/status").json()["state"] == "busy")
        reviewer = Reviewer(browser.new_page(viewport=LAPTOP), server, truth)
        reviewer.label_all()
    return reviewer.keys
