import csv
import itertools
import re

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.server.pages import walks
from tests.server.pages.browsing import answering
from tests.server.pages.walks import SPEEDS_M_S
from tests.server.senders import sending
from tests.services import wait_for
from wildspeed.records import Clock


def test_a_unit_enrolled_in_the_browser_connects_until_it_is_revoked(page, site, tmp_path):
    page.goto(f"{site.url}/units")
    page.get_by_role("button", name="Enrol a unit").click()
    page.get_by_label("Name").fill("no spaces")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("name")

    page.get_by_label("Name").fill("ridge")
    page.keyboard.press("Enter")
    with answering(page, accept=False):
        page.get_by_role("button", name="Close").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the unit file").click()
    unit_file = tmp_path / download.value.suggested_filename
    download.value.save_as(unit_file)
    page.get_by_role("button", name="Close").click()
    assert 'timezone = "America/Panama"' in unit_file.read_text()
    with sending(unit_file) as sender:
        assert sender.admitted

    page.get_by_label("Find a unit").fill("ridge")
    page.get_by_label("Revoke ridge").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("row", name="ridge")).to_contain_text("Revoked")
    with sending(unit_file) as sender:
        assert not sender.admitted


def test_a_place_survives_live_updates_while_it_is_typed_and_joins_the_plan(page, camera):
    camera.see([0.5])
    page.goto(camera.url("/deployment", name=camera.name))
    page.get_by_label("Site").fill("Oak ride")
    page.get_by_label("Latitude").fill("51.53")
    camera.see([0.6], first=1)
    expect(page.locator("#facts")).to_contain_text("Passages2")

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Give both latitude and longitude")).to_be_visible()
    page.get_by_label("Longitude").fill("-0.15")
    page.get_by_label("On a trail").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#subtitle")).to_contain_text("At Oak ride")

    page.get_by_role("link", name="Deployments").click()
    page.get_by_label("Find a deployment").fill("oak RIDE")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("51.5300, -0.1500")
    expect(page.locator("tbody tr")).to_contain_text("On a trail")
    expect(page.get_by_role("img", name="Plan of 1 site")).to_contain_text("Oak ride")
    expect(page.get_by_role("img", name="Timeline")).to_contain_text(camera.name)


def test_clock_and_move_use_the_cameras_time_not_the_browsers(page, camera):
    passages = camera.see(SPEEDS_M_S)
    page.goto(camera.url("/deployment", name=camera.name))

    page.get_by_label("The camera showed").fill("2026-05-03T10:00")
    page.get_by_label("The true local time was").fill("2026-05-03T22:00:30")
    expect(page.locator("#shift")).to_contain_text("12 hours 30 seconds later")
    page.get_by_role("button", name="Correct the times").click()
    expect(page.locator("#facts")).to_contain_text("12 hours 30 seconds later")
    assert camera.column("start")[passages[3].id] == "2026-05-04T12:30:30+01:00"

    page.get_by_label("Name of the new deployment").fill(f"{camera.name} moved")
    page.get_by_label("Moved at").fill("2025-05-04T12:15")
    page.get_by_role("button", name="See what would move").click()
    expect(page.locator("#move-preview")).to_contain_text("6 passages would move")
    page.get_by_role("button", name="Start the new deployment").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).not_to_be_empty()
    page.get_by_role("button", name="Cancel").click()
    assert len(camera.rows()) == 6

    page.get_by_label("Moved at").fill("2026-05-04T12:15")
    page.get_by_role("button", name="See what would move").click()
    expect(page.locator("#move-preview")).to_contain_text("3 passages would move")
    page.get_by_role("button", name="Start the new deployment").click()
    wait_for(lambda: camera.column("start").keys() == {passage.id for passage in passages[:3]})


def correct_clock(page, actual):
    page.get_by_label("The camera showed").fill("2026-05-03T10:00")
    page.get_by_label("The true local time was").fill(f"2026-05-03T{actual}")
    page.get_by_role("button", name="Correct the times").click()


