"""A server that needs a login, and whose data are simulated."""

import json
import ssl

import httpx2
import pytest
from playwright.sync_api import expect

from tests.server.pages import walks
from tests.server.pages.browsing import card
from tests.services import serving
from wildspeed_server.folder import DataFolder
from wildspeed_server.pages import MENU
from wildspeed_server.store import open_store
from wildspeed_server.store.intake.arrivals import put_records
from wildspeed_server.store.users import User, set_user

PASSWORD = "a long enough password"
EMPTY_STATES = {
    "Overview": "No passages yet",
    "Add cards": "It takes an editor to add cards.",
    "Passages": "No passages yet",
    "Review": "No passages yet",
    "Deployments": "No deployments yet",
    "Units": "No units are enrolled",
    "Calibrate": "No picture to mark yet",
    "Data": "None: every message has been stored.",
}


@pytest.fixture
def private_site(tmp_path):
    folder = DataFolder.create(tmp_path / "data")
    truth = {"speed_m_s": 0.52, "activity": 0.4, "day_range_km": 18.0}
    folder.simulation_file.write_text(json.dumps({"species": {"fox": truth}}))
    with open_store(folder) as store:
        set_user(store, User("reader", "viewer"), PASSWORD)
        with serving(folder.path, "--public-name", "survey.example") as server:
            yield server, store


def log_in(page, password=PASSWORD):
    page.get_by_label("Name").fill("reader")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_a_readers_visit_from_login_through_empty_and_full_pages_to_logout(private_site, page):
    server, store = private_site
    page.goto(f"{server.url}/units")
    log_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    log_in(page)
    expect(page).to_have_url(f"{server.url}/units")

    for entry in MENU:
        page.get_by_role("navigation").get_by_role("link", name=entry.title).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(entry.title)
        expect(page.get_by_text(EMPTY_STATES[entry.title])).to_be_visible()
        expect(page.get_by_text("Simulated data.")).to_be_visible()
        expect(page.locator(".for-editors:visible")).to_have_count(0)

    page.goto(server.url)
    passages = [walks.walk("oak", n, speed, "fox") for n, speed in enumerate(walks.SPEEDS_M_S)]
    put_records(store, [*walks.context("oak"), *passages])
    for true_value in ("true 0.520", "true 40.0", "true 18.0"):
        expect(card(page, "Fox")).to_contain_text(true_value)

    page.locator("#latest a").first.click()
    expect(page.locator("#speed")).to_be_visible()
    page.keyboard.type("fe")
    expect(page.locator("#labels:visible, #editing:visible, .message")).to_have_count(0)

    page.get_by_role("button", name="Log out").click()
    # A request that was on its way can add a `next` to the address.
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    assert page.request.get(f"{server.url}/api/passages").status == 401
    another_origin = server.url.replace("127.0.0.1", "localhost")
    page.goto(f"{server.url}/login?next={another_origin}/units")
    log_in(page)
    expect(page).to_have_url(f"{server.url}/")


def test_an_editor_works_over_https_on_postgresql(tab, wildspeed, new_database, tmp_path):
    folder = DataFolder.create(tmp_path / "data")
    with open_store(folder, new_database) as store:
        set_user(store, User("reader", "editor"), PASSWORD)
        wildspeed("admin", "tls", "127.0.0.1", "--data", folder.path)
        # The server takes this short form of 127.0.0.1 for a public address, and so uses TLS.
        with (
            serving(folder.path, "--host", "127.1") as server,
            tab.context.browser.new_context(ignore_https_errors=True) as context,
        ):
            authority = ssl.create_default_context(cafile=folder.tls_authority)
            assert server.url.startswith("https://127.0.0.1:")
            assert httpx2.get(f"{server.url}/health", verify=authority, trust_env=False).is_success
            page = context.new_page()
            page.goto(f"{server.url}/review")
            log_in(page)
            expect(page.get_by_text("No passages yet")).to_be_visible()
            assert [cookie["secure"] for cookie in context.cookies()] == [True]

            put_records(store, [*walks.context("oak"), walks.walk("oak", 0, 0.5)])
            expect(page.locator("#speed")).to_contain_text("0.500")
            page.keyboard.type("sfox\n")
            expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
            page.goto(f"{server.url}/data")
            expect(page.locator("#history")).to_contain_text("as fox")
            expect(page.locator("#history")).to_contain_text("by reader")
            page.goto(f"{server.url}/cards")
            expect(page.get_by_text("This server may read no folders")).to_be_visible()
