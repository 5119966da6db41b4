"""The published answers of Rowcliffe et al. (2016), and those of R's packages."""

import numpy as np
import pandas as pd
import pytest

from wildspeed.estimates import estimate, read_activity_levels, read_survey

TABLE_2 = {
    ("speed_m_s", "with interaction"): [
        (-1.981, 0.101),
        (0.246, 0.065),
        (-0.117, 0.110),
        (-0.158, 0.068),
    ],
    ("speed_m_s", "no interaction"): [(-1.785, 0.068), (0.102, 0.024), (-0.324, 0.080)],
    ("day_range_km", "with interaction"): [
        (1.593, 0.233),
        (0.229, 0.149),
        (-0.393, 0.254),
        (-0.064, 0.156),
    ],
    ("day_range_km", "no interaction"): [(1.673, 0.123), (0.171, 0.043), (-0.477, 0.143)],
}


@pytest.fixture(scope="module")
def panama(shared_data):
    return shared_data / "panama"


@pytest.fixture(scope="module")
def with_times(panama):
    return estimate(read_survey(panama / "speeds.csv", times=panama / "times.csv"))


@pytest.fixture(scope="module")
def with_levels(panama):
    printed = panama / "paper_table1.csv"
    survey = read_survey(panama / "speeds.csv", traits=printed)
    return estimate(survey, activity_levels=read_activity_levels(printed))


def beside(result, path):
    expected = pd.read_csv(path, index_col="species")
    assert len(expected) == 12
    return result.table.set_index("species").loc[expected.index], expected


def test_table_1_speeds_and_aic_match_the_printed_rounding(with_times, panama):
    ours, printed = beside(with_times, panama / "paper_table1.csv")
    decimals = {"n_speed": 0, "speed_m_s": 3, "speed_se_m_s": 3}
    decimals |= {f"delta_aic_{name}": 2 for name in ("gamma", "lognormal", "weibull")}
    for column, places in decimals.items():
        assert ours[column].round(places).tolist() == printed[column].tolist(), column


def test_every_fit_matches_sbd(with_times, panama):
    for species, row in pd.read_csv(panama / "expected_sbd.csv", index_col=0).iterrows():
        speed = with_times[species].speed
        ours = {"n": speed.n, "harmonic": speed.harmonic.value, "harmonic_se": speed.harmonic.se}
        for name, fit in speed.fits.items():
            ours |= {name: fit.mean_m_s, f"{name}_se": fit.se_m_s, f"{name}_aic": fit.aic}
        assert ours == pytest.approx(row.to_dict(), abs=5e-6)


def test_activity_matches_r(with_times, panama):
    ours, expected = beside(with_times, panama / "expected_activity.csv")
    assert ours["n_activity"].tolist() == expected["n"].tolist()
    np.testing.assert_allclose(ours["activity"], expected["activity"], atol=1e-4)
    np.testing.assert_allclose(ours["activity_se"], expected["activity_se"], rtol=0.15)


def test_table_1_day_ranges_follow_from_its_activity_levels(with_levels, panama):
    ours, printed = beside(with_levels, panama / "paper_table1.csv")
    for column in ("day_range_km", "day_range_se_km"):
        np.testing.assert_allclose(ours[column], printed[column], atol=0.02)


@pytest.mark.parametrize("model", TABLE_2)
def test_table_2(with_levels, model):
    ours = with_levels.scalings[model].coefficients[["estimate", "se"]]
    np.testing.assert_allclose(ours, TABLE_2[model], atol=0.002)


def test_the_field_sheet_gives_site_intervals_and_accounts_for_every_row(panama):
    result = estimate(panama / "field_sheet.csv")
    assert result.left_out.groupby("reason")["rows"].sum().to_dict() == {
        "negative duration": 1,
        "zero duration": 24,
        "zero speed": 36,
        "0.01 m/s or slower": 19,
    }
    assert result.table["n_speed"].sum() + result.left_out["rows"].sum() == 2289
    assert result.table["n_activity"].sum() == 2289
    assert set(result.table.query("n_speed >= 26")["interval"]) == {"sites"}