def test_each_side_of_a_move_keeps_its_own_clock_and_calibration(page, camera):
    passages = camera.see([0.5] * 6)
    names = [camera.name, f"{camera.name} b", f"{camera.name} c"]
    for day, (origin, name) in zip((2, 4), itertools.pairwise(names), strict=True):
        move = {
            "kind": "move",
            "deployment": origin,
            "name": name,
            "at": f"2026-05-0{day}T12:00:00",
        }
        camera.site.http.post("/api/edits", json=move).raise_for_status()

    def column(name):
        rows = {row["passage_id"]: row[name] for row in camera.site.passages()}
        return [rows[passage.id] for passage in passages]

    page.goto(camera.url("/deployment", name=camera.name))
    expect(page.locator("#facts")).to_contain_text(f"Calibration{walks.CAMERA.id[:8]}")
    correct_clock(page, "11:00")
    expect(page.locator("#facts")).to_contain_text("1 hour later")
    assert [start[11:13] for start in column("start")] == ["01"] * 2 + ["00"] * 4

    page.goto(camera.url("/deployment", name=names[1]))
    expect(page.locator("#facts")).to_contain_text("CalibrationNoneClock correctionNone")
    assert column("status") == ["ok"] * 2 + ["no_calibration"] * 4
    first, second = (
        page.get_by_role("button", name=re.compile(f"Undo.*starting {name}")) for name in names[1:]
    )
    first.click()
    expect(page.locator(".message")).to_contain_text("Undo that move first")
    second.click()
    expect(page.locator("#facts")).to_contain_text("Passages4")
    assert column("deployment") == [names[0]] * 2 + [names[1]] * 4


def test_an_undated_cameras_clock_cannot_be_corrected(page, camera):
    camera.send(
        replace(walks.walk(camera.name, 0, 0.5, calibrated=False), clock=Clock(source="video"))
    )
    page.goto(camera.url("/deployment", name=camera.name))
    correct_clock(page, "11:00")
    expect(page.locator("#clock").get_by_role("alert")).to_contain_text("no dates to correct")


def test_dates_give_the_effort_and_put_earlier_passages_outside(page, camera):
    passages = camera.see(SPEEDS_M_S)
    page.goto(camera.url("/deployment", name=camera.name))
    expect(page.get_by_label("Left at")).to_have_value("2026-05-01T00:00")

    page.get_by_label("Left at").fill("2026-05-01T12:00")
    page.get_by_label("Fetched at").fill("2026-05-11T00:00")
    page.get_by_role("button", name="Set the dates").click()

    expect(page.locator("#facts")).to_contain_text("Camera days9.50")
    assert camera.column("status")[passages[0].id] == "outside_deployment"


def test_the_data_page_downloads_what_is_filtered_and_lists_what_was_set_aside(page, camera):
    passages = camera.see([0.4, 0.5], "fox")
    camera.see([0.6], first=2)
    page.goto(camera.url("/passages"))
    page.get_by_role("combobox", name="Species").select_option("fox")
    page.get_by_role("link", name="Data").click()
    # The links are there before the script that gives them the filters.
    page.wait_for_url("**/data?*")

    with page.expect_download() as download:
        page.get_by_role("link", name="passages.csv").click()
    (rejection,) = camera.sender.send(b"not a record")

    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert {row["passage_id"] for row in rows} == {passage.id for passage in passages}
    expect(page.get_by_role("row", name=camera.name)).to_contain_text(rejection)
    page.get_by_role("link", name="Units").click()
    expect(page.get_by_role("row", name=camera.name)).to_contain_text("Needs a visit")


def test_the_plan_keeps_north_up_and_one_scale_across_longitude_180(page, camera):
    # At 60° south a degree of longitude is half a degree of latitude.
    places = {"west": (-60.0, 179.99), "east": (-60.0, -179.99), "north": (-59.99, 179.99)}
    for name, (latitude_deg, longitude_deg) in places.items():
        details = {"site": name, "latitude_deg": latitude_deg, "longitude_deg": longitude_deg}
        camera.send(*walks.context(f"{camera.name} isle {name}", **details))
    page.goto(camera.url("/deployments"))
    page.get_by_label("Find a deployment").fill(f"{camera.name} isle")
    plan = page.get_by_role("img", name="Plan of 3 sites")

    def dot(name):
        circle = plan.locator("circle", has_text=name)
        return np.array([float(circle.get_attribute(axis)) for axis in ("cx", "cy")])

    side_px = dot("east")[0] - dot("west")[0]
    assert side_px > 100
    assert dot("north") - dot("west") == pytest.approx([0, -side_px], abs=1)
