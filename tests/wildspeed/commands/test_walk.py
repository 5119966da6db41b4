import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner

from tests import documented
from tests.wildspeed.movement.fine_walk import fine_survey
from tests.wildspeed.movement.plain_walk import plain_walk, write_tracks
from wildspeed import movement
from wildspeed.cli import command

TRUTH = {"doe": (3, 1.5, 2.5), "stag": (1.5, 4, 1.5)}
WEIGHTS = ("p_inertia", "p_immobility", "p_attraction")
PAGES = ("docs/telemetry.md", "docs/planning.md")


def run(*arguments, status=0):
    """In this process, which saves loading SciPy and pandas each time."""
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.fixture
def tracks(tmp_path):
    return write_tracks(tmp_path / "tracks.csv", {"doe": plain_walk([TRUTH["doe"]], 400)})


@pytest.mark.parametrize("job", ["walk range", "walk compare", "plan --density 5 --tracks"])
def test_the_tracks_are_not_overwritten(tracks, job):
    before = tracks.read_bytes()
    assert "would be overwritten" in run(*job.split(), tracks, "-o", tracks, status=2).output
    assert tracks.read_bytes() == before


def test_fit_gives_a_row_for_each_animal_and_a_short_track_stops_no_other(wildspeed, tmp_path):
    animals = {
        name: plain_walk([weights], 30_000, den=(4e5, 5e6), jitter_m=3)
        for name, weights in TRUTH.items()
    }
    path = write_tracks(tmp_path / "deer.csv", {**animals, "fawn": animals["doe"][:5]})
    result = wildspeed("walk", "fit", path, "--format", "csv")
    *fitted, fawn = rows(result)
    assert list(fawn)[:6] == ["id", "class", "n", *WEIGHTS]
    for row, (name, weights) in zip(fitted, TRUTH.items(), strict=True):
        assert (row["id"], row["class"], row["status"]) == (name, "1", "ok")
        assert [float(row[column]) for column in WEIGHTS] == pytest.approx(weights, rel=0.1)
        assert all(0 < float(row[f"{column}_se"]) < 0.2 for column in WEIGHTS)
    assert (fawn["p_inertia"], fawn["status"][:13]) == ("", "too few fixes")
    assert "fawn is left out" in result.stderr


def test_json_has_the_same_values_as_csv(tracks):
    as_json = json.loads(run("walk", "fit", tracks, "--classes", 4, "--format", "json").stdout)
    as_csv = rows(run("walk", "fit", tracks, "--classes", 4, "--format", "csv"))
    assert [row["class"] for row in as_json] == [1, 2, 3, 4]
    assert as_json[0]["p_inertia"] == pytest.approx(float(as_csv[0]["p_inertia"]))
    assert (as_json[3]["p_inertia"], as_csv[3]["p_inertia"]) == (None, "")


def test_simulated_tracks_read_back_in_the_degrees_they_came_in(tmp_path):
    degrees = np.divide(plain_walk([TRUTH["doe"]], 400), 111_000) + np.array([30, 1])
    path = write_tracks(tmp_path / "real.csv", {'"=a, b"': degrees}, "id,time,lon,lat", 8)
    (tmp_path / "runs.csv").write_text(run("walk", "simulate", path, "--runs", 2).stdout)
    (real,), runs = movement.read_tracks(path).values(), movement.read_tracks(tmp_path / "runs.csv")
    assert list(runs) == ["=a, b run 1", "=a, b run 2"]
    assert '\n"\'=a, b run 1",' in (tmp_path / "runs.csv").read_text()
    for track in runs.values():
        assert track.on_the_map(track.xy_m)[0] == pytest.approx((30, 1))
        assert track.distance_m == pytest.approx(real.distance_m, rel=0.05)


