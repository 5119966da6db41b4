"""The quick part of `python -m benchmarks.accuracy`."""

import numpy as np

from benchmarks.accuracy import labelled_cards, real_footage
from benchmarks.accuracy.cases import CASES
from benchmarks.accuracy.scenes import random_site, trail_camera, wind_and_light
from benchmarks.accuracy.scoring import score
from wildspeed.records import Status
from wildspeed_calibration.geometry.model import load_calibration


def test_rendered_cards_with_whole_second_stamps(tmp_path):
    figures, _ = CASES["stamps"](range(200, 202), tmp_path)
    assert figures["median error"] <= 0.04
    assert figures["90th percentile error"] <= 0.15
    assert abs(figures["mean bias"]) <= 0.03
    assert figures["passages measured"] >= 0.9
    assert figures["frames tracked"] >= 0.9
    assert figures["intervals that cover"] >= 0.85
    assert figures["animals split"] <= 0.05


def test_pairs_from_the_second_renderer(tmp_path):
    figures, _ = CASES["pairs"](range(200, 202), tmp_path)
    assert figures["median error"] <= 0.04
    assert figures["passages measured"] >= 0.8


def test_wind_and_light_yield_no_encounter(tmp_path):
    scene = wind_and_light("wind", random_site(904, 640), trail_camera(1), 8)
    assert [outcome.passages for outcome in score(scene, tmp_path)] == [0] * 8


def test_pets_walkers_against_their_labels(shared_data):
    errors, covered = real_footage.pets_scores(shared_data)
    assert np.median(np.abs(errors)) <= 0.05
    assert covered >= 0.7


def test_london_positions_against_the_surveys_own(shared_data):
    gaps_px = real_footage.london_gaps_px(shared_data, "S03a")
    assert np.mean(gaps_px <= real_footage.NEAR_PX) >= 0.8


def test_foxes_in_thick_cover_count_but_get_no_speed(shared_data, tmp_path, wildspeed):
    site, calibration = shared_data / "london" / "S01", tmp_path / "cal.json"
    wildspeed(
        "calibrate",
        "poles",
        site / "digidat.csv",
        "--size",
        "2048x1536",
        "--hfov",
        40,
        "-o",
        calibration,
    )
    passages = real_footage.track(site / "card", load_calibration(calibration))
    assert [passage.status for passage in passages] == [Status.HIDDEN] * 3


def test_bursts_and_videos_of_many_makes(shared_data):
    clips = real_footage.passages_by_clip(shared_data)
    assert not any(found for name, found in clips.items() if "empty" in name)
    assert sum(not found for name, found in clips.items() if "empty" not in name) <= 2
    assert np.median(real_footage.toguard_gaps(shared_data, clips)) <= 0.25


def test_labelled_real_visits(shared_data):
    figures, _, _ = labelled_cards.score_cards(shared_data)
    assert figures["animals"] == 128
    assert figures["found"] >= 0.89
    assert figures["extra"] <= 0.06
    assert figures["measured"] >= 0.9
    assert figures["travel median"] <= 0.03
    assert figures["travel p90"] <= 0.14
