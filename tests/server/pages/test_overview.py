import re
import signal

from msgspec.structs import replace
from playwright.sync_api import expect

from tests.server.pages import walks
from tests.server.pages.browsing import PHONE, card, shown_speed
from tests.server.pages.walks import SPEEDS_M_S, size_biased_mean_m_s
from wildspeed.records import Health


def test_published_passages_appear_and_move_the_estimate_with_no_reload(page, camera):
    camera.see(SPEEDS_M_S, "fox")
    page.goto(camera.url("/"))
    expect(shown_speed(page, "Fox")).to_have_text(f"{size_biased_mean_m_s(SPEEDS_M_S):.3f} m/s")
    expect(card(page, "Fox").get_by_role("img")).to_have_count(3)
    expect(page.locator(".simulated")).to_have_count(0)
    page.evaluate("window.sameLoad = true")

    camera.see([1.25], "fox", first=len(SPEEDS_M_S))

    expect(page.locator("#latest li").first).to_contain_text("Fox 1.25 m/s")
    expected_m_s = size_biased_mean_m_s([*SPEEDS_M_S, 1.25])
    expect(shown_speed(page, "Fox")).to_have_text(f"{expected_m_s:.3f} m/s")
    assert page.evaluate("window.sameLoad")


def test_filters_and_the_target_change_the_answers_and_live_in_the_address(page, camera):
    camera.see(SPEEDS_M_S, "fox")
    camera.see([0.3, 0.4], first=20)
    page.goto(camera.url("/"))
    expect(page.locator("#found")).to_contain_text("8 passages of 1 species")
    expect(card(page, "Unlabelled")).to_contain_text("Needs five speeds")
    expect(page.locator("#enough")).to_contain_text(re.compile("0 of 1.*Fox needs about"))

    page.get_by_label("Target precision").select_option("20% error")
    expect(page.locator("#enough")).to_contain_text("1 of 1")
    page.get_by_label("From", exact=True).fill("2026-05-21")
    page.reload()
    expect(page.locator("#found")).to_contain_text("2 passages")
    expect(card(page, "Fox")).to_have_count(0)

    page.get_by_role("combobox", name="Species").select_option("fox")
    expect(page.get_by_text("No passages match these filters")).to_be_visible()
    page.get_by_role("button", name="Clear the filters").click()
    expect(card(page, "Fox")).to_be_visible()
    assert page.url.endswith("/?target=0.2")


def test_a_unit_in_trouble_is_named_with_its_reason(page, camera):
    camera.see([0.5])
    page.goto(camera.url("/"))
    expect(page.locator("#visits")).to_contain_text("No faults are reported")
    health = Health(id=camera.name, deployment=camera.name, clock=walks.CLOCK, time_s=0)

    camera.send(replace(health, camera_moved=True))

    expect(page.locator("#visits")).to_contain_text(f"{camera.name}: The camera has moved")
    page.locator("#visits").get_by_role("link", name=camera.name).click()
    expect(page.get_by_role("row", name=camera.name)).to_contain_text("Needs a visit")
    camera.send(replace(health, time_s=1, revision=1))
    expect(page.get_by_role("row", name=camera.name)).to_contain_text("No faults")


def test_a_lost_link_is_shown_and_the_page_catches_up(page, camera):
    camera.see([0.5])
    page.route("**/api/events", lambda route: route.abort())
    page.goto(camera.url("/"))
    expect(page.get_by_text("The server is not answering")).to_be_visible()

    camera.see([0.6], first=1)
    page.unroute("**/api/events")

    expect(page.get_by_text("The server is not answering")).to_be_hidden()
    expect(page.locator("#latest li")).to_have_count(2)


def test_a_paused_server_is_shown_and_old_figures_do_not_pass_for_a_new_filters(page, camera):
    camera.see(SPEEDS_M_S, "fox")
    camera.see([0.3], first=20)
    page.set_viewport_size(PHONE)
    page.goto(camera.url("/"))
    expect(page.locator("#found")).to_contain_text("7 passages")
    page.get_by_role("button", name="Filters").click()

    camera.site.process.send_signal(signal.SIGSTOP)
    try:
        page.get_by_role("combobox", name="Species").select_option("fox")
        page.evaluate("scrollTo(0, 800)")
        expect(page.get_by_text("The server is not answering")).to_be_in_viewport()
        expect(page.locator("#link-state")).to_have_text("Not connected")
        expect(page.locator("#content")).to_have_css("opacity", "0.35")
    finally:
        camera.site.process.send_signal(signal.SIGCONT)

    expect(page.locator("#found")).to_contain_text("6 passages")
    expect(page.locator("#content")).to_have_css("opacity", "1")
    expect(page.locator("#link-state")).to_have_text("Live")


def test_a_live_update_leaves_the_keyboard_where_it_was(page, camera):
    camera.see([0.5])
    page.goto(camera.url("/"))
    page.locator("#found").get_by_role("link", name="1 unlabelled").focus()

    camera.see([0.6], first=1)

    expect(page.locator("#found").get_by_role("link", name="2 unlabelled")).to_be_focused()


def test_users_text_stays_text_and_every_page_fits_a_phone(page, camera):
    text = '<img src=x id="planted">&' + "w" * 60
    passages = camera.see(SPEEDS_M_S, text)
    details = {"site": text, "habitat": text, "latitude_deg": 9.15, "longitude_deg": -79.85}
    edit = {"kind": "details", "deployment": camera.name, **details}
    camera.site.http.post("/api/edits", json=edit).raise_for_status()
    edit = {"kind": "review", "passages": [passages[0].id], "species": text}
    camera.site.http.post("/api/edits", json=edit).raise_for_status()
    camera.see([0.5], "fox", first=10)
    camera.see([0.5], first=11)
    page.set_viewport_size(PHONE)
    page.goto(camera.url("/"))
    expect(page.locator("#comparison tbody tr")).to_have_count(3)
    assert page.locator("#comparison").bounding_box()["width"] < PHONE["width"]

    for url in (
        *map(camera.url, ("/", "/passages", "/review", "/deployments", "/data")),
        camera.url("/passage", id=passages[0].id),
        camera.url("/deployment", name=camera.name),
    ):
        page.goto(url)
        if "/deployments?" in url:
            # Other tests' deployments can fill the first page.
            page.get_by_label("Find a deployment").fill(camera.name)
        expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()
        expect(page.locator("#planted")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], url


def test_a_value_or_its_error_is_never_rounded_to_nothing(page, site):
    page.goto(f"{site.url}/login")
    cases = [(0.5644, 0.0231), (14.83, 1.78), (1.25, 0.0004), (1234.5, 56.7), (0, None)]
    cases += [(0.00042, 0.00011)]
    script = """async (cases) => {
        const { measure } = await import(new URL("../lib/format.js", document.scripts[0].src));
        return cases.map(([value, error]) => measure(value, "m", error));
    }"""
    shown = ["0.564 ± 0.023 m", "14.8 ± 1.8 m", "1.25 ± 0.0004 m", "1,235 ± 57 m", "0.00 m"]
    assert page.evaluate(script, cases) == [*shown, "0.00042 ± 0.00011 m"]