def test_a_name_stays_text_in_the_report_and_the_terminal(tmp_path):
    name = "<b>$x$[/red]"
    path = write_tracks(
        tmp_path / "t.csv", {name: plain_walk([TRUTH["doe"]], 200), "short": [(0, 0)]}
    )
    result = run("walk", "compare", path, "--runs", 2, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert name in result.stdout
    assert "<b>" not in page
    assert "<h2>&lt;b&gt;$x$[/red]</h2>" in page
    assert "short has no fit: too few fixes" in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("walk fit missing.csv", "does not exist"),
        ("walk fit tracks.csv --id stag", "no animal 'stag'"),
        ("walk fit tracks.csv --immobile-m 5000", "too few moves"),
        ("walk fit tracks.csv --interval-min 1", "try another interval"),
        ("walk fit tracks.csv --crs mars", "not a coordinate reference system"),
        ("walk fit tracks.csv --immobile-m nan", "not a number"),
        ("walk simulate", "--steps"),
        ("walk simulate tracks.csv --inertia 2", "no effect"),
        ("walk simulate --days 1e9", "limits"),
        ("walk simulate --steps 10 --interval-min 1e12", "range"),
        ("walk correct tracks.csv --day-range-km 2", "--interval-min"),
        ("walk correct tracks.csv --id doe", "no effect without --tracks"),
        ("plan --density 3", "--speed-m-s"),
    ],
)
def test_mistakes_exit_with_status_2_and_their_cause(tracks, monkeypatch, arguments, cause):
    monkeypatch.chdir(tracks.parent)
    assert cause in run(*arguments.split(), status=2).output


@pytest.mark.parametrize(
    "name", ["bear", "buffalo", "capreotf", "mouflon", "movebank_export_leroy", "wild_pigs"]
)
def test_every_real_file_gives_a_fit_or_a_reason(shared_data, name):
    path = shared_data / "gps" / f"{name}.csv"
    for row in rows(run("walk", "fit", path, "--format", "csv")):
        assert all(
            float(row[f"{w}_low"]) <= float(row[w]) <= float(row[f"{w}_high"]) for w in WEIGHTS
        )
        assert 1 < float(row["p_immobility"]) < 10
    for row in rows(run("walk", "fit", path, "--classes", 5, "--format", "csv")):
        assert bool(row["p_inertia"]) != row["status"].startswith("too few fixes")


@pytest.mark.parametrize("name", ["bear", "buffalo", "movebank_export_leroy", "wild_pigs"])
def test_no_real_collar_gets_a_collapsed_range(shared_data, name):
    path = shared_data / "gps" / f"{name}.csv"
    for row in rows(run("walk", "range", path, "--isopleth", 95, "--format", "csv")):
        assert row["bandwidth"] == "reference"
        assert float(row["area_km2"]) > 5 * float(row["diffusion_area_km2"])


def test_a_servers_folder_gives_the_correction_of_the_table_it_imported(tmp_path):
    table, data = tmp_path / "passages.csv", tmp_path / "data"
    fine_survey(10, 900)[0].to_csv(table, index=False)
    run("import", table, "--data", data)
    direct, stored = (
        rows(run("walk", "correct", each, "--interval-min", 15, "--format", "csv"))[0]
        for each in (table, data)
    )
    assert float(stored["apparent_share"]) == pytest.approx(
        float(direct["apparent_share"]), rel=0.02
    )


def test_the_manual_works_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    passages, collar, _ = fine_survey(10, 900)
    passages.to_csv("passages.csv", index=False)
    with (tmp_path / "collar.csv").open("w", encoding="utf-8") as stream:
        movement.write_tracks(stream, [collar])
    first, *others = (arguments for page in PAGES for arguments in documented.commands(page))
    (tmp_path / "tracks.csv").write_text(run(*first).stdout, encoding="utf-8")
    for arguments in others:
        assert run(*arguments).stdout.count("\n") >= 2
    for page in PAGES:
        for block in documented.blocks(page, "python"):
            exec(block, {})
    assert "Which model is closest" in (tmp_path / "walk.html").read_text(encoding="utf-8")
    assert "Effort needed" in (tmp_path / "plan.html").read_text(encoding="utf-8")
    features = json.loads((tmp_path / "range.geojson").read_text())["features"]
    assert [feature["properties"]["isopleth"] for feature in features] == [95, 50]
