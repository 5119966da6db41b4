"""Each page in a real browser, from asking for it to seeing its data, and the wait for news."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from benchmarks import crowd
from benchmarks.harness import Figure
from tests.server.pages import walks
from tests.server.pages.browsing import LAPTOP, chromium
from tests.server.senders import sending
from tests.services import Server, serving

# Passages and units.
SURVEYS = ((1000, 10), (100_000, 1000))
REPEATS = 3
PUBLISHED = 10
# Polls on every frame. Playwright's own waits back off to half a second.
UNTIL_SHOWN = """async (selector) => {
    while (!document.querySelector(selector)?.checkVisibility()) {
        await new Promise(requestAnimationFrame);
    }
    return performance.now();
}"""


def run() -> Iterator[Figure]:
    for passages, units in SURVEYS:
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch) / "data"
            crowd.fill(data, passages, units)
            crowd.enrol(data, units)
            yield from browse(data, f"{passages:,} passages")


def browse(data: Path, size: str) -> Iterator[Figure]:
    with serving(data) as server, chromium() as browser:
        server.http.get("/api/estimates.csv", timeout=None)
        page = browser.new_page(viewport=LAPTOP)
        for name, (path, selector) in _pages(server).items():
            load_s = statistics.median(
                _load_s(page, server.url + path, selector) for _ in range(REPEATS)
            )
            yield Figure(f"{size}: {name} drawn", load_s, "s", target="under 1 s")
        _load_s(page, server.url, "#species svg")
        slowest_s = max(_waits_for_news_s(page, server))
        work = f"{size}: from publishing a passage to seeing it, slowest of {PUBLISHED}"
        yield Figure(work, slowest_s, "s", target="under 1 s")


def _pages(server: Server) -> dict[str, tuple[str, str]]:
    """Each page's path, and what it shows last."""
    (passage,) = server.http.get("/api/passages?limit=1").json()["passages"]
    deployment = passage["deployment"]
    return {
        "overview": ("/", "#species svg"),
        "passages": ("/passages", "tbody tr"),
        "one passage": (f"/passage?id={passage['passage_id']}", "#plan svg"),
        "review": ("/review", "#facts dd"),
        "deployments": ("/deployments", "tbody tr"),
        "one deployment": (f"/deployment?name={deployment}", "#facts dd"),
        "units": ("/units", "tbody tr"),
        "calibrate": (f"/calibrate?deployment={deployment}", "#verdict dd"),
        "data": ("/data", "#history li"),
    }


def _load_s(page: Page, url: str, selector: str) -> float:
    page.goto(url, wait_until="commit")
    return float(page.evaluate(UNTIL_SHOWN, selector)) / 1000


def _waits_for_news_s(page: Page, server: Server) -> Iterator[float]:
    name = f"newcomer-{time.time_ns()}"
    with sending(server.enrol(name)) as sender:
        sender.send(*walks.context(name))
        for number in range(PUBLISHED):
            passage = walks.walk(name, number, 0.5)
            started_s = time.perf_counter()
            sender.publish(passage)
            page.evaluate(UNTIL_SHOWN, f'#latest [data-key="{passage.id}"]')
            yield time.perf_counter() - started_s
