"""Review with the real recogniser behind it, and a stand-in for its image model."""

import socket
import threading
from dataclasses import replace

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import expect

from tests.server.pages.browsing import PHONE
from tests.server.species.test_sorter import described, send  # noqa: F401
from wildspeed.species.recognition import Recogniser
from wildspeed_server.api import Access, Backend, make_app
from wildspeed_server.store import open_store


@pytest.fixture
def learning(folder, described, monkeypatch):  # noqa: F811
    """A server in this process, as its address and its store. It accepts nothing unasked."""
    suggest = Recogniser.suggest

    def only_suggest(recogniser, points):
        found = suggest(recogniser, points)
        return replace(found, accepted=np.zeros_like(found.accepted))

    monkeypatch.setattr(Recogniser, "suggest", only_suggest)
    with open_store(folder) as store, socket.create_server(("127.0.0.1", 0)) as listener:
        backend = Backend(
            folder,
            store,
            ingest_is_healthy=lambda: True,
            is_stopping=lambda: web.should_exit,
            recognise=True,
        )
        app = make_app(backend, Access(False, frozenset()))
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=web.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", store
        web.should_exit = True
        thread.join()


def teach(store):
    send(store, ["fox"] * 5, species="fox")
    send(store, ["deer"] * 4, first=5, species="deer")


def test_one_key_takes_a_suggestion_and_one_more_a_grid(learning, page):
    url, store = learning
    teach(store)
    send(store, ["fox"] * 5, first=9)
    page.goto(f"{url}/review?species=unlabelled")

    expect(page.locator("#acceptance")).to_have_text("It is fox")
    expect(page.locator("#verdict")).to_contain_text("Fox?")
    expect(page.locator("#open-lookalikes")).to_contain_text("5 look-alikes")
    page.keyboard.press("Enter")
    expect(page.locator("#open-lookalikes")).to_contain_text("4 look-alikes")
    page.keyboard.press("g")
    page.locator("#tiles button").first.click()
    expect(page.locator("#accept-tiles")).to_contain_text("Label 3 as fox")
    page.keyboard.press("Enter")

    expect(page.locator("#total")).to_have_text("1 passage not yet reviewed")
    rows = page.request.get(f"{url}/api/passages?label_source=review").json()["passages"]
    assert [row["species"] for row in rows] == ["fox"] * 4


def test_a_grid_holds_every_species_that_fits_the_screen_and_is_one_step_to_undo(learning, page):
    url, store = learning
    teach(store)
    send(store, ["fox"] * 9 + ["deer"] * 8, first=9)
    page.set_viewport_size(PHONE)
    page.goto(f"{url}/review?species=unlabelled")
    expect(page.locator("#open-lookalikes")).to_contain_text("17 look-alikes")

    page.keyboard.press("g")
    names = [name.lower() for name in page.locator("#tiles button").all_inner_texts()]
    assert 9 < len(names) < 17
    expect(page.locator("#tiles button").last).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#accept-tiles")).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Enter")

    expect(page.locator("#accept-tiles")).to_contain_text(f"Label {17 - len(names)} as deer")
    expect(page.locator("#total")).to_contain_text(f"{17 - len(names)} passages")
    rows = page.request.get(f"{url}/api/passages?label_source=review").json()["passages"]
    assert sorted(row["species"] for row in rows) == sorted(names)
    assert all((row["species"] == "fox") == (int(row["passage_id"][1:]) < 18) for row in rows)
    page.keyboard.press("Escape")
    page.keyboard.press("u")
    expect(page.locator("#total")).to_contain_text("17 passages")
