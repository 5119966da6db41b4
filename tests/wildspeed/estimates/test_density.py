import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from benchmarks import surveys
from wildspeed.errors import EstimateError
from wildspeed.estimates import (
    Estimate,
    detection_angle,
    detection_radius,
    estimate,
    read_survey,
    rem_density,
    trap_rate,
)

each_key = pytest.mark.parametrize("key", ["half-normal", "hazard-rate"])


def density_of(passages, deployments, **settings):
    return estimate(read_survey(passages, deployments=deployments), replicates=50, **settings)


@each_key
def test_the_radius_and_its_model_are_recovered(rng, key):
    distances_m, radius_m = surveys.first_distances(rng, 50_000, key)
    fit = detection_radius(distances_m)
    assert fit.model == key
    assert fit.value**2 / fit.kept_share == pytest.approx(radius_m**2, rel=0.02)


@each_key
def test_the_radius_error_is_its_spread_between_surveys(rng, key):
    fits = [detection_radius(surveys.first_distances(rng, 400, key)[0], key) for _ in range(80)]
    spread = np.std([fit.value for fit in fits])
    assert np.mean([fit.se for fit in fits]) == pytest.approx(spread, rel=0.25)


def test_the_angle_spans_both_sides_and_ignores_impossible_ones(rng):
    bell = detection_angle([*rng.normal(0, 12, 20_000), 181, np.nan])
    assert (bell.n, bell.value) == (20_000, pytest.approx(12 * np.sqrt(2 * np.pi), rel=0.02))
    assert detection_angle(rng.uniform(-20, 20, 20_000)).value == pytest.approx(40, rel=0.02)


def test_cutting_the_farthest_positions_does_not_change_density(rng):
    distances_m, radius_m = surveys.first_distances(rng, 100_000, "half-normal")
    one = Estimate.from_se(1, 0)
    cut, whole = (
        rem_density(one, one, radius, one).value
        for radius in (detection_radius(distances_m), Estimate.from_se(radius_m, 0))
    )
    assert cut == pytest.approx(whole, rel=0.01)


def test_the_model_counts_straight_walkers_crossing_a_sector(rng):
    radius_km, angle, day_range_km, per_km2, side_km = 0.1, 0.8, 0.3, 400_000, 1.0
    n = int(per_km2 * side_km**2)
    start = side_km * (rng.random(n) + 1j * rng.random(n) - 0.5 - 0.5j)
    step = day_range_km * np.exp(2j * np.pi * rng.random(n))
    near = abs((start / step).imag) * day_range_km < radius_km
    path = start[near, None] + step[near, None] * np.linspace(0, 1, 100)
    inside = (abs(path) < radius_km) & (abs(np.angle(path)) < angle / 2)
    entries = np.count_nonzero(inside[:, 1:] & ~inside[:, :-1])
    exact = [Estimate.from_se(value, 0) for value in (day_range_km, 100, np.degrees(angle))]
    assert rem_density(trap_rate([entries], [1]), *exact).value == pytest.approx(per_km2, rel=0.05)


@each_key
def test_a_large_simulated_survey_gives_its_density(rng, key):
    density = density_of(*surveys.camera_survey(rng, 4000, key))["fox"].density
    assert density.value == pytest.approx(surveys.DENSITY_KM2, rel=0.05)
    assert density.low * density.high == pytest.approx(density.value**2)


def test_trap_rate_counts_individuals_and_empty_sites_but_not_overlapping_effort(rng):
    passages, deployments = surveys.camera_survey(rng, 10)
    empty = deployments.assign(site=deployments["site"] + 100)
    effort = pd.concat([deployments, deployments, empty])
    rate = density_of(passages.assign(count=3), effort)["fox"].density.trap_rate_per_day
    assert rate.value == pytest.approx(3 * len(passages) / (20 * surveys.SURVEY_DAYS))


