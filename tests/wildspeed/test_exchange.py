import io
import json
import shutil
import zipfile
from collections import Counter

import frictionless
import jsonschema
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from wildspeed.errors import RecordError, TableError
from wildspeed.estimates import effort_days
from wildspeed.exchange import Project, read_camtrap_dp, write_camtrap_dp
from wildspeed.records import (
    Clock,
    Deployment,
    Effort,
    Exclusion,
    Label,
    Measurement,
    Passage,
    PixelTrack,
    Position,
    deployment_id,
)
from wildspeed.records.folder import RecordFolder

CLOCK = Clock(source="exif", zero_unix_s=1_700_000_000, utc_offset_s=-18_000)
HEADER = (
    "observationID,deploymentID,mediaID,eventID,eventStart,observationLevel,observationType,"
    "scientificName,individualID,individualPositionRadius,individualPositionAngle,individualSpeed\n"
)


def passages(path, *arguments):
    return [record for record in read_camtrap_dp(path, *arguments) if isinstance(record, Passage)]


@pytest.fixture
def package(tmp_path):
    def write(*observations, path="observations.csv"):
        resources = [
            {"name": "deployments", "path": "d.csv"},
            {"name": "observations", "path": path},
        ]
        (tmp_path / "datapackage.json").write_text(json.dumps({"resources": resources}))
        (tmp_path / "d.csv").write_text(
            "deploymentID,deploymentStart,deploymentEnd\nd,2024-01-01T00:00:00Z,2024-01-09T00:00:00Z\n"
        )
        (tmp_path / "observations.csv").write_text(HEADER + "\n".join(observations))
        return tmp_path

    return write


def survey():
    rng = np.random.default_rng(1)
    records = []
    for name in ("oak", "ash"):
        place = {"latitude_deg": 9.1, "longitude_deg": -79.8, "site": f"{name} wood"}
        covariates = {"habitat": "forest", "slope": 3.5, "note": "a|b:c"}
        records.append(
            Deployment(id=deployment_id(name), name=name, covariates=covariates, **place)
        )
        for start_s, end_s in ((0, 400_000), (500_000, 900_000)):
            period = {"clock": CLOCK, "start_s": start_s, "end_s": end_s}
            records.append(Effort(id=f"{name}{start_s}", deployment=name, **period))
        records += [tracked_passage(rng, name, number) for number in range(40)]
    records[3] = replace(records[3], exclusion=Exclusion.REACTION)
    records[4] = replace(records[4], exclusion=Exclusion.PERSON)
    records[5] = replace(records[5], exclusion=Exclusion.FALSE_TRIGGER)
    records[6] = replace(records[6], status="hidden")
    records[7] = replace(records[7], clock=replace(CLOCK, trusted=False))
    records[8] = replace(records[8], label=None)
    return records


def tracked_passage(rng, deployment, number):
    start_s = int(rng.uniform(0, 400_000))
    x_m, y_m = rng.normal(0, 0.8), 1 + rng.rayleigh(2)
    speed_m_s = round(rng.lognormal(-1, 0.6), 4)
    positions = [Position(t, 50, 60, 1, 1, file=t, box=(40, 40, 20, 20)) for t in (0, 1)]
    return Passage(
        id=f"{deployment}{number}-passage",
        deployment=deployment,
        clock=CLOCK,
        start_s=start_s,
        end_s=start_s + 1,
        status="ok",
        track=PixelTrack(
            size_px=(100, 80), positions=positions, files=[f"..{number}.JPG", "b.AVI"]
        ),
        calibration_id=deployment,
        measurement=Measurement(
            ground_m=[(x_m, y_m), (x_m + 1, y_m)],
            distance_m=speed_m_s,
            duration_s=1.0,
            speed_m_s=speed_m_s,
            speed_se_m_s=0.02,
            scale_relative_se=0.04,
            first_distance_m=round(float(np.hypot(x_m, y_m)), 3),
            first_angle_deg=round(float(np.degrees(np.arctan2(x_m, y_m))), 1),
        ),
        label=Label(species="Cuniculus paca", source="keywords"),
    )


