import numpy as np
import pytest
from scipy import stats

from tests.wildspeed.movement.plain_walk import plain_track
from wildspeed.errors import EstimateError
from wildspeed.movement import (
    AfterRest,
    Inactive,
    StepLaw,
    Walk,
    Weights,
    active_hours,
    by_hour,
    fit_walk,
    rank_models,
    simulate,
)

WEIGHTS = Weights(3.0, 1.5, 1.5)


@pytest.mark.parametrize(
    ("headings", "after_rest"), [("grid", "kept"), ("sectors", "lost"), ("sectors", "redrawn")]
)
def test_runs_behave_as_the_plain_loops_do(headings, after_rest):
    def traits(track):
        lengths_m, turns_rad = track.step_lengths_m, track.turns_rad()
        return [
            (lengths_m < 10).mean(),
            np.median(lengths_m),
            np.nanmean(np.cos(turns_rad)),
            np.abs(track.points).mean(),
        ]

    walk = Walk([WEIGHTS], on_grid=headings == "grid", after_rest=AfterRest(after_rest))
    ours = np.mean([traits(run) for run in simulate(walk, 20, steps=10_000)], axis=0)
    plain = plain_track([WEIGHTS], 100_000, headings=headings, after_rest=after_rest)
    assert ours == pytest.approx(traits(plain), rel=0.05)


def test_negative_weights_and_classes_are_simulated_as_given():
    weights = [Weights(-0.4, 1, -0.3), Weights(1, 2, 2)]
    (run,) = simulate(Walk(weights, [300], den_m=(900, -400)), steps=40_000)
    assert np.array(fit_walk(run, [300], den=(900, -400)).weights) == pytest.approx(
        np.array(weights), abs=0.15
    )


def test_diffusion_has_truncated_lognormal_steps_and_spreads_as_theory_says():
    runs = simulate(Walk(steps=StepLaw(2.5, 0.8)), 2_000, steps=50)
    lengths_m = np.concatenate([run.step_lengths_m for run in runs])
    law = stats.truncnorm((np.log(10) - 2.5) / 0.8, np.inf, 2.5, 0.8)
    assert stats.kstest(np.log(lengths_m), law.cdf).statistic < 0.006
    spread_m2 = np.mean([abs(run.points[-1]) ** 2 for run in runs])
    assert spread_m2 == pytest.approx(50 * np.mean(lengths_m**2), rel=0.07)


def test_runs_stop_at_the_first_step_past_the_distance_or_at_the_duration():
    for run in simulate(Walk([WEIGHTS]), 30, distance_km=20):
        assert run.distance_m - run.step_lengths_m[-1] < 20_000 <= run.distance_m
    (run,) = simulate(Walk(interval_s=1800), days=2)
    assert (len(run), np.ptp(run.time_s)) == (97, 2 * 86_400)


def test_a_seed_fixes_the_runs_and_they_differ_from_each_other():
    first, again, other = (simulate(Walk([WEIGHTS]), 2, steps=100, seed=seed) for seed in (1, 1, 2))
    assert (first[1].xy_m == again[1].xy_m).all()
    assert (first[0].xy_m[-1] != first[1].xy_m[-1]).all()
    assert (first[0].xy_m[-1] != other[0].xy_m[-1]).all()


def test_active_and_inactive_hours_are_found_and_simulated_again():
    quiet = Inactive(range(6, 18), [Weights(0.5, 8, 1)], StepLaw(2, 0.7))
    (real,) = simulate(Walk([WEIGHTS], inactive=quiet, utc_offset_s=-5 * 3600), steps=30_000)
    assert active_hours(real) == [*range(6), *range(18, 24)]
    fit = fit_walk(real)
    assert rank_models(fit).model[0] == "inhomogeneous, 1 class"
    walk = fit.walk("inhomogeneous")
    assert walk.weights[0] == pytest.approx(WEIGHTS, rel=0.15)
    assert walk.inactive.weights[0].immobility == pytest.approx(8, rel=0.1)
    (again,) = fit.simulate(1, "inhomogeneous", seed=1)
    assert again.distance_m == pytest.approx(real.distance_m, rel=0.002)
    assert by_hour(again).step_m.tolist() == pytest.approx(by_hour(real).step_m.tolist(), rel=0.2)


@pytest.mark.parametrize(
    "stop", [{}, {"steps": 5, "days": 1}, {"steps": 10**9}, {"distance_km": 1e12}, {"days": -1}]
)
def test_a_missing_or_endless_stop_is_refused(stop):
    with pytest.raises(EstimateError):
        simulate(Walk(), **stop)


def test_an_impossible_walk_is_refused():
    with pytest.raises(EstimateError, match="No walk"):
        Walk([Weights(-0.7, 0, -0.7)])
    with pytest.raises(EstimateError, match="each distance class"):
        Walk([WEIGHTS], radii_m=[100])
