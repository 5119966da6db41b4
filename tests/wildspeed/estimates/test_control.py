"""The choices behind a density, and what is said about doubtful data."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from benchmarks import surveys
from wildspeed.commands.estimate_options import settings_from
from wildspeed.errors import EstimateError, TableError
from wildspeed.estimates import (
    Report,
    Survey,
    effort_days,
    estimate,
    estimate_speed,
    read_survey,
    sensitivity,
)
from wildspeed.records import Clock, Effort, Exclusion, Label, Passage


@pytest.fixture(scope="module")
def tables():
    return surveys.camera_survey(np.random.default_rng(3), 20)


@pytest.fixture(scope="module")
def agouti(shared_data):
    return read_survey(shared_data / "camtrap-dp" / "agouti-1.0")


def run(passages, deployments, **settings):
    return estimate(read_survey(passages, deployments=deployments), replicates=20, **settings)


def test_the_preset_gives_camtrapdensitys_answers(agouti, shared_data):
    path = shared_data / "camtrap-dp" / "expected_camtrapdensity.csv"
    expected = pd.read_csv(path, index_col="species").drop(columns="package")
    result = estimate(agouti, preset="camtrapDensity", species=list(expected.index), replicates=20)
    ours = result.table.set_index("species").loc[expected.index, expected.columns]
    np.testing.assert_allclose(ours, expected, rtol=0.002)
    assert ours["harmonic_m_s"].tolist() == pytest.approx(
        [each.speed.value for each in result][::-1]
    )


def test_sensitivity_gives_the_density_of_each_other_choice(agouti):
    chosen = {"species": "Vulpes vulpes", "replicates": 20}
    changes = sensitivity(estimate(agouti, **chosen)).set_index("choice")["density_km2"]
    for choice, settings in {
        "Clock time": {"solar_time": False},
        "All of camtrapDensity's choices": {"preset": "camtrapDensity"},
    }.items():
        density = estimate(agouti, **chosen, **settings)["Vulpes vulpes"].density
        assert changes[choice] == pytest.approx(density.value)


def test_a_package_is_grouped_by_sex_and_described_by_site(agouti):
    deer = {"species": "Capreolus capreolus", "replicates": 20}
    by_sex = estimate(agouti, by="Sex", **deer)
    assert [each.group for each in by_sex] == ["female", "male"]
    assert by_sex.table["camera_days"].nunique() == 1
    sites = agouti.deployments["site"].unique()
    table = pd.DataFrame({"site": sites, "stratum": np.resize(["east", "west"], len(sites))})
    strata = estimate(
        read_survey(agouti, deployments=table), area_km2={"east": 1, "west": 3}, **deer
    )
    assert strata.strata()["sites"].tolist() == [4, 4]
    timed = estimate(read_survey(agouti, deployments=table.assign(effort_days=100)), **deer)
    assert timed.table["camera_days"].tolist() == [800]
    with pytest.raises(TableError, match="LEUVEN_"):
        read_survey(agouti, deployments=table.assign(site="elsewhere"))


def test_species_with_answers_lead_and_warnings_come_once(agouti):
    result = estimate(agouti, replicates=20)
    assert [row["Species"][:4] for row in result.summary_rows()[:3]] == ["Capr", "Vulp", "Sus "]
    assert result.table["trap_rate_per_day"].notna().all()
    assert len(result.all_warnings()) < 20
    assert sum("Too few usable speeds (0 to 2)" in line for line in result.all_warnings()) == 1


def test_steps_are_summed_only_where_a_package_states_no_speed(rng):
    fitted, summed = rng.lognormal(size=(2, 12))
    columns = {"species": "fox", "status": "ok", "speed_m_s": fitted, "summed_speed_m_s": summed}
    assert (
        estimate(Survey.from_columns(columns), preset="camtrapDensity")[
            "fox"
        ].speed.speeds_m_s.tolist()
        == summed.tolist()
    )
    columns["summed_speed_m_s"] = np.where(np.arange(12) < 7, np.nan, summed)
    assert (
        estimate(Survey.from_columns(columns), preset="camtrapDensity")[
            "fox"
        ].speed.speeds_m_s.tolist()
        == fitted[:7].tolist()
    )


@pytest.mark.parametrize("centre", [0, -0.074], ids=["on the median", "on the mean"])
@pytest.mark.parametrize("fastest", [False, True], ids=["any third", "the fastest third"])
def test_errors_of_40_percent_on_a_third_of_the_speeds_leave_the_mean(rng, centre, fastest):
    true_m_s = surveys.OBSERVED["lognormal"].rvs(150_000, random_state=rng)
    rank = true_m_s if fastest else rng.random(len(true_m_s))
    noisy = rank > np.quantile(rank, 2 / 3)
    speeds_m_s = true_m_s * np.exp(noisy * rng.normal(centre, 0.385, len(noisy)))
    truth = estimate_speed(true_m_s).value
    assert estimate_speed(speeds_m_s).value < 0.98 * truth
    allowed = estimate_speed(speeds_m_s, speed_se_m_s=0.4 * noisy * speeds_m_s)
    assert allowed.value == pytest.approx(truth, rel=0.02)


def test_a_wild_speed_with_a_wild_error_counts_for_little(foxes):
    plain = estimate(foxes)["fox"].speed
    assert repr(estimate(foxes.assign(speed_se_m_s=np.nan))["fox"].speed) == repr(plain)
    wild = pd.concat([foxes, foxes[:3].assign(speed_m_s=9.0, speed_se_m_s=40.0)])
    ignored = estimate(wild, speed_errors=False)["fox"].speed.value / plain.value - 1
    assert abs(estimate(wild)["fox"].speed.value / plain.value - 1) < abs(ignored) / 4


def test_a_bad_calibration_is_named_and_can_be_dropped(tables):
    passages, deployments = tables
    assert run(passages, deployments).suspect_deployments.empty
    site = passages["site"].mode()[0]
    scale = np.where(passages["site"] == site, 4, 1)
    wrong = passages.assign(first_distance_m=passages["first_distance_m"] * scale)
    result = run(wrong, deployments)
    assert result.suspect_deployments["deployment"].tolist() == [str(site)]
    blank = passages.mask((scale > 1)[:, None] & passages.columns.str.contains("speed|first"))
    expected = run(blank, deployments)["fox"]
    graded = wrong.assign(calibration_grade=np.where(scale > 1, "rough", "good"))
    for dropped in (run(wrong, deployments, drop_calibrations=str(site)), run(graded, deployments)):
        assert dropped["fox"].density.value == pytest.approx(expected.density.value)
        assert dropped["fox"].trap_rate.value == result["fox"].trap_rate.value
    kept = run(graded, deployments, keep_rough_calibrations=True)["fox"]
    assert kept.density.value == result["fox"].density.value
    assert "rough or poor" in " ".join(kept.warnings)


def test_hidden_animals_count_but_give_no_radius(tables):
    passages, deployments = tables
    hidden = passages.assign(status="hidden", first_distance_m=9.7)
    both = run(pd.concat([passages.assign(status="ok"), hidden]), deployments)["fox"]
    plain = run(passages, deployments)["fox"]
    assert both.density.radius_m.value == plain.density.radius_m.value
    assert both.trap_rate.value == pytest.approx(2 * plain.trap_rate.value)


def test_borrowed_parts_bring_their_errors(tables):
    passages, deployments = tables
    hares = passages[["site", "time"]].assign(species="hare")
    both = pd.concat([passages, hares, hares])
    fox = run(both, deployments)["fox"]
    result = run(
        both,
        deployments,
        species="hare",
        borrow={"Hare": {"speed": "fox", "zone": "fox", "activity": "fox"}},
    )
    assert [each.species for each in result] == ["hare"]
    assert result["hare"].density.value == pytest.approx(2 * fox.density.value)
    assert result.rows()[0]["speed_se_m_s"] == fox.speed.se
    cvs = [
        run(both, deployments, borrow={"fox": {"radius": (4, se)}})["fox"].density.cv
        for se in (0, 1)
    ]
    assert cvs[1] ** 2 - cvs[0] ** 2 == pytest.approx(0.25**2)
    assert "speed from fox" in Report(result).html()
    with pytest.raises(EstimateError, match="no species 'hair'"):
        run(both, deployments, borrow={"hair": {"speed": "fox"}})


def test_dates_cut_the_encounters_and_the_effort_alike(tables):
    passages, deployments = tables
    fox = run(passages, deployments, start="2024-03-11", end="2024-03-20")["fox"]
    within = passages["time"].between("2024-03-11", "2024-03-20 23:59:59").sum()
    assert (fox.n_activity, fox.trap_rate.value) == (within, pytest.approx(within / 200))


def test_pooled_taxa_and_several_inputs_equal_one_table(tables):
    passages, deployments = tables
    whole = run(passages, deployments)["fox"].density.value
    parts = [passages[:70].assign(species="Vulpes"), passages[70:].assign(species="red fox")]
    pooled = run(parts, deployments, pool={"fox": ["vulpes", "red fox"]})
    assert pooled["fox"].density.value == pytest.approx(whole)
    with pytest.raises(EstimateError, match="count twice"):
        read_survey([passages, passages[:9]])


def test_an_independence_interval_thins_activity_alone(tables):
    passages, deployments = tables
    again = pd.concat([passages, passages.assign(time=passages["time"] + pd.Timedelta("40s"))])
    once, twice = (run(each, deployments, independence_min=1)["fox"] for each in (passages, again))
    assert twice.n_activity == once.n_activity
    assert twice.trap_rate.value == pytest.approx(2 * once.trap_rate.value)


def test_strata_are_weighted_by_area_and_give_abundance(tables):
    passages, deployments = tables
    stratum = np.select(
        [deployments["site"] < 6, deployments["site"] < 18], ["wood", "heath"], "bog"
    )
    seen = passages[passages["site"] < 18]
    areas = {"wood": 30, "heath": 5, "bog": 15}
    result = run(seen, deployments.assign(stratum=stratum, area_km2=pd.Series(stratum).map(areas)))
    rates = (seen["site"] < 6).sum() / 180, (seen["site"] >= 6).sum() / 360
    assert result["fox"].trap_rate.value == pytest.approx((30 * rates[0] + 5 * rates[1]) / 50)
    strata = result.strata().set_index("stratum")
    assert strata["abundance"]["bog"] == 0
    assert strata["abundance"].sum() == pytest.approx(result["fox"].abundance.value)
    assert result["fox"].abundance.value == pytest.approx(50 * result["fox"].density.value)
    with pytest.raises(EstimateError, match="bog has no area"):
        run(seen, deployments.assign(stratum=stratum), area_km2={"wood": 30, "heath": 5})


def test_times_alone_give_activity_and_trap_rate(tables):
    passages, deployments = tables
    fox = run(passages[["species", "site", "time"]], deployments)["fox"]
    assert fox.activity.value == run(passages, deployments)["fox"].activity.value
    assert fox.trap_rate.n_encounters == len(passages)
    assert fox.warnings == ()


def test_recognised_labels_are_counted_with_their_error(foxes):
    source = np.where(foxes.index < 41, "recognised", "review")
    table = foxes.assign(label_source=source, recognition_wrong=1, recognition_checked=38)
    [note] = estimate(table).warnings
    assert all(part in note for part in ("41 of 60", "1 of 38", "2.6%", "12%"))


def test_effort_joins_overlaps_and_loses_downtime():
    def effort(first_day, last_day, trusted=True, **kind):
        clock = Clock(source="exif", zero_unix_s=1e9, trusted=trusted)
        return Effort(
            id="e",
            deployment="oak",
            clock=clock,
            start_s=first_day * 86_400,
            end_s=last_day * 86_400,
            **kind,
        )

    stated = [effort(0, 10), effort(5, 12), effort(1, 30, inferred=True)]
    assert effort_days(stated) == {"oak": 12}
    assert effort_days([*stated, effort(9, 20, downtime=True), effort(8, 10, downtime=True)]) == {
        "oak": 8
    }
    assert effort_days([effort(0, 10, False), effort(2, 5, False, downtime=True)]) == {"oak": 7}


def test_controls_are_read_as_the_command_reads_its_options():
    controls = {
        "borrow": ["roe deer:speed=0.3±0.04", "zone=red fox"],
        "area": ["wood=3", "heath=4.5"],
        "clock-time": ["on"],
        "ignore-speed-errors": ["on"],
        "key": [""],
    }
    assert settings_from(controls) == {
        "borrow": {"roe deer": {"speed": (0.3, 0.04)}, "*": {"zone": "red fox"}},
        "area_km2": {"wood": 3, "heath": 4.5},
        "solar_time": False,
        "speed_errors": False,
    }
    for wrong in ({"borrow": ["fox:speed=0.3"]}, {"deployments": ["sites.csv"]}, {"help": ["on"]}):
        with pytest.raises(EstimateError):
            settings_from(wrong)


def test_a_table_of_times_keeps_the_group_size_of_the_measured_passages(tables):
    passages, deployments = tables
    measured, times = passages[:40].assign(count=[1, 4] * 20), passages[["species", "site", "time"]]
    rates = [
        estimate(read_survey(measured, times=each, deployments=deployments), replicates=20)[
            "fox"
        ].trap_rate
        for each in (times, times.assign(count=2))
    ]
    assert [each.value * 600 / len(times) for each in rates] == pytest.approx([2.5, 2])


@pytest.mark.parametrize("dates", [{}, {"start": "2024-03-05"}])
def test_a_misdated_camera_loses_its_effort_with_its_encounters(tables, dates):
    passages, deployments = tables
    site = passages["site"].mode()[0]
    late = passages["time"].mask(
        passages["site"] == site, passages["time"] + pd.Timedelta(days=3650)
    )
    result = run(passages.assign(time=late), deployments, **dates)
    others = run(*(each[each["site"] != site] for each in tables), **dates)
    assert result["fox"].trap_rate.value == pytest.approx(others["fox"].trap_rate.value)
    assert f"of {site} lie outside" in result.warnings[0]
    first_week = run(passages, deployments.assign(end=pd.Timestamp("2024-03-08")))
    assert first_week["fox"].trap_rate.camera_days == 140


def test_swapped_clocks_wrong_units_and_missing_groups_are_named(tables):
    passages, deployments = tables
    site = passages["site"].mode()[0]
    swapped = passages["time"].mask(
        passages["site"] == site, passages["time"] + pd.Timedelta("12h")
    )
    assert run(passages, deployments).warnings == ()
    assert f"clock of {site}:" in run(passages.assign(time=swapped), deployments).warnings[0]
    in_cm = run(passages.assign(first_distance_m=100 * passages["first_distance_m"]), deployments)
    assert (in_cm.warnings, in_cm["fox"].density) == ((), None)
    assert "another unit" in in_cm["fox"].warnings[-1]
    part_named = passages[:100].assign(species=["fox", "fox", "fox", None] * 25)
    assert "(25%) have no species" in run(part_named, deployments, species="fox").warnings[0]
    sexed = passages[:100].assign(sex=["male", "female", None, None] * 25)
    assert "(50%) have no sex" in run(sexed, deployments, by="sex").warnings[0]


def oak(days, first_day=0, name="p", **fields):
    """One fox at noon on each of these days, and the effort from the first to the last."""
    own = {"deployment": "oak", "clock": Clock(source="exif", zero_unix_s=20_000 * 86_400)}
    yield Effort(
        id=f"e{first_day}", start_s=first_day * 86_400, end_s=(first_day + days) * 86_400, **own
    )
    for day in range(first_day, first_day + days):
        noon_s, label = (day + 0.5) * 86_400, Label(species="fox", source="table")
        yield Passage(
            id=f"{name}{day}",
            start_s=noon_s,
            end_s=noon_s,
            status="seen_once",
            label=label,
            **own,
            **fields,
        )


def per_day(*records):
    return estimate(read_survey([Survey.from_records(each) for each in records]))[
        "fox"
    ].trap_rate.value


def test_two_replays_of_one_card_are_refused_and_two_cards_are_not():
    assert per_day(oak(10), oak(10, 10)) == pytest.approx(1)
    for name in "pq":
        with pytest.raises(EstimateError, match="count twice"):
            per_day(oak(10), oak(10, name=name))


def test_encounters_in_downtime_or_between_deployments_do_not_count():
    effort, *passages = oak(20)
    down = replace(effort, id="down", start_s=4.5 * 86_400, end_s=9.5 * 86_400, downtime=True)
    assert per_day([effort, down, *passages]) == pytest.approx(16 / 15)
    halves = [next(oak(8, day)) for day in (0, 12)]
    assert per_day([*halves, *passages]) == pytest.approx(18 / 16)


def test_a_superseded_row_does_not_bait_its_site():
    _, *old = oak(3, name="q", exclusion=Exclusion.SUPERSEDED, covariates={"baited": 1.0})
    assert per_day([*oak(10), *old]) == pytest.approx(1)
