"""Edits that must not erase each other, and those that mend the count of contacts."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.server.pages import walks
from tests.server.pages.browsing import click_pixel
from tests.server.pages.test_review import open_review, press
from tests.services import wait_for
from wildspeed.records import Sighting
from wildspeed_calibration.measure import measure


def elsewhere(camera, kind, **fields):
    """An edit by another client."""
    camera.site.http.post("/api/edits", json={"kind": kind, **fields}).raise_for_status()


@pytest.fixture(autouse=True)
def intercepting(page):
    """Turned on before a page loads, as a route that is added later can miss its next request."""
    page.route("**/no-such-address", lambda route: route.abort())


def test_labels_from_another_client_leave_the_queue_and_are_never_overwritten(page, camera):
    ids = [passage.id for passage in camera.see([0.5] * 7)]
    open_review(page, camera, waiting=7)
    elsewhere(camera, "review", passages=ids[:2], species="fox")
    expect(page.locator("#queue li")).to_have_count(5)

    # This page hears nothing more before its user acts.
    page.route("**/api/passages?*", lambda route: route.abort())
    elsewhere(camera, "review", passages=ids[2:4], species="fox")
    page.keyboard.type("asbadger\n")

    expect(page.locator(".message")).to_contain_text("3 passages")
    assert list(map(camera.column("species").get, ids)) == ["fox"] * 4 + ["badger"] * 3


def test_two_clients_on_one_passage_keep_each_others_label_and_positions(page, camera):
    (passage,) = camera.see([0.5])
    open_review(page, camera, waiting=1)
    page.route(f"**/api/passages/{passage.id}", lambda route: route.abort())
    elsewhere(camera, "position", passage=passage.id, offset_s=0, pixel=walks.pixel(-0.7, 4))
    elsewhere(camera, "review", passages=[passage.id], species="fox")

    # This moves the picture down the page, so it must come before the click is aimed.
    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
    # It has one thumbnail, which is dimmed in the other frames.
    press(page, "e", "ArrowRight")
    expect(page.locator("#stage-caption")).to_contain_text("The picture is of frame 3")
    click_pixel(page, *walks.pixel(0.48, 4))
    press(page, "v")

    expect(page.get_by_role("alert")).to_contain_text("reviewed")
    assert [round(float(row["x_m"]), 2) for row in camera.rows("positions")][::3] == [-0.7, 0.48]
    assert camera.column("species")[passage.id] == "fox"
    page.unroute_all()
    page.goto(camera.url("/passage", id=passage.id))
    expect(page.locator("#history li").first).to_contain_text("frame 4")


def test_a_species_for_a_selection_makes_its_person_count_again(page, camera):
    ids = [passage.id for passage in camera.see([0.4, 0.5])]
    elsewhere(camera, "review", passages=ids[:1], exclusion="person")
    page.goto(camera.url("/passage", id=ids[0]))
    expect(page.locator("#withheld")).to_be_visible()
    expect(page.locator(".canvas image[href]")).to_have_count(0)
    with page.expect_response("**/originals/2.jpg") as original:
        press(page, "o")
    assert original.value.ok and original.value.headers["cache-control"] == "no-store"

    page.goto(camera.url("/passages"))
    page.get_by_label("Select this page").click()
    page.keyboard.type("sfox\n")
    wait_for(lambda: set(camera.column("status").values()) == {"ok"})


def test_a_label_or_a_position_that_is_refused_says_so(page, camera):
    (passage,) = camera.see([0.5])
    refusals = iter(["The disk is full.", "The database is away."])
    page.route(
        "**/api/edits", lambda route: route.fulfill(status=503, json={"error": next(refusals)})
    )
    page.goto(camera.url("/passage", id=passage.id))
    expect(page.locator("#speed")).to_be_visible()
    press(page, "f")
    expect(page.get_by_role("alert")).to_have_text("The disk is full.")
    press(page, "e", "Delete")
    expect(page.get_by_role("alert")).to_have_text("The database is away.")


def test_a_groups_size_a_split_and_a_merge_change_the_contacts(page, camera):
    (passage,) = camera.see([0.5], "fox")

    def animals():
        return [int(row["count"]) for row in camera.rows() if row["status"] == "ok"]

    page.goto(camera.url("/passage", id=passage.id))
    expect(page.locator("#speed")).to_be_visible()
    press(page, "e")
    page.get_by_role("button", name="split").click()
    wait_for(lambda: animals() == [1, 1])
    page.get_by_role("button", name="merge").click()
    wait_for(lambda: animals() == [1])
    expect(page.locator("#frame-time")).to_contain_text("of 5")

    page.keyboard.type("n3\n")
    expect(page.locator("#verdict")).to_contain_text("3 × Fox")
    assert animals() == [3]


def test_unused_positions_are_red_and_a_rough_calibration_shows_beside_its_speed(page, camera):
    passage = walks.walk(camera.name, 0, 0.5)
    positions = list(passage.track.positions)
    positions[1] = replace(positions[1], flags=int(Sighting.UNUSED))
    passage = measure(
        replace(passage, track=replace(passage.track, positions=positions)), walks.CAMERA
    )
    rough = replace(passage.measurement, calibration_grade="rough")
    camera.send(*walks.context(camera.name), replace(passage, measurement=rough))

    page.goto(camera.url("/passage", id=passage.id))

    expect(page.locator("#verdict")).to_contain_text("Rough calibration")
    unused = [row for row in camera.rows("positions") if row["used"].lower() == "false"]
    assert page.locator(".dots.poor").get_attribute("d").count("M") == len(unused) == 1
