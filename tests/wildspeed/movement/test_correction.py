from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.wildspeed.movement.fine_walk import fine_survey
from wildspeed.errors import EstimateError
from wildspeed.estimates import Estimate, estimate
from wildspeed.movement.correction import (
    FineWalk,
    apparent_day_range,
    noise_share,
    track_against_cameras,
)


def cameras(turns, total_turn_deg):
    speeds_m_s = np.tile([0.19, 0.21], 50)
    columns = {"species": "fox", "speed_m_s": speeds_m_s, "distance_m": 2.0}
    table = pd.DataFrame(columns).assign(turns=turns, total_turn_deg=total_turn_deg)
    return estimate(table, activity_levels={"fox": Estimate.from_se(1, 0)})["fox"]


@pytest.mark.parametrize("interval_s", [300, 1800])
def test_the_corrected_day_range_is_within_10_percent_of_the_truth(interval_s):
    passages, track, true_km = fine_survey(100, interval_s)
    apparent_km = apparent_day_range(track)
    row = FineWalk.from_cameras(estimate(passages)["agouti"]).against_cameras(
        apparent_km, interval_s
    )
    assert apparent_km.value < 0.6 * true_km
    assert row["corrected_km"] == pytest.approx(true_km, rel=0.1)
    errors = row["corrected_se_km"] ** 2 + row["camera_se_km"] ** 2
    assert row["wald"] == pytest.approx((row["corrected_km"] - row["camera_km"]) ** 2 / errors)


def test_the_apparent_share_runs_from_one_to_the_diffusion_limit():
    walk = FineWalk.from_cameras(cameras(turns=1, total_turn_deg=90))
    assert walk.apparent_share(0.1).value == pytest.approx(1, abs=0.01)
    # Right-angle turns leave no correlation: n exponential legs of 2 m end √(πn/2) × 2 m away.
    legs = 3600 * 0.2 / 2
    assert walk.apparent_share(3600).value == pytest.approx(np.sqrt(np.pi / 2 / legs), rel=0.03)


def test_a_gentle_bend_is_one_turn_though_none_was_counted():
    walk = FineWalk.from_cameras(cameras(turns=np.tile([0, 0, 0, 2], 25), total_turn_deg=60))
    assert walk.leg_m == pytest.approx(8 / 5)
    assert np.degrees(walk.turns_rad.sum()) == pytest.approx(100 * 60)


def test_cameras_with_no_turns_are_told_what_is_needed():
    with pytest.raises(EstimateError, match="total_turn_deg"):
        FineWalk.from_cameras(cameras(turns=0, total_turn_deg=np.nan))


def test_panamas_agouti_needs_the_papers_factor_of_2_to_5(shared_data):
    walk = FineWalk.from_cameras(estimate(shared_data / "panama" / "field_sheet.csv")["agouti"])
    assert 1.9 < 1 / walk.apparent_share(300).value < 1 / walk.apparent_share(1800).value < 5


@pytest.fixture(scope="module")
def collared():
    passages, track, true_km = fine_survey(20, 300)
    return FineWalk.from_cameras(estimate(passages, replicates=20)["agouti"]), track, true_km


def with_error(track, sd_m):
    return replace(track, xy_m=np.random.default_rng(0).normal(track.xy_m, sd_m))


def test_gps_error_is_measured_and_a_track_that_it_dominates_is_refused(collared):
    walk, track, _ = collared
    noisy = with_error(track, 2)
    row = track_against_cameras(walk, noisy)
    assert row["noise_share"] == pytest.approx(1 - track.distance_m / noisy.distance_m, abs=0.04)
    assert "GPS error" in row["status"]
    with pytest.raises(EstimateError, match=r"noise dominates.*GPS error"):
        track_against_cameras(walk, with_error(track, 10))


def test_an_exact_track_that_rests_less_than_the_cameras_animals_has_no_error():
    lengths_m = np.r_[np.zeros(120), np.random.default_rng(0).lognormal(3.2, 0.6, 880)]
    assert noise_share(lengths_m, activity=0.3) == pytest.approx(0)


def test_a_ride_in_a_vehicle_is_not_walked(collared):
    walk, track, true_km = collared
    moved = track.xy_m + 80_000 * (np.arange(len(track)) > 100)[:, None]
    row = track_against_cameras(walk, replace(track, xy_m=moved))
    assert (row["implausible_steps"], row["status"]) == (1, "ok")
    assert row["corrected_km"] == pytest.approx(true_km, rel=0.15)


def test_a_correction_far_beyond_the_cameras_is_refused(collared):
    with pytest.raises(EstimateError, match=r"noise dominates.*5 times"):
        collared[0].against_cameras(Estimate.from_se(5, 0.5), 4 * 3600)


def test_a_camtrap_dp_packages_tracks_give_turns(shared_data):
    deer = "Capreolus capreolus"
    result = estimate(shared_data / "camtrap-dp" / "agouti-1.0", species=deer, replicates=20)
    walk = FineWalk.from_cameras(result[deer])
    assert len(walk.turns_rad) > 20 and 2 < walk.leg_m < 15