def test_agoutis_speeds_are_the_sums_of_their_raw_steps(shared_data):
    left_out = Counter()
    read = passages(shared_data / "camtrap-dp" / "agouti-1.0", None, left_out)
    measured = [each.measurement for each in read if each.status == "ok"]
    assert len(measured) == 69
    for measurement in measured:
        steps = np.diff(measurement.path, axis=0)
        raw_m_s = np.hypot(steps[:, 1], steps[:, 2]).sum() / steps[:, 0].sum()
        assert raw_m_s == pytest.approx(measurement.speed_m_s, rel=0.01)
    event_rows = 10_798
    assert len(read) + left_out.total() == event_rows


def test_the_older_version_reads_zipped_and_its_path_lengths_are_no_radii(shared_data, tmp_path):
    zipped = shutil.make_archive(tmp_path / "a", "zip", shared_data / "camtrap-dp", "agouti-0.1.6")
    read = passages(tmp_path / zipped)
    assert Counter(each.status for each in read) == {"ok": 7, "not_measured": 11}
    assert {each.measurement.first_distance_m for each in read} == {None}
    assert max(each.measurement.first_angle_deg or 0 for each in read) == pytest.approx(
        31.03, abs=0.01
    )


def test_the_standards_example_counts_events_not_pictures(shared_data):
    read = passages(shared_data / "camtrap-dp" / "standard-example")
    assert sum(each.exclusion is None for each in read) == 29


def test_pictures_alone_become_encounters_and_their_positions_a_speed(package):
    folder = package(
        "1,d,m1,,2024-01-02T03:00:00Z,media,animal,Vulpes vulpes,a,5,-30,",
        "2,d,m2,,2024-01-02T03:00:10Z,media,animal,Vulpes vulpes,a,5,30,",
        "3,d,m3,,2024-01-02T09:00:00Z,media,animal,Vulpes vulpes,a,,,",
    )
    first, second = passages(folder)
    assert first.measurement.speed_m_s == pytest.approx(0.5, rel=0.01)
    assert (first.end_s - first.start_s, second.status) == (10, "not_measured")


def test_too_few_small_angles_are_a_question_not_a_guess(package):
    folder = package("1,d,,e,2024-01-02T03:00:00Z,event,animal,Vulpes vulpes,,5,0.5,1")
    with pytest.raises(TableError, match="--angle-unit"):
        passages(folder)
    assert passages(folder, "degrees")[0].measurement.first_angle_deg == 0.5
    assert passages(folder, "radians")[0].measurement.first_angle_deg == pytest.approx(
        28.648, abs=1e-3
    )


@pytest.mark.parametrize(
    "path", ["../observations.csv", "/observations.csv", "file:///a.csv", "gone.csv"]
)
def test_a_package_can_name_only_its_own_files(package, path):
    with pytest.raises(TableError, match=r"inside the package|lacks"):
        passages(package(path=path))


def test_impossible_and_repeated_rows_are_named(package):
    row = "seven,d,,e,2024-01-02T03:00:00Z,event,animal,Vulpes vulpes,,,,"
    with pytest.raises(TableError, match="'seven' has an impossible value"):
        passages(package(row + "-1"))
    with pytest.raises(TableError, match="'seven' twice"):
        passages(package(row, row))


def test_an_infinite_speed_costs_only_itself(package, caplog):
    row = "{0},d,,e{0},2024-01-02T03:00:00Z,event,animal,Vulpes vulpes,,,,{0}"
    read = passages(package(row.format("Inf"), row.format("0.5")))
    assert [each.measurement.speed_m_s for each in read] == [None, 0.5]
    assert "line 2: individualSpeed" in caplog.text


def test_a_zip_of_something_else_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    (tmp_path / "b.zip").write_text("cut short")
    for name, cause in (("a.zip", "0 files named"), ("b.zip", "cannot be unzipped")):
        with pytest.raises(TableError, match=cause):
            passages(tmp_path / name)


def test_an_export_is_valid_against_the_standards_schemas(shared_data, tmp_path):
    schemas = shared_data / "camtrap-dp" / "schemas"
    write_camtrap_dp(survey(), tmp_path / "out", Project("A survey", "A team"))
    descriptor = json.loads((tmp_path / "out" / "datapackage.json").read_text())

    # The profile's two references to schemas on the web are left to frictionless.
    profile = json.loads((schemas / "camtrap-dp-profile.json").read_text())
    del profile["allOf"][0], profile["allOf"][0]["properties"]["spatial"]["$ref"]
    jsonschema.validate(descriptor, profile)

    del descriptor["profile"]
    for resource in descriptor["resources"][:3]:
        resource["schema"] = json.loads(
            (schemas / f"{resource['name']}-table-schema.json").read_text()
        )
    report = frictionless.Package(descriptor, basepath=str(tmp_path / "out")).validate()
    assert report.flatten(["type", "note"]) == []
    assert [task.stats["rows"] for task in report.tasks] == [2, 80, 236, 4]