def test_baited_and_unwatched_sites_leave_both_the_count_and_the_effort(rng):
    passages, deployments = surveys.camera_survey(rng, 12)
    deployments["bait"] = np.where(deployments["site"] < 2, "sardines", "none")
    result = density_of(passages, deployments.iloc[:-1])
    expected = passages["site"].between(2, 10).sum() / (9 * surveys.SURVEY_DAYS)
    assert result["fox"].density.trap_rate_per_day.value == pytest.approx(expected)
    left_out = result.left_out.query("left_out_of == 'trap rate'")
    assert set(left_out["reason"]) == {"baited", "no effort recorded"}


def test_each_habitat_has_its_own_effort(rng):
    passages, deployments = surveys.camera_survey(rng, 20)
    deployments["habitat"] = ["Wood", "wood", *["wood"] * 6, *["heath"] * 12]
    wood = density_of(passages, deployments, by="Habitat")["fox", "wood"]
    expected = (passages["site"] < 8).sum() / (8 * surveys.SURVEY_DAYS)
    assert wood.density.trap_rate_per_day.value == pytest.approx(expected)


def test_no_density_from_a_few_positions():
    with pytest.raises(EstimateError, match="at least 20"):
        detection_radius([1, 2, 3, np.nan] * 6)


def test_no_density_where_encounters_have_lost_their_sites(rng):
    passages, deployments = surveys.camera_survey(rng, 12)
    fox = density_of(
        passages.assign(site=passages["site"].where(passages["site"] > 3)), deployments
    )["fox"]
    assert fox.density is None
    assert "have no site" in fox.warnings[-1]


def test_times_give_the_trap_rate_and_measured_passages_the_zone(rng):
    passages, deployments = surveys.camera_survey(rng, 12)
    times = passages[["species", "site", "time"]]
    density = estimate(read_survey(passages[::2], times=times, deployments=deployments))[
        "fox"
    ].density
    assert density.trap_rate_per_day.value == pytest.approx(len(times) / (12 * surveys.SURVEY_DAYS))
    assert density.angle_deg.n == len(passages[::2])


def walkers(rng, senses, n=40_000):
    """Straight lines within 8 m, placed where `senses` first holds, and the zone's mean width."""
    heading = np.exp(2j * np.pi * rng.random((n, 1)))
    # The real part is ahead of the camera, and the imaginary part to its right.
    places = (np.arange(-8, 8, 0.1) + 8j * rng.uniform(-1, 1, (n, 1))) * heading
    distances_m, angles_deg = abs(places), np.angle(places, deg=True)
    sensed = senses(distances_m, abs(angles_deg), rng.random((n, 1)), rng.random((n, 1)))
    first = np.flatnonzero(seen := sensed.any(axis=1)), sensed.argmax(axis=1)[seen]
    columns = {
        "first_distance_m": distances_m[first],
        "first_angle_deg": angles_deg[first],
        "heading_deg": np.angle(heading[seen, 0], deg=True),
    }
    return pd.DataFrame(columns), 16 * seen.mean()


def zone_of(rng, tracks, cameras=(), **settings):
    passages, deployments = surveys.camera_survey(rng, 10)
    passages = passages.sample(len(tracks), replace=True, ignore_index=True, random_state=0)
    passages["time"] += pd.to_timedelta(np.arange(len(tracks)) % 600, "s")
    survey = passages.assign(**tracks), deployments.assign(**dict(cameras))
    return density_of(*survey, **settings)["fox"].density


