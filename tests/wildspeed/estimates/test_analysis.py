import numpy as np
import pandas as pd
import pytest

from benchmarks import surveys
from wildspeed.errors import EstimateError
from wildspeed.estimates import Estimate, Survey, day_range, estimate, read_survey, wald_test
from wildspeed.records import Clock, Effort, Exclusion, Label, Measurement, Passage


def passage(number, *, trusted=True, speed_m_s=0.2, **fields):
    return Passage(
        id=f"p{number}",
        deployment="A",
        clock=Clock(source="exif", zero_unix_s=1.7e9, utc_offset_s=7200, trusted=trusted),
        start_s=30_000 * number,
        end_s=30_000 * number + 2,
        status="ok" if speed_m_s else "hidden",
        measurement=Measurement(speed_m_s=speed_m_s),
        **fields,
    )


def counts(result):
    return {(row.left_out_of, row.reason): row.rows for row in result.left_out.itertuples()}


def test_each_kind_of_record_counts_only_where_it_should():
    records = [
        *(passage(number, speed_m_s=0.1 * number) for number in range(1, 7)),
        passage(7, exclusion=Exclusion.REACTION),
        passage(8, speed_m_s=None),
        passage(9, trusted=False),
        passage(10, speed_m_s=0.01),
        passage(11, speed_m_s=10),
        passage(12, exclusion=Exclusion.SETUP),
        passage(13, exclusion=Exclusion.VEHICLE),
        passage(14, label=Label(species="Human", source="test")),
        passage(15, revision=1, exclusion=Exclusion.FALSE_TRIGGER),
        passage(15),
    ]
    result = estimate(Survey.from_records(records))
    assert [(each.species, each.n_speed, each.n_activity) for each in result] == [
        ("unlabelled", 7, 10)
    ]
    assert counts(result) == {
        **{("everything", why): 1 for why in ("setup", "vehicle", "person", "false trigger")},
        **{("speed", why): 1 for why in ("reaction", "hidden")},
        **{("speed", why): 1 for why in ("0.01 m/s or slower", "10 m/s or faster")},
        ("activity", "untrusted time"): 1,
    }


def test_effort_inferred_from_pictures_is_not_effort():
    effort = Effort(
        id="e", deployment="A", clock=passage(1).clock, start_s=0, end_s=1e6, inferred=True
    )
    assert Survey.from_records([passage(1), effort]).effort.empty


def test_an_empty_survey_has_no_rows_and_says_so():
    result = estimate(Survey.from_records([]))
    assert result.rows() == []
    assert "no passages" in repr(result)


def test_too_few_speeds_leave_blanks_without_stopping_other_species(foxes):
    foxes.loc[:3, "species"], foxes.loc[4:8, "species"] = "stoat", "hare"
    rows = {row["species"]: row for row in estimate(foxes).rows()}
    assert (rows["stoat"]["n_speed"], rows["stoat"]["speed_m_s"]) == (4, None)
    assert "Too few usable speeds (4)" in rows["stoat"]["warnings"]
    assert rows["hare"]["speed_m_s"] > 0
    assert "Only 5 speeds" in rows["hare"]["warnings"]


def test_results_depend_on_neither_row_order_nor_other_species(foxes):
    alone = estimate(foxes)["fox"].row()
    mixed = pd.concat(
        [foxes.assign(species="badger", site="Z"), foxes.sample(frac=1, random_state=1)]
    )
    assert estimate(mixed)["fox"].row() == pytest.approx(alone)
    assert estimate(foxes, seed=2)["fox"].row()["activity_se"] != alone["activity_se"]


def test_a_table_of_times_replaces_only_its_own_species_times(foxes):
    both = pd.concat([foxes, foxes.assign(species="hare")])
    result = estimate(
        read_survey(both, times=foxes[["species", "time"]][:20].assign(species="FOX"))
    )
    assert [(each.n_speed, each.n_activity) for each in result] == [(60, 20), (60, 60)]
    assert result.left_out.empty


