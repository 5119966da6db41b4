"""The report, the package, and the steps that lead to them."""

import csv
import io
import zipfile

from tests.server.answers import edit, get, sqlite_only, table
from tests.server.pages import walks
from tests.server.samples import survey
from wildspeed_server.store.intake.arrivals import put_records

pytestmark = sqlite_only


def see(store, name, species, calibrated=True, **details):
    passages = [
        walks.walk(name, n, speed_m_s, species, calibrated=calibrated)
        for n, speed_m_s in enumerate(walks.SPEEDS_M_S)
    ]
    put_records(store, [*walks.context(name, calibrated=calibrated, **details), *passages])
    return [passage.id for passage in passages]


def test_the_report_and_the_package_hold_only_what_the_filters_choose(api, store):
    foxes = see(store, "oak", "fox", latitude_deg=51.5, longitude_deg=0)
    see(store, "ash", "badger")

    report = api.get("/api/report.html", params={"deployment": "oak"}).raise_for_status().text
    package = api.get("/api/camtrap-dp.zip", params={"deployment": "oak"}).raise_for_status()

    (row,) = table(api, "estimates", deployment="oak")
    assert f"{float(row['speed_m_s']):.3f}" in report and "badger" not in report
    observations = zipfile.ZipFile(io.BytesIO(package.content)).read("observations.csv").decode()
    assert {row["eventID"] for row in csv.DictReader(io.StringIO(observations))} == set(foxes)
    refusal = api.get("/api/camtrap-dp.zip").json()["error"]
    assert "ash" in refusal and "--" not in refusal


def test_each_next_step_goes_once_it_is_taken(api, store):
    def steps():
        return {step["kind"]: step["count"] for step in get(api, "next-steps")["steps"]}

    assert steps() == {"add_cards": 0}
    passages = see(store, "oak", None, calibrated=False)
    assert steps() == {"calibrate": 1, "label": 6, "enter_place": 1}

    edit(api, "calibration", deployment="oak", calibration_id=walks.CAMERA.id)
    edit(api, "review", passages=passages, species="fox")
    edit(api, "details", deployment="oak", latitude_deg=51.5, longitude_deg=0)
    assert steps() == {}


def test_a_species_has_the_same_estimates_alone_as_among_the_others(api, store):
    put_records(store, survey(species=("fox", "badger", None)))
    (among,) = (row for row in table(api, "estimates") if row["species"] == "fox")
    assert table(api, "estimates", species="Fox") == [among]
    (alone,) = get(api, "density", species="Fox", replicates=20)["estimates"]
    assert (alone["density_km2"] is None) == (among["density_km2"] == "")
    assert table(api, "estimates", species="yeti") == []