@pytest.mark.parametrize(("name", "unit"), [("out", "degrees"), ("out.zip", "radians")])
def test_an_export_gives_the_same_estimates(wildspeed, tmp_path, name, unit):
    RecordFolder.create(tmp_path / "replay").write("all", survey())
    wildspeed("export", tmp_path / "replay", "-o", tmp_path / name, "--angle-unit", unit)
    before, after = (
        pd.read_csv(io.StringIO(wildspeed("estimate", tmp_path / each, "--format", "csv").stdout))
        for each in ("replay", name)
    )
    assert before["density_km2"][0] > 0
    pd.testing.assert_frame_equal(after, before, rtol=1e-8)


def test_the_columns_of_a_table_of_taxa_can_be_named(wildspeed, tmp_path):
    records = survey()
    RecordFolder.create(tmp_path / "replay").write("all", records)
    (tmp_path / "taxa.csv").write_text(f"Name,Latin\n{records[3].species},Cuniculus paca\n")
    named = "--column", "species=Name", "--column", "scientific_name=Latin"
    wildspeed(
        "export",
        tmp_path / "replay",
        "-o",
        tmp_path / "out",
        "--taxa",
        tmp_path / "taxa.csv",
        *named,
    )
    assert "Cuniculus paca" in set(
        pd.read_csv(tmp_path / "out" / "observations.csv")["scientificName"]
    )


def test_an_export_keeps_places_covariates_and_ids(tmp_path):
    write_camtrap_dp(survey(), tmp_path / "out", Project("A survey", "A team"))
    read = {record.id: record for record in read_camtrap_dp(tmp_path / "out")}
    original = survey()
    assert read[original[0].id] == original[0]
    assert read[original[3].id].exclusion == Exclusion.REACTION
    assert read[original[3].id].measurement.speed_m_s == original[3].measurement.speed_m_s


def test_other_tools_get_the_true_period_and_each_passage_once(tmp_path):
    records = survey()
    records[9] = replace(records[9], clock=replace(CLOCK, zero_unix_s=946_684_800, trusted=False))
    at_home = {"start_s": -600_000, "end_s": -599_999, "exclusion": Exclusion.OUTSIDE_DEPLOYMENT}
    records[10] = replace(records[10], **at_home)
    records[11] = replace(records[11], exclusion=Exclusion.SUPERSEDED)
    write_camtrap_dp(records, tmp_path / "out", Project("A survey", "A team"))
    deployments = pd.read_csv(tmp_path / "out" / "deployments.csv")
    assert set(deployments["deploymentStart"]) == {"2023-11-14T17:13:20-05:00"}
    events = set(pd.read_csv(tmp_path / "out" / "observations.csv")["eventID"])
    assert [each.id in events for each in records[9:12]] == [True, True, False]


def test_an_export_invents_no_coordinates_and_overwrites_nothing(tmp_path):
    placeless = [record for record in survey() if not isinstance(record, Deployment)]
    with pytest.raises(RecordError, match="no coordinates"):
        write_camtrap_dp(placeless, tmp_path / "out", Project("A survey", "A team"))
    assert list(tmp_path.iterdir()) == []
    located = Project("A survey", "A team", latitude_deg=1, longitude_deg=2)
    write_camtrap_dp(placeless, tmp_path / "out", located)
    with pytest.raises(RecordError, match="already exists"):
        write_camtrap_dp(placeless, tmp_path / "out", located)


def exported(tmp_path, records, unit="degrees", **project):
    write_camtrap_dp(records, tmp_path / "out", Project("A survey", "A team", **project), unit)
    tables = ("deployments", "media", "observations")
    return [pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in tables]


