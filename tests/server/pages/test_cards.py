"""From an empty server to a report, with no other command."""

import csv
import io
import re
import shutil
from urllib.request import urlopen

from playwright.sync_api import expect

from tests.services import serving
from wildspeed_device.virtual.survey import write_survey


def test_a_card_and_its_table_become_a_checked_survey_and_a_report(page, wildspeed, tmp_path):
    table = write_survey(tmp_path / "survey", 1, 8, 0)
    (row,) = csv.DictReader(table.read_text().splitlines())
    with serving(tmp_path / "data", "--cards", table.parent) as server:
        page.goto(server.url)
        page.locator("main").get_by_role("link", name="Add cards").click()
        page.get_by_role("button", name=str(table.parent), exact=True).click()
        expect(page.get_by_role("button", name="Add this folder")).to_be_visible()
        page.get_by_label("Fill in from a table").set_input_files(table)
        expect(page.get_by_label("Deployment", exact=True)).to_have_value(row["deployment"])
        page.get_by_label("Site", exact=True).fill("Oak ride")
        page.get_by_role("button", name="Start 1 card").click()
        expect(page.locator("#jobs .tag")).to_have_text("Added")

        page.get_by_role("link", name="See what is next").click()
        page.get_by_role("link", name="Check 1 calibration").click()
        expect(page.locator(".grid polyline").first).to_be_attached()
        page.get_by_role("button", name="It looks right").click()
        page.get_by_role("button", name="Open the card's marks").click()
        expect(page.locator("#proposal")).to_contain_text("Check the marks")
        page.get_by_role("button", name="Fit", exact=True).click()
        expect(page.get_by_role("heading", name="This fit")).to_be_visible()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("link", name="Overview").click()
        expect(page.locator("#latest")).to_contain_text("Oak ride")
        expect(page.get_by_text("Check 1 calibration")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("button", name="Report").click()
        report = download.value.path().read_text(encoding="utf-8")
        page.goto("about:blank")

    printed = wildspeed("estimate", server.data, "--format", "csv").stdout
    with urlopen(re.search(r'download="estimates.csv" href="(data:.*?)"', report)[1]) as embedded:
        assert embedded.read().decode().splitlines() == printed.splitlines()
    assert "fox" in printed


def test_an_uploaded_package_is_imported_and_its_density_can_be_controlled(
    page, wildspeed, shared_data, tmp_path
):
    package = shutil.make_archive(tmp_path / "survey", "zip", shared_data / "camtrap-dp/agouti-1.0")
    with serving(tmp_path / "data") as server:
        page.goto(f"{server.url}/cards")
        page.get_by_label("Table, or Camtrap DP package").set_input_files(package)
        page.get_by_role("button", name="Upload", exact=True).click()
        expect(page.locator("#jobs .tag")).to_have_text("Added")

        page.goto(f"{server.url}/density?species=Capreolus+capreolus")
        page.get_by_label("Truncation").first.fill("far")
        page.get_by_role("button", name="Estimate", exact=True).click()
        expect(page.locator("#choices").get_by_role("alert")).to_contain_text("runcation")
        page.get_by_label("Truncation").first.fill("10%")
        page.get_by_role("combobox", name="Speed").select_option("Harmonic mean")
        page.get_by_role("button", name="Estimate", exact=True).click()
        options = ("--truncation", "10%", "--distribution", "harmonic", "--format", "csv")
        printed = wildspeed("estimate", server.data, "--species", "Capreolus capreolus", *options)
        (row,) = csv.DictReader(io.StringIO(printed.stdout))
        expect(page.locator("#estimates strong").first).to_have_text(
            f"{float(row['density_km2']):#.3g}"
        )
        expect(page.locator("#sensitivity")).to_contain_text("%")

        page.get_by_label("Group by").fill("deployment")
        page.get_by_role("button", name="Estimate", exact=True).click()
        expect(page.locator("#estimates td").first).to_contain_text("Capreolus capreolus (")
        page.goto("about:blank")


def test_a_table_that_could_be_either_is_added_or_replaces_as_the_user_says(page, tmp_path):
    def upload(month, count):
        rows = "".join(
            f"fox,{month}.{day},2026-0{month}-0{day} 12:00\n" for day in range(1, count + 1)
        )
        (path := tmp_path / "speeds.csv").write_text(f"species,speed_m_s,time\n{rows}")
        page.get_by_label("Table, or Camtrap DP package").set_input_files(path)
        page.get_by_role("button", name="Upload", exact=True).click()

    def counted_once_added(jobs):
        expect(page.locator("#jobs .tag")).to_have_text(["Added"] * jobs)
        return [row["status"] for row in server.passages()].count("ok")

    with serving(tmp_path / "data") as server:
        page.goto(f"{server.url}/cards")
        upload(1, 3)
        assert counted_once_added(1) == 3
        upload(2, 4)
        page.get_by_role("button", name="Add as new").click()
        assert counted_once_added(2) == 3 + 4
        upload(3, 5)
        page.get_by_role("button", name="Replace").click()
        assert counted_once_added(3) == 3 + 5
        page.goto("about:blank")
