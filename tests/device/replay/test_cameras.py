import shutil
from datetime import timedelta

import cv2
import pytest

from tests.device.cards import making
from tests.device.cards.making import NOON, SPEED_M_S, Tag, write_visits
from tests.device.replay.running import column, replay, speeds
from wildspeed_device.virtual.card import write_card
from wildspeed_device.virtual.renderer import Renderer
from wildspeed_device.virtual.scenery import Site
from wildspeed_device.virtual.source import Simulation

SOON, NEXT_WEEK = NOON + timedelta(minutes=3), NOON + timedelta(days=7)


@pytest.mark.parametrize(
    ("folder", "second"),
    [
        ("b", {"tags": {Tag.Make: "Browning"}}),
        ("b", {"scene": 2}),
        ("b", {"scene": 2, "start": NEXT_WEEK}),
        ("b", {"scene": 2, "start": NEXT_WEEK, "name": "IMG_5{:03d}.JPG"}),
        ("b", {"scene": 2, "dated": False}),
        ("a", {"scene": 2, "start": SOON, "name": "b_{:04d}.JPG"}),
        ("b", {"colour": False, "start": SOON}),
    ],
    ids=["makes", "at once", "in turn", "counting higher", "undated", "one folder", "by night"],
)
def test_one_calibration_does_not_measure_two_cameras(cal, tmp_path, folder, second):
    survey, out, make = tmp_path / "survey", tmp_path / "out", {"tags": {Tag.Make: "Reconyx"}}
    write_visits(survey / "a", 2, dated=second.get("dated", True), **make)
    write_visits(survey / folder, 2, seed=1, **(make | second))
    assert "more than one camera" in replay(survey, out, "--calibration", cal, status=2)


def test_two_real_cameras_of_one_model_are_told_apart(shared_data, cal, tmp_path):
    for path in shared_data.glob("london/*/card/*.JPG"):
        copy = tmp_path / "london" / path.parts[-3] / path.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes().replace(b"PC900", b"PC800"))
    refusal = replay(tmp_path / "london", tmp_path / "out", "--calibration", cal, status=2)
    assert "more than one camera" in refusal and "PC900" not in refusal


def test_one_real_lawn_in_two_folders_is_one_camera(shared_data, cal, tmp_path):
    for path in shared_data.glob("london/S03a/card/*.JPG"):
        folder = tmp_path / "lawn" / ("first" if path.stem < "IMG_7" else "second")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    assert "21 of 21" in replay(tmp_path / "lawn", tmp_path / "out", "--calibration", cal)


def test_two_sites_under_one_models_lamp_are_told_apart(cal, tmp_path):
    for seed in (40, 41):
        simulation = Simulation(Site(seed=seed, size_px=(640, 480)), passages=6, frame_rate_hz=2)
        at_night = next(each for each in simulation.encounters() if each.night)
        folder = tmp_path / "survey" / str(seed)
        write_card(folder, Renderer(simulation.site), [at_night], subseconds=False)
    refusal = replay(tmp_path / "survey", tmp_path / "out", "--calibration", cal, status=2)
    assert "more than one camera" in refusal


def test_two_cameras_give_encounters_without_a_calibration(tmp_path):
    for scene in (1, 2):
        write_visits(tmp_path / "survey" / f"site{scene}", 1, scene=scene)
    replay(tmp_path / "survey", tmp_path / "out")
    assert column(tmp_path / "out", "status") == ["no_calibration"] * 2


@pytest.mark.parametrize("start", [SOON, NEXT_WEEK], ids=["species", "cards"])
def test_one_view_in_two_folders_is_measured_though_its_names_repeat(cal, tmp_path, start):
    write_visits(tmp_path / "oak" / "a", 2, fractions=True)
    write_visits(tmp_path / "oak" / "b", 2, fractions=True, start=start, seed=1)
    replay(tmp_path / "oak", tmp_path / "out", "--calibration", cal)
    assert speeds(tmp_path / "out") == pytest.approx([SPEED_M_S] * 4, rel=0.1)


def test_a_folder_of_pictures_taken_while_setting_up_is_no_second_camera(cal, tmp_path):
    write_visits(tmp_path / "oak" / "setup", 1, scene=2)
    for path in write_visits(tmp_path / "oak" / "fox", fractions=True).glob("IMG_000[1-6].JPG"):
        path.unlink()
    replay(tmp_path / "oak", tmp_path / "out", "--calibration", cal)
    assert speeds(tmp_path / "out")[-1] == pytest.approx(SPEED_M_S, rel=0.1)


@pytest.mark.parametrize(("zoom", "has_speed"), [(1, True), (1.12, False)])
def test_a_video_that_is_cropped_from_the_stills_gives_no_speed(
    cal, tmp_path, monkeypatch, caplog, zoom, has_speed
):
    def cropped(*arguments, whole=making.picture):
        rgb = whole(*arguments)
        middle = rgb.shape[1] / 2, rgb.shape[0] / 2
        return cv2.warpAffine(rgb, cv2.getRotationMatrix2D(middle, 0, zoom), rgb.shape[1::-1])

    write_visits(tmp_path / "card", 1, fractions=True)
    monkeypatch.setattr(making, "picture", cropped)
    making.write_video(
        tmp_path / "card" / "MOV.mp4", [n / 10 for n in range(25)], created=NEXT_WEEK
    )
    replay(tmp_path / "card", tmp_path / "out", "--calibration", cal)
    assert speeds(tmp_path / "out") == pytest.approx([SPEED_M_S] * (1 + has_speed), rel=0.06)
    assert ("MOV.mp4 show the view at 112%" in caplog.text) != has_speed