def test_bait_is_left_out_by_default_and_trails_on_request(foxes):
    foxes["placement"] = ["Baited station"] * 10 + ["game trail"] * 20 + ["off-trail, no bait"] * 30
    default = estimate(foxes)["fox"]
    assert (default.n_speed, default.n_activity) == (50, 60)
    assert any("from trails" in warning for warning in default.warnings)
    assert estimate(foxes, exclude_trails=True)["fox"].n_speed == 30
    assert estimate(foxes, keep_baited=True)["fox"].n_speed == 60


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"site": "A"}, "Few sites (1)"),
        ({"fps": 0.5}, "under 1 frame a second"),
        ({"scale_relative_se": 0.3}, "Calibration error alone is 12%"),
        ({"speed_m_s": [0.011] + [0.8, 1.0, 1.2] * 19 + [1, 1]}, "at 0.011 m/s, dominates"),
        ({"speed_m_s": np.geomspace(3, 60, 60)}, "may be in another unit"),
        ({"time": pd.date_range("2024-01-01", periods=60, freq="D")}, "one time of day"),
        ({"time": pd.date_range("2024-01-01 12:00", periods=60, freq="min")}, "under 2 hours"),
        (
            {"time": [f"2024-01-0{1 + i // 10} 0{i // 10}:00:0{i % 10}" for i in range(60)]},
            "frames",
        ),
    ],
)
def test_warns(foxes, change, warning):
    assert warning not in " ".join(estimate(foxes, replicates=50).all_warnings())
    assert warning in " ".join(estimate(foxes.assign(**change), replicates=50).all_warnings())


def test_warns_where_another_distribution_fits_much_better(rng):
    speeds = surveys.observed_speeds(rng, np.zeros(2000, int), "weibull")
    (warning,) = estimate(pd.DataFrame({"species": "fox", "speed": speeds}))["fox"].warnings
    assert "lognormal fits much worse than the" in warning


def test_groups_are_estimated_and_compared(foxes):
    foxes["habitat"] = ["wood", "heath"] * 29 + ["", None]
    foxes.loc[foxes["habitat"] == "heath", "speed_m_s"] *= 4
    result = estimate(foxes, by="habitat")
    assert [(each.name, each.n_speed) for each in result] == [
        ("fox (heath)", 29),
        ("fox (wood)", 29),
    ]
    assert counts(result) == {("everything", "no habitat"): 2}
    (comparison,) = result.comparisons().itertuples()
    assert comparison.speed_p < 0.01 < comparison.same_pattern_p


def test_day_range_error_includes_the_covariance_across_sites(rng):
    site = np.repeat(np.arange(40), 30)
    is_busy = site % 2 == 0
    hours = np.where(is_busy, rng.uniform(0, 24, 1200), rng.normal(12, 1, 1200))
    speeds = surveys.observed_speeds(rng, site) * np.where(is_busy, 3, 1)
    fox = estimate(pd.DataFrame({"site": site, "time_h": hours, "speed": speeds}))["unlabelled"]
    assert fox.day_range.se > 1.2 * day_range(fox.speed, fox.activity).se


def test_goodman_and_wald_on_round_numbers():
    distance = day_range(Estimate.from_se(0.5, 0.1), Estimate.from_se(0.25, 0.025))
    assert distance.value == pytest.approx(10.8)
    assert distance.cv**2 == pytest.approx(0.04 + 0.01 + 0.0004)
    test = wald_test((20, 3), Estimate.from_se(10.2, 4))
    assert (test.statistic, test.p_value) == pytest.approx((1.96**2, 0.05), rel=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        *({"by": "colour"}, {"species": "yeti"}, {"distribution": "normal"}, {"seed": -1}),
        *({"replicates": 1}, {"target_cv": 10}, {"min_speed_m_s": 20}, {"adjustment": np.nan}),
    ],
)
def test_refuses_impossible_settings(foxes, settings):
    with pytest.raises(EstimateError):
        estimate(foxes, **settings)


def test_a_cut_off_that_takes_many_speeds_is_warned_of(foxes):
    tortoises = foxes.assign(speed_m_s=[0.005, 0.02, 0.03] * 20)
    assert "20 speeds are 0.01 m/s or slower" in estimate(tortoises)["fox"].row()["warnings"]
    assert "slower" not in estimate(tortoises, min_speed_m_s=0)["fox"].row()["warnings"]
