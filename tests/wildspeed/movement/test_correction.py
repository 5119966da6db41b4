import numpy as np
import pandas as pd
import pytest

from tests.wildspeed.movement.fine_walk import fine_survey
from wildspeed.errors import EstimateError
from wildspeed.estimates import Estimate, estimate
from wildspeed.movement.correction import FineWalk, apparent_day_range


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