@pytest.mark.parametrize(
    "senses",
    [
        lambda r, angle, *_: (r > 1.2) & (r < 6) & (angle < 20),
        lambda r, angle, a, b: (r < 3.5 + 4 * a) & (angle < 10 + 20 * b),
        lambda r, angle, a, _: r < (5 + 3 * a) * np.cos(np.radians(np.minimum(3 * angle, 90))),
    ],
    ids=["a sector with its tip beneath the view", "a sector for each animal", "a lobe"],
)
def test_tracks_give_the_mean_width_of_a_zone_of_any_shape(rng, senses):
    tracks, width_m = walkers(rng, senses)
    zone = zone_of(rng, tracks.assign(heading_deg=tracks["heading_deg"][len(tracks) // 10 :]))
    found_m = zone.radius_m.value * (2 + np.radians(zone.angle_deg.value)) / np.pi
    assert (zone.radius_m.model, found_m) == ("entry", pytest.approx(width_m, rel=0.05))


def test_paths_at_each_site_widen_the_error_of_the_zone(rng):
    tracks, _ = walkers(rng, lambda r, angle, *_: (r < 6) & (angle < 20), 3000)
    mixed = zone_of(rng, tracks.assign(site=tracks.index % 10)).radius_m
    paths = tracks.assign(site=pd.qcut(tracks["first_distance_m"], 10, labels=False))
    apart = zone_of(rng, paths).radius_m
    assert apart.value == pytest.approx(mixed.value) and apart.se > 5 * mixed.se


def test_a_path_beside_the_axis_leaves_the_zone_to_the_first_positions(rng):
    tracks, _ = walkers(rng, lambda r, angle, *_: (r < 6) & (angle < 20), 3000)
    along = tracks.assign(heading_deg=tracks["heading_deg"].where(tracks.index % 5 == 0, 1))
    assert zone_of(rng, along).radius_m.model != "entry"


def test_compass_bearings_are_no_headings_in_the_view(rng):
    tracks, _ = walkers(rng, lambda r, angle, *_: (r < 6) & (angle < 20), 1000)
    bearings = tracks.assign(heading_deg=tracks["heading_deg"] % 360)
    assert zone_of(rng, bearings).radius_m.model != "entry"
    bare = tracks.drop(columns="heading_deg")
    assert zone_of(rng, bare, {"heading_deg": 90}).radius_m.model != "entry"
    assert zone_of(rng, bare, key="entry").radius_m.value == pytest.approx(6, rel=0.2)


@pytest.fixture
def partly_labelled(rng):
    """Foxes and hares, with the cards of three sites in ten not yet labelled."""
    passages, deployments = surveys.camera_survey(rng, 30)
    species = np.where(np.arange(len(passages)) % 3, "fox", "hare")
    whole = passages.assign(species=species)
    return whole, whole.assign(species=whole["species"].where(whole["site"] >= 9)), deployments


def test_many_unlabelled_encounters_stop_trap_rate_until_the_user_decides(partly_labelled):
    whole, part, deployments = partly_labelled
    fox = density_of(part, deployments, species="fox")["fox"]
    assert fox.speed and fox.trap_rate is None and fox.density is None
    assert f"{part['species'].isna().sum()} encounters" in fox.warnings[-1]

    def per_day(passages, **settings):
        return density_of(passages, deployments, species="fox", **settings)["fox"].trap_rate.value

    assert per_day(part, unlabelled="share") == pytest.approx(per_day(whole), rel=0.01)
    assert per_day(part, unlabelled="ignore") == per_day(part.dropna())
    assert per_day(part.fillna("unknown")) == per_day(part.dropna())


def test_unlabelled_encounters_that_count_for_nothing_stop_nothing(partly_labelled):
    _, part, deployments = partly_labelled
    assert density_of(part, deployments[8:])["fox"].density
    deployments["habitat"] = np.where(deployments["site"] < 12, "wood", "heath")
    result = density_of(part, deployments, by="habitat")
    assert result["fox", "heath"].trap_rate and not result["fox", "wood"].trap_rate


def test_a_result_is_freed_without_the_garbage_collector(rng):
    result = density_of(*surveys.camera_survey(rng, 10))
    gc.disable()
    try:
        survey = weakref.ref(result.survey)
        del result
        assert survey() is None
    finally:
        gc.enable()
