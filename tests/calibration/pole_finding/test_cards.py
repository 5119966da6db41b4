import json
from dataclasses import replace
from pathlib import Path

import cv2
import pytest
from PIL import ExifTags, Image

from benchmarks.pole_finding import gap_to_clicks
from tests import documented
from tests.calibration.test_commands import run
from wildspeed.errors import CalibrationError
from wildspeed_calibration import calibrate_poles
from wildspeed_calibration.geometry.model import load_calibration
from wildspeed_calibration.pole_finding import STANDARD_POLE
from wildspeed_calibration.pole_finding.visits import CardFile, SetupHint, candidate_visits
from wildspeed_device.virtual.card import write_card
from wildspeed_device.virtual.pole_walk import PoleWalk
from wildspeed_device.virtual.renderer import Renderer
from wildspeed_device.virtual.scenery import Site
from wildspeed_device.virtual.survey import pole_visit

SITE = Site(hfov_deg=42, height_m=0.5, tilt_deg=4)


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*places):
        walks = (PoleWalk(places=count, farthest_m=6, rest_frames=2) for count in places)
        visits = [pole_visit(SITE, 1.7e9 + 86_400 * day, walk) for day, walk in enumerate(walks)]
        write_card(tmp_path / "card", Renderer(SITE), visits, subseconds=False)

    return write


def test_found_marks_give_the_same_calibration_as_a_table(card):
    card(3, 7)
    options = "--hfov", 42, "--format", "json", "-o"
    found = json.loads(run("calibrate", "poles", "card", *options, "cal.json").stdout)
    again = json.loads(run("calibrate", "poles", "cal.digidat.csv", *options, "2.json").stdout)
    assert found["marks"] == again["marks"]
    assert found["camera_height_m"] == pytest.approx(0.5, rel=0.02)
    calibration = load_calibration(Path("cal.json"))
    assert (calibration.grade, len(calibration.document.marks)) == (found["grade"], 14)
    assert Path("cal.poles.jpg").exists() and Path("cal.overlay.jpg").exists()


def test_too_few_poles_are_handed_over(card):
    card(3)
    output = run("calibrate", "poles", "card", "--hfov", 42, "-o", "cal.json", status=2).output
    assert "Too few poles" in output and "cal.digidat.csv" in output
    assert len(Path("cal.digidat.csv").read_text().splitlines()) == 1 + 6
    assert not Path("cal.json").exists()


def test_the_manuals_python(card):
    card(7)
    [code], names = documented.blocks("docs/calibration.md", "python"), {}
    exec(code, names)
    result = names["result"]
    assert load_calibration(Path("cal.json")).id == result.calibration.id
    assert result._repr_html_().count("<img") == 2
    [pixel_px] = SITE.calibration().project([0, 4])
    assert result.locate(pixel_px)["distance_m"][0] == pytest.approx(4, rel=0.02)


def test_a_large_card_is_probed_at_its_ends_where_labelled_and_where_it_moved(tmp_path):
    for seed in (1, 2):
        cv2.imwrite(str(tmp_path / f"{seed}.jpg"), Renderer(replace(SITE, seed=seed)).render(0))

    def file(number):
        path = tmp_path / ("1.jpg" if number // 40 < 333 else "2.jpg")
        label = SetupHint.SETUP if number // 40 == 200 else SetupHint.NONE
        return CardFile(path, str(number), 1e9 + number + 3600 * (number // 40), label=label)

    probed = set()

    def record(_probe, windows):
        probed.update(int(window.files[0].name) // 40 for window in windows)
        return [False] * len(windows)

    candidates = candidate_visits([[*map(file, range(20_000))]], STANDARD_POLE, record)
    assert probed >= {0, 1, 200, 333, 498, 499}
    assert len(probed) < 65
    assert candidates.unsearched == 500 - len(probed)


@pytest.mark.parametrize(("deployment", "limit"), [("S03a", 0.015), ("S01", 0.03)])
def test_real_poles_by_day_and_night_agree_with_the_clicks(shared_data, deployment, limit):
    assert gap_to_clicks(deployment) < limit


@pytest.mark.parametrize("name", ["footage/peru_a", "footage/reed_edge", "ranch"])
def test_real_cards_without_a_pole_give_no_calibration(shared_data, name):
    with pytest.raises(CalibrationError, match="No set-up visit"):
        calibrate_poles(shared_data / name, hfov_deg=40)


def test_large_turned_photos_are_marked_in_their_own_upright_pixels(card):
    card(6)
    small = calibrate_poles("card", hfov_deg=42).found
    for path in Path("card").iterdir():
        with Image.open(path) as image:
            exif, large = image.getexif(), image.resize((3200, 2400), Image.Resampling.BILINEAR)
        exif[ExifTags.Base.Orientation] = 6
        large.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    found = calibrate_poles("card", hfov_deg=42)
    assert found.calibration.size_px == (3200, 2400)
    assert found.found.poles.pixels_px[:, 0] / 5 == pytest.approx(
        small.poles.pixels_px[:, 0], abs=3
    )
    assert found.quality.camera_height_m == pytest.approx(0.5, rel=0.02)