def test_camtrapdensity_gets_what_it_joins_on(tmp_path):
    records = survey()
    for index in (9, 10):
        label = Label(species="paca", source="recognised", validation=(1, 38))
        records[index] = replace(records[index], individual="Ann", label=label)
    records[11] = replace(records[11], covariates={"sex": "female", "life_stage": "old"})
    deployments, _, rows = exported(
        tmp_path, records, "radians", scientific_names={"Paca": "Cuniculus paca"}
    )
    assert (rows["individualID"] == rows["eventID"]).all()
    assert set(rows["scientificName"].dropna()) == {"Cuniculus paca"}
    taxa = json.loads((tmp_path / "out" / "datapackage.json").read_text())["taxonomic"]
    assert taxa == [{"scientificName": "Cuniculus paca", "taxonID": "Cuniculus paca"}]
    assert deployments.set_index("deploymentID")["timestampIssues"].to_dict() == {
        "ash": False,
        "oak": True,
    }
    read = {each.id: each for each in passages(tmp_path / "out")}
    assert read[records[9].id].label == replace(label, scientific_name="Cuniculus paca")
    assert [read[each.id].individual for each in records[9:12]] == ["Ann", "Ann", None]
    assert read[records[11].id].covariates == records[11].covariates
    assert sum(not each.clock.trusted for each in read.values()) == 1


def test_other_tools_get_no_name_speed_or_position_that_we_would_not_use(tmp_path):
    records = survey()
    for index, word in ((9, "Human"), (10, "empty")):
        records[index] = replace(records[index], label=Label(species=word, source="review"))
    records[11] = replace(records[11], exclusion=Exclusion.OUTSIDE_DEPLOYMENT)
    rough = replace(records[12].measurement, calibration_grade="rough")
    records[12] = replace(records[12], measurement=rough)
    rows = exported(tmp_path, records)[2]
    events = rows[rows["observationLevel"] == "event"].set_index("eventID")
    chosen = events.loc[[each.id for each in records[9:13]]]
    assert chosen["observationType"].tolist() == ["human", "blank", "animal", "animal"]
    assert chosen["scientificName"].notna().tolist() == [False, False, False, True]
    theirs = rows[rows["eventID"].isin(chosen.index)]
    assert theirs[["individualSpeed", "individualPositionRadius"]].isna().all(axis=None)
    read = {each.id: each for each in passages(tmp_path / "out")}[records[12].id].measurement
    assert (read.speed_m_s, read.first_distance_m) == (rough.speed_m_s, rough.first_distance_m)


def test_no_picture_that_may_show_a_person_is_named(tmp_path):
    records = survey()
    records[9] = replace(records[9], may_show_person=True)
    records.append(
        replace(records[10], id="old", exclusion=Exclusion.SUPERSEDED, may_show_person=True)
    )
    media = exported(tmp_path, records)[1]
    named = set(media.loc[media["deploymentID"] == "oak", "fileName"])
    assert "..7.JPG" in named
    assert not named & {*records[4].track.files, *records[9].track.files}


def test_blurred_coordinates_are_nowhere_in_the_package(tmp_path):
    records = [each for each in survey() if getattr(each, "name", None) != "ash"]
    covariates = {"UTM_x": 627_411.0, "gpsLat": 9.15432, "latrine": "yes"}
    records[0] = replace(
        records[0], latitude_deg=9.15432, longitude_deg=-79.84567, covariates=covariates
    )
    place = {"latitude_deg": 9.15432, "longitude_deg": -79.84567}
    deployments = exported(tmp_path, records, blur_deg=0.1, **place)[0]
    assert deployments[["latitude", "longitude"]].to_numpy().tolist() == [[9.2, -79.8]] * 2
    assert deployments["coordinateUncertainty"][0] == pytest.approx(7872, abs=1)
    text = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert "latrine" in text
    assert not any(secret in text for secret in ("9.15432", "79.84567", "627411"))


def test_downtime_and_clocks_with_no_zone_survive_an_export(tmp_path):
    clock = replace(CLOCK, utc_offset_s=0)
    records = [replace(each, clock=clock) if hasattr(each, "clock") else each for each in survey()]
    records.append(
        Effort(id="down", deployment="oak", clock=clock, start_s=0, end_s=86_400, downtime=True)
    )
    exported(tmp_path, records)
    read = list(read_camtrap_dp(tmp_path / "out"))
    days = effort_days(each for each in read if isinstance(each, Effort))
    assert days["ash"] - days["oak"] == pytest.approx(1)
    assert not any(each.clock.has_zone for each in read if isinstance(each, Passage))


def test_pictures_alone_give_the_largest_group_in_one_of_them(package):
    rows = [
        f"{n},d,m{m},,2024-01-02T03:00:0{m}Z,media,animal,Sus scrofa,,,,"
        for n, m in enumerate("12223")
    ]
    assert [each.count for each in passages(package(*rows))] == [3]
