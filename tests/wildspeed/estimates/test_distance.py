import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from scipy import integrate, optimize

from benchmarks.moving_animals import Trap, survey_records
from benchmarks.surveys import NOCTURNAL
from tests import documented
from wildspeed.cli import command
from wildspeed.errors import EstimateError, TableError
from wildspeed.estimates import Report, Survey, distance_sampling, estimate
from wildspeed.records import Measurement, Passage
from wildspeed.records.folder import RecordFolder

BINS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15)
TRUE_ACTIVITY = {"fox": {"activity": (NOCTURNAL.level, 0)}}


@pytest.fixture(scope="module")
def duikers(shared_data):
    return pd.read_csv(shared_data / "duikers" / "duikers.csv")


@pytest.fixture(scope="module")
def records():
    return list(survey_records(np.random.default_rng(2), 10, 0.3, sites=12))


def density(source, **settings):
    return distance_sampling(source, replicates=0, **settings).rows()[-1]["density_km2"]


@pytest.mark.parametrize(
    "model", ["half_normal", "hazard_rate", "uniform_cos1", "uniform_cos2", "half_normal_cos1"]
)
def test_the_duikers_match_r(duikers, shared_data, model):
    expected = pd.read_csv(
        shared_data / "duikers" / "expected_distance.csv", index_col="model"
    ).loc[model]
    key, _, cosines = model.replace("_", "-").partition("-cos")
    [row] = distance_sampling(
        duikers, bins=BINS, key=key, cosines=int(cosines or 0), replicates=0
    ).rows()
    assert (row["n"], row["log_likelihood"]) == (
        expected["n"],
        pytest.approx(expected["log_likelihood"], abs=0.01),
    )
    theirs = expected.drop(["n", "log_likelihood"])
    names = theirs.index.str.replace(r"(density_(se|low|high))", r"\1_km2", regex=True)
    np.testing.assert_allclose([row[name] for name in names], theirs, rtol=0.003)


def test_qaic_picks_the_hazard_rate_and_the_bootstrap_adds_activitys_error(duikers):
    [plain], [active] = (
        distance_sampling(duikers, bins=BINS, borrow=borrow).rows()
        for borrow in ({}, {"*": {"activity": (0.5, 0.15)}})
    )
    assert (plain["key"], plain["cosines"], plain["interval"]) == ("hazard-rate", 0, "bootstrap")
    assert active["density_km2"] == pytest.approx(2 * plain["density_km2"])
    cvs = [row["density_se_km2"] / row["density_km2"] for row in (plain, active)]
    assert 0.3 < cvs[0] < 0.45
    assert cvs[1] == pytest.approx(np.hypot(cvs[0], 0.3), rel=0.2)


def test_exact_distances_give_the_maximum_of_their_likelihood(rng):
    distances_m = rng.rayleigh(4, 3000)
    table = pd.DataFrame(
        {"Sample.Label": np.arange(3000) % 9, "Effort": 1e5, "distance": distances_m}
    )
    [row] = distance_sampling(
        table, angle_deg=40, key="half-normal", left=1, truncation=9, replicates=0
    ).rows()
    kept_m = distances_m[(distances_m >= 1) & (distances_m <= 9)]

    def area(sd):
        return integrate.quad(lambda r: r * np.exp(-(r**2) / 2 / sd**2), 1, 9)[0]

    def deviance(sd):
        return -np.sum(np.log(kept_m / area(sd)) - kept_m**2 / 2 / sd**2)

    best = optimize.minimize_scalar(deviance, bounds=(1, 20), method="bounded")
    assert row["log_likelihood"] == pytest.approx(-best.fun, abs=0.01)
    watched_km2 = 9e5 * np.radians(40) * area(best.x) / 1e6
    assert row["density_km2"] == pytest.approx(len(kept_m) / watched_km2, rel=1e-4)


def test_strata_sizes_and_recorded_bins(duikers):
    whole = density(duikers, bins=BINS, key="hazard-rate")
    other = duikers.assign(**{"Region.Label": "Edge", "Area": 3 * 40.37, "size": 2})
    bog = duikers[:1].assign(**{"Region.Label": "Bog", "distance": np.nan})
    table = distance_sampling(pd.concat([duikers, other, bog]), bins=BINS, key="hazard-rate").table
    assert table["stratum"].tolist() == ["Bog", "Edge", "Tai", "Total"]
    assert (table["density_km2"] / whole).tolist() == pytest.approx([0, 2, 1, 7 / 5])
    assert table["abundance"][:3].sum() == pytest.approx(table["abundance"][3])
    slips = {
        name: duikers[name].mask(duikers.index == 7, duikers[name].str.lower())
        for name in ("Region.Label", "Sample.Label")
    }
    assert density(duikers.assign(**slips), bins=BINS, key="hazard-rate") == whole
    bins = pd.cut(duikers["distance"], [1, *BINS, 21])
    ends = {
        name: bins.map(lambda each, side=side: getattr(each, side), na_action="ignore").astype(
            float
        )
        for name, side in (("distbegin", "left"), ("distend", "right"))
    }
    binned = duikers.drop(columns="distance").assign(**ends)
    assert density(binned, key="hazard-rate", left=2, truncation=15) == pytest.approx(whole)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="multiplier"), "--angle"),
        (lambda table: table.drop(columns="Effort"), "not a Distance flatfile"),
        (lambda table: table.assign(Effort=table.index + 1), "A1 differ in effort"),
        (lambda table: table.assign(distance=-table["distance"]), "row 1 has a distance"),
        (lambda table: table.assign(distance=table["distance"] / 1000), "in metres"),
    ],
)
def test_a_faulty_flatfile_is_refused_with_its_cause(duikers, change, cause):
    with pytest.raises(TableError, match=cause):
        density(change(duikers))


