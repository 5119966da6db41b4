import re

import pytest
from playwright.sync_api import expect

from tests.server.pages import walks
from tests.server.pages.browsing import PHONE, click_pixel, on_screen, shown_speed
from tests.server.pages.walks import SPEEDS_M_S, size_biased_mean_m_s
from tests.services import wait_for
from wildspeed.records.folder import RecordFolder


def open_review(page, camera, waiting):
    page.goto(camera.url("/review"))
    expect(page.locator("#queue li")).to_have_count(waiting)
    expect(page.locator("#speed")).to_be_visible()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_labelling_at_keyboard_speed_gives_the_species_an_estimate(page, camera):
    camera.see(SPEEDS_M_S)
    open_review(page, camera, waiting=6)

    page.keyboard.type("sbadger\n")
    digit = page.locator("#species-keys button", has_text="Badger").locator("kbd").inner_text()
    page.keyboard.type(digit * 4 + "sBADGER \n")

    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
    assert set(camera.column("species").values()) == {"badger"}
    page.goto(camera.url("/"))
    expect(shown_speed(page, "Badger")).to_have_text(f"{size_biased_mean_m_s(SPEEDS_M_S):.3f} m/s")


def test_the_unlabelled_come_first_and_a_reaction_waits_for_its_species(page, camera):
    (unlabelled,) = camera.see([0.55])
    camera.see(SPEEDS_M_S, "fox", first=1)
    open_review(page, camera, waiting=7)

    page.keyboard.type("rsfox\n")

    expect(page.locator("#total")).to_have_text("6 passages not yet reviewed")
    wait_for(lambda: camera.column("species")[unlabelled.id] == "fox")
    assert camera.column("status")[unlabelled.id] == "reaction"
    assert camera.speed_m_s("fox") == pytest.approx(size_biased_mean_m_s(SPEEDS_M_S), rel=1e-3)


def test_a_bulk_edit_is_one_step_to_undo_and_to_redo(page, camera):
    camera.see(SPEEDS_M_S, "fox")
    open_review(page, camera, waiting=6)

    def people():
        return list(camera.column("status").values()).count("person")

    press(page, "Shift+J", "Shift+J", "p")
    wait_for(lambda: people() == 3)
    expect(page.locator("#queue li").nth(3)).to_have_attribute("aria-current", "true")

    press(page, "u")
    wait_for(lambda: people() == 0)
    expect(page.locator("#queue li.done")).to_have_count(0)
    expect(page.locator("#queue li").first).to_have_attribute("aria-current", "true")

    page.get_by_text("History of edits").click()
    page.get_by_role("button", name="Redo").click()
    wait_for(lambda: people() == 3)


def test_a_finished_batch_brings_up_the_next_and_a_finished_queue_takes_no_label(page, camera):
    camera.see([0.5] * 105, "fox")
    open_review(page, camera, waiting=100)

    press(page, "a", "Enter")
    expect(page.locator("#queue li[aria-current]:not(.done)")).to_have_count(1)
    press(page, "f")
    expect(page.locator("#total")).to_have_text("4 passages not yet reviewed")
    press(page, "a", "Enter", "f")

    expect(page.get_by_text("Nothing is waiting for review")).to_be_visible()
    assert list(camera.column("status").values()).count("false_trigger") == 1


def test_a_double_click_labels_one_passage_which_a_phone_names_above_the_buttons(page, camera):
    camera.see([0.4, 0.5, 0.6], "fox")
    page.set_viewport_size(PHONE)
    open_review(page, camera, waiting=3)
    expect(page.locator("#speed")).to_be_in_viewport()
    assert page.locator("#speed").bounding_box()["y"] < page.locator("#labels").bounding_box()["y"]

    page.get_by_role("button", name="Vehicle").dblclick()

    expect(page.locator("#total")).to_have_text("2 passages not yet reviewed")
    expect(page.locator("#queue li.done")).to_have_count(1)


def test_the_list_keeps_its_place_through_back_and_leaves_a_page_that_has_emptied(page, camera):
    camera.see([0.5] * 52)
    page.goto(camera.url("/passages", deployment=camera.name, species="unlabelled"))
    page.get_by_label("Next page").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.locator("a.passage").first.click()
    expect(page.locator("#speed")).to_be_visible()
    page.go_back()
    expect(page.locator("#pager")).to_contain_text("51 to 52 of 52")

    page.get_by_label("Select this page").click()
    page.keyboard.type("sfox\n")

    expect(page.locator("tbody tr")).to_have_count(50)
    expect(page.locator("#pager")).to_be_hidden()


