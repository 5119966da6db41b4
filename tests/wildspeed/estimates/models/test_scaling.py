import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wildspeed.errors import EstimateError
from wildspeed.estimates import mass_scaling, precision_trend, randomisation_test, wald_test


def mammals(rng, n, exponent):
    mass_kg = rng.lognormal(1, 2, n)
    day_range_km = mass_kg**exponent * rng.lognormal(0, 0.2, n)
    return pd.DataFrame(
        {"mass_kg": mass_kg, "day_range_km": day_range_km, "diet": ["F", "H"] * (n // 2)}
    )


def test_the_exponent_is_the_slope_on_log_axes(rng):
    table = mammals(rng, 12, 0.3)
    line = stats.linregress(np.log(table["mass_kg"]), np.log(table["day_range_km"]))
    scaling = mass_scaling(table["mass_kg"], table["day_range_km"])
    assert scaling.exponent() == pytest.approx((line.slope, line.stderr))
    assert scaling.predict(mass=1)["value"][0] == pytest.approx(np.exp(line.intercept))


def test_a_wald_test_between_diets_exponents_is_the_interaction_test(rng):
    table = mammals(rng, 14, 0.3)
    scaling = mass_scaling(table["mass_kg"], table["day_range_km"], table["diet"])
    test = wald_test(scaling.exponent("F"), scaling.exponent("H"))
    assert test.statistic == pytest.approx(scaling.coefficients["t"].iloc[-1] ** 2)


def test_the_randomisation_test_tells_a_different_exponent_from_the_same(rng):
    reference = mammals(rng, 80, 0.35)
    assert randomisation_test(mammals(rng, 12, 0.05), reference).p_value < 0.01
    assert randomisation_test(reference[:12], reference).p_value > 0.05


def test_the_randomisation_test_samples_the_same_mix_of_diets(rng):
    reference = pd.concat(
        [mammals(rng, 40, 0.1).assign(diet="H"), mammals(rng, 40, 0.6).assign(diet="F")]
    )
    test = randomisation_test(mammals(rng, 10, 0.1).assign(diet="h"), reference)
    assert np.mean(test.null_exponents) == pytest.approx(0.1, abs=0.04)
    with pytest.raises(EstimateError, match="diet 'o'"):
        randomisation_test(mammals(rng, 10, 0.1).assign(diet="O"), reference)


def test_precision_follows_a_power_law():
    n = np.array([20, 50, 200, 900])
    assert precision_trend(n, 0.9 * n**-0.4).cv(100) == pytest.approx(0.9 * 100**-0.4)
    assert precision_trend([100], [0.1]).cv(400) == pytest.approx(0.05)