@pytest.mark.parametrize("speed_m_s", [0.15, 1.0])
def test_both_methods_find_the_density_of_moving_animals(speed_m_s):
    density_km2, rng = 3 / speed_m_s, np.random.default_rng(1)
    trap = Trap(burst_frames=4, recovery_s=3)
    records = list(survey_records(rng, density_km2, speed_m_s, sites=150, trap=trap, site_cv=0))
    assert density(records, borrow=TRUE_ACTIVITY) == pytest.approx(density_km2, rel=0.08)
    fox = estimate(Survey.from_records(records), borrow=TRUE_ACTIVITY, replicates=20)["fox"]
    assert fox.density.radius_m.model == "entry"
    assert fox.density.value == pytest.approx(density_km2, rel=0.08)


def changed(records, change):
    return [change(each) if isinstance(each, Passage) else each for each in records]


def test_unlabelled_tracks_are_refused_or_shared_out(records):
    part = changed(records, lambda each: replace(each, label=None) if each.id[-1] in "17" else each)
    assert "--unlabelled" in distance_sampling(part, replicates=0).failures["fox"]
    shared = distance_sampling(part, replicates=0, unlabelled="share", borrow=TRUE_ACTIVITY)
    assert shared["fox"].whole.value == pytest.approx(density(records, borrow=TRUE_ACTIVITY), 0.1)


def test_groups_and_untracked_encounters_count(records):
    plain = density(records, borrow=TRUE_ACTIVITY)
    assert density(
        changed(records, lambda each: replace(each, count=3)), borrow=TRUE_ACTIVITY
    ) == pytest.approx(3 * plain)
    blank = {"status": "no_calibration", "measurement": Measurement()}
    untracked = changed(records, lambda each: replace(each, id=f"{each.id}b", **blank))
    assert density(records + untracked, borrow=TRUE_ACTIVITY) == pytest.approx(2 * plain)


def test_control_points_own_axes_give_the_same_density(records):
    def moved(passage):
        # The camera stands at (100, 50), and faces along x.
        ground_m = [(100 + y_m, 50 - x_m) for x_m, y_m in passage.measurement.ground_m]
        return replace(
            passage,
            measurement=replace(passage.measurement, ground_m=ground_m, camera=(100, 50, 90)),
        )

    assert density(changed(records, moved)) == pytest.approx(density(records), rel=1e-3)


def test_a_long_delay_between_bursts_is_not_effort(records):
    moments = [
        distance_sampling(records, recovery_s=recovery_s, replicates=0)[
            "fox"
        ].transects.moments.sum()
        for recovery_s in (10, 610)
    ]
    passages = sum(isinstance(each, Passage) for each in records)
    assert moments == pytest.approx([12 * 30 * 43_200, 12 * 30 * 43_200 - 300 * passages])


def test_no_density_without_effort(records):
    with pytest.raises(EstimateError, match="No effort"):
        density([each for each in records if isinstance(each, Passage)])


def test_the_command_writes_a_flatfile_that_gives_the_same_density(wildspeed, records, tmp_path):
    RecordFolder.create(tmp_path / "replay").write("all", records)
    options = ("--bins", "2,3,4,5,6,7,9", "--key", "hazard-rate", "--format", "csv")
    output = wildspeed(
        "distance", tmp_path / "replay", *options, "--area", 10, "--flatfile", tmp_path / "f.csv"
    )
    [first] = pd.read_csv(io.StringIO(output.stdout)).to_dict("records")
    output = wildspeed("distance", tmp_path / "f.csv", *options, "--activity", first["activity"])
    [again] = pd.read_csv(io.StringIO(output.stdout)).to_dict("records")
    assert first["density_low_km2"] < 10 < first["density_high_km2"]
    assert again["abundance"] == pytest.approx(10 * first["density_km2"])


def test_the_report_has_both_densities_and_the_figures(records):
    result = distance_sampling(records, replicates=20)
    report = Report.of_distance(result)
    assert {"distances.svg", "detection.svg", "distance.csv", "sensitivity.csv"} <= set(
        report.files
    )
    assert all(
        text in report.html()
        for text in (
            "Random encounter model",
            "Howe EJ",
            result.summary_rows()[0]["Density per km²"],
        )
    )


def test_the_manual_works_as_written(records, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RecordFolder.create(tmp_path / "results").write("all", records)
    for arguments in documented.commands("docs/density.md"):
        result = CliRunner().invoke(command, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert ("recalc = FALSE" if arguments[0] == "export" else "fox") in result.stdout
    for block in documented.blocks("docs/density.md", "python"):
        exec(block, {})
    assert "Distance sampling" in (tmp_path / "density.html").read_text(encoding="utf-8")