def test_a_label_that_was_not_saved_is_taken_back_and_reported(page, camera):
    camera.see([0.4, 0.5])
    refusal = {"error": "The disk is full."}
    # Before the page loads: a route that is added later can miss its next request.
    page.route("**/api/edits", lambda route: route.fulfill(status=503, json=refusal))
    open_review(page, camera, waiting=2)

    press(page, "f")

    expect(page.get_by_role("alert")).to_have_text("The disk is full.")
    expect(page.locator("#queue li.done")).to_have_count(0)
    expect(page.locator("#queue li").first).to_have_attribute("aria-current", "true")


def test_the_list_labels_every_match_beyond_its_page(page, camera):
    camera.see([0.5] * 53)
    page.goto(camera.url("/passages"))
    expect(page.locator("#pager")).to_contain_text("1 to 50 of 53")
    boxes = page.locator("tbody").get_by_role("checkbox")
    boxes.nth(1).click()
    boxes.nth(4).click(modifiers=["Shift"])
    expect(page.locator("#selected")).to_have_text("4 selected")

    page.get_by_role("button", name="Select all 53").click()
    expect(page.locator("#selected")).to_have_text("53 selected")
    page.get_by_role("button", name="False trigger").click()

    page.get_by_label("Next page").click()
    expect(page.locator("tbody tr", has_text="False trigger")).to_have_count(3)
    assert set(camera.column("status").values()) == {"false_trigger"}


def test_dragging_a_position_changes_its_speed_and_the_estimate(page, camera):
    passage = camera.see(SPEEDS_M_S, "fox")[2]
    before_m_s = camera.speed_m_s("fox")
    page.goto(camera.url("/passage", id=passage.id))
    expect(page.locator("#speed")).to_contain_text("0.500")

    press(page, "e", "ArrowRight", "ArrowRight")
    page.mouse.move(*on_screen(page, *walks.pixel(0.5, 4)))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *walks.pixel(0.8, 4)), steps=3)
    page.mouse.up()

    expect(page.locator("#facts")).to_contain_text("Arrived as0.500 m/s")
    assert float(camera.rows("positions")[14]["x_m"]) == pytest.approx(0.8, abs=0.01)
    speed_m_s = float(camera.column("speed_m_s")[passage.id])
    assert 0.55 < speed_m_s < 0.7
    expect(page.locator("#speed")).to_contain_text(f"{speed_m_s:.3f}")
    assert camera.speed_m_s("fox") > 1.01 * before_m_s

    press(page, "ArrowLeft")
    expect(page.locator("#frame-time")).to_contain_text("4 of 5")

    press(page, "u")
    expect(page.locator("#speed")).to_contain_text("0.500")
    assert camera.speed_m_s("fox") == before_m_s


def test_an_imported_card_plays_and_can_be_measured_by_hand(page, camera, wildspeed, tmp_path):
    name = f"card of {camera.name}"
    passage = walks.walk(name, 0, 0.5)
    RecordFolder.create(tmp_path).write("all", [*walks.context(name), passage])
    for file, position in zip(passage.track.files, passage.track.positions, strict=True):
        (tmp_path / file).write_bytes(walks.picture(position.u, position.v))
    wildspeed("import", tmp_path, "--data", camera.site.data)
    frames = camera.site.http.get(f"/api/passages/{passage.id}").json()["frames"]
    page.goto(camera.url("/passage", id=passage.id))
    expect(page.locator(".canvas image")).to_have_attribute("href", frames[0]["picture"])
    expect(page.get_by_role("img", name="The path from above")).to_be_visible()

    with page.expect_request(f"**{frames[-1]['picture']}"):
        page.get_by_label("Play", exact=True).click()
    press(page, "e")
    page.get_by_label("Frame", exact=True).fill("1")
    press(page, *["Delete", "ArrowRight"] * 4)
    expect(page.locator("#verdict")).to_contain_text("Seen once")

    page.get_by_label("Zoom in").click()
    click_pixel(page, *walks.pixel(0.3, 4))
    expect(page.locator("#speed")).to_contain_text(re.compile(r"^0\.(39[5-9]|40[0-5])"))
    expect(page.locator("#history li")).to_have_count(5)
