import json
import random
import re
import shutil
from datetime import timedelta

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import wildspeed_device.replay
from tests.device.cards.making import (
    NOON,
    SPEED_M_S,
    calibration,
    picture,
    write_still,
    write_video,
    write_visits,
    xmp,
)
from tests.device.replay.running import column, contents, replay, rows, speeds
from tests.services import serving
from wildspeed.records import Deployment, Passage
from wildspeed.records.folder import RecordFolder
from wildspeed_calibration.geometry.model import save_calibration
from wildspeed_device.tracking import Pipeline


def test_a_card_gives_speeds_and_its_four_outputs(card, cal, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in [card, *card.iterdir()]}
    replay(card, tmp_path, "--calibration", cal, "--timezone", "Europe/London")

    assert speeds(tmp_path) == pytest.approx([SPEED_M_S] * 3, rel=0.05)
    assert column(tmp_path, "start")[0] == "2024-05-01T12:00:00+01:00"
    assert column(tmp_path, "file", "positions") == column(tmp_path, "file", "media")
    assert column(tmp_path, "burst", "media") == [str(1 + n // 6) for n in range(18)]
    assert list(rows(tmp_path, "media")[0])[:5] == [
        "file",
        "time",
        "time_source",
        "burst",
        "status",
    ]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report.count("data:image/jpeg") == 3 and "http" not in re.sub(r'"data:[^"]*', "", report)
    kinds = [type(record).__name__ for record in RecordFolder.open(tmp_path).records()]
    assert sorted(kinds) == [
        *["Burst"] * 3,
        *["CalibrationRecord", "Deployment", "Effort"],
        *sorted(["Run", *["Passage", "Thumbnail"] * 3]),
    ]
    assert before == {path: path.stat().st_mtime_ns for path in [card, *card.iterdir()]}


def test_with_no_calibration_there_are_tracks_and_no_speeds(card, tmp_path):
    replay(card, tmp_path)
    assert column(tmp_path, "status") == ["no_calibration"] * 3
    assert all(row["u"] and not row["x_m"] for row in rows(tmp_path, "positions"))


def test_undated_stills_have_a_speed_only_at_a_stated_rate(cal, tmp_path):
    card = write_visits(tmp_path / "frames", 1, dated=False)
    replay(card, tmp_path / "out", "--calibration", cal)
    assert column(tmp_path / "out", "status") == ["no_timing"]
    replay(card, tmp_path / "out", "--calibration", cal, "--fps", 1 / 0.6)
    assert speeds(tmp_path / "out") == pytest.approx([SPEED_M_S], rel=0.05)
    assert column(tmp_path / "out", "start") == [""]


def test_a_corrupt_picture_is_named_and_the_rest_goes_on(card, cal, tmp_path, caplog):
    copy = shutil.copytree(card, tmp_path / "oak")
    (copy / "IMG_0003.JPG").write_bytes((card / "IMG_0003.JPG").read_bytes()[:5000])
    for _ in ("first", "resumed"):
        caplog.clear()
        replay(copy, tmp_path / "out", "--calibration", cal)
        assert "IMG_0003.JPG: truncated" in caplog.text
        assert (
            column(tmp_path / "out", "status", "media") == ["ok"] * 2 + ["truncated"] + ["ok"] * 15
        )
    assert speeds(tmp_path / "out") == pytest.approx([SPEED_M_S] * 3, rel=0.05)
    assert "IMG_0003.JPG" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_fault_in_the_tracker_costs_one_visit(card, cal, tmp_path, monkeypatch, caplog):
    push = Pipeline.push

    def faulty_push(pipeline, frame):
        return 1 / 0 if frame.file == "IMG_0009.JPG" else push(pipeline, frame)

    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "push", faulty_push)
        replay(card, tmp_path, "--calibration", cal, faults=True)
    assert column(tmp_path, "status", "media") == ["ok"] * 6 + ["tracker_fault"] * 6 + ["ok"] * 6
    assert speeds(tmp_path) == pytest.approx([SPEED_M_S] * 2, rel=0.05)
    assert "ZeroDivisionError" in caplog.text
    replay(card, tmp_path, "--calibration", cal)
    assert len(speeds(tmp_path)) == 3


def test_a_passing_fault_is_recorded_and_changes_no_row(card, cal, tmp_path, monkeypatch, caplog):
    replay(card, tmp_path / "clean", "--calibration", cal)
    push, faults = Pipeline.push, [MemoryError("once")]

    def faulty_push(pipeline, frame):
        if frame.file == "IMG_0009.JPG" and faults:
            raise faults.pop()
        return push(pipeline, frame)

    monkeypatch.setattr(Pipeline, "push", faulty_push)
    replay(card, tmp_path / "out", "--calibration", cal)
    assert rows(tmp_path / "out") == rows(tmp_path / "clean")
    assert "MemoryError" in caplog.text
    assert "MemoryError" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_bad_input_is_refused_before_anything_is_written(card, tmp_path):
    save_calibration(calibration((320, 180)), tmp_path / "wide.json")
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad.avi").write_bytes(b"junk")
    for path, options, cause in (
        (tmp_path / "absent", [], "absent does not exist"),
        (tmp_path / "empty", [], "no readable picture"),
        (tmp_path / "bad.avi", [], "corrupt"),
        (card, ["--calibration", tmp_path / "wide.json"], "wide.json does not fit IMG_0001.JPG"),
        (card, ["--timezone", "Mars"], "not a time zone"),
        (card, ["--fps", "nan"], "frames a second"),
        (card, ["--clock", "noon"], "write 'noon' as"),
        (card, ["--labels", tmp_path / "absent.csv"], "absent.csv"),
        (card, ["--start", "2024-06-01", "--end", "2024-04-01"], "before it starts"),
    ):
        assert cause in replay(path, tmp_path / "out", *options, status=2)
    assert not (tmp_path / "out").exists()
    assert "the card itself" in replay(card, card, status=2)


def test_cameras_with_one_folder_name_stay_apart(tmp_path):
    deployments = []
    for place, seed in (("a", 1), ("b", 2), ("copy of a", 1)):
        out = tmp_path / place / "out"
        replay(write_visits(tmp_path / place / "cam1", 1, seed=seed), out)
        deployments += [r for r in RecordFolder.open(out).records() if isinstance(r, Deployment)]
    first, other, copy = deployments
    assert first.name.startswith("cam1-20240501-") and first.site == "cam1"
    assert first.id == copy.id != other.id


@pytest.mark.parametrize("fractions", [False, True])
def test_random_names_give_the_right_speed_or_none(cal, tmp_path, fractions):
    card = write_visits(tmp_path / "export", fractions=fractions)
    for path, number in zip(
        sorted(card.iterdir()), random.Random(3).sample(range(99), 18), strict=True
    ):
        path.rename(card / f"{7919 * number}.jpg")
    replay(card, tmp_path / "out", "--calibration", cal)
    assert column(tmp_path / "out", "status") == ["ok" if fractions else "no_timing"] * 3
    assert speeds(tmp_path / "out") == pytest.approx([SPEED_M_S] * 3 * fractions, rel=0.05)


def test_undated_bursts_that_count_anew_are_not_joined(cal, tmp_path):
    card = write_visits(tmp_path / "frames", dated=False)
    for number, path in enumerate(sorted(card.iterdir())):
        path.rename(card / f"visit{number // 6}_{number % 6}.jpg")
    replay(card, tmp_path / "out", "--calibration", cal, "--fps", 1 / 0.6)
    assert speeds(tmp_path / "out") == pytest.approx([SPEED_M_S] * 3, rel=0.05)


def test_a_still_and_a_video_of_one_trigger_are_one_encounter(tmp_path, caplog):
    card, out, wide = tmp_path / "oak", tmp_path / "out", (320, 180)
    for trigger in range(3):
        taken = NOON + timedelta(minutes=10 * trigger)
        write_still(
            card / f"IMG_{2 * trigger}.JPG", taken, picture(0.5 * trigger - 0.6), xmp=xmp("fox")
        )
        write_video(
            card / f"IMG_{2 * trigger + 1}.MP4",
            np.arange(trigger, 30) / 10,
            size=wide,
            created=taken + timedelta(seconds=2),
        )
    save_calibration(calibration(wide), tmp_path / "cal.json")
    replay(card, out, "--calibration", tmp_path / "cal.json")
    assert speeds(out) == pytest.approx([SPEED_M_S] * 3, rel=0.05)
    assert column(out, "species") == ["fox"] * 3
    assert "does not fit IMG_0.JPG" in caplog.text
    passages = [each for each in RecordFolder.open(out).records() if isinstance(each, Passage)]
    assert [len(each.footage.keys) for each in passages] == [2] * 3


def test_labels_and_boxes_keep_people_and_empty_frames_out(card, cal, tmp_path):
    labels = [
        f"IMG_{n + 1:04d}.JPG,{name}" for n, name in enumerate(["<b>fox"] * 6 + ["empty"] * 6)
    ]
    (tmp_path / "tags.csv").write_text("\n".join(["File,Species", *labels]))
    images = []
    for place in range(6):
        u, v = calibration().project([0.3 * place - 0.8, 2.66])[0] / (320, 240)
        box = {"category": "2", "conf": 0.95, "bbox": [u - 0.08, v - 0.1, 0.16, 0.1]}
        images.append({"file": f"E:\\trip\\IMG_{13 + place:04d}.JPG", "detections": [box]})
    (tmp_path / "md.json").write_text(json.dumps({"images": images}))
    out = tmp_path / "out"
    replay(
        card,
        out,
        "--calibration",
        cal,
        "--labels",
        tmp_path / "md.json",
        "--labels",
        tmp_path / "tags.csv",
    )
    assert column(out, "status") == ["ok", "false_trigger", "person"]
    assert (rows(out)[0]["species"], rows(out)[0]["label_source"]) == ("<b>fox", "tags.csv")
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in report and report.count("data:image/jpeg") == 2


def test_placed_positions_use_the_same_path_code(card, cal, tmp_path, caplog):
    pixels = calibration().project([(0.48 * place - 1, 3.0) for place in range(4)])
    lines = [f"IMG_{n + 1:04d}.JPG,{u},{v},7,fox," for n, (u, v) in enumerate(pixels)]
    others = ["IMG_0009.JPG,10,10,1,,0.2", "IMG_0999.JPG,10,10,8,fox,"]
    table = tmp_path / "digidat.csv"
    table.write_text("\n".join(["image_name,x,y,Walk,name,height", *others, *lines]))
    options = card, tmp_path / "out", "--calibration", cal, "--tracks", table
    assert "--column sequence_id=HEADER" in replay(*options, status=2)
    replay(*options, "--column", "sequence_id=Walk")
    assert speeds(tmp_path / "out") == pytest.approx([0.8], rel=0.01)
    assert column(tmp_path / "out", "species") == ["fox"]
    assert "IMG_0999.JPG" in caplog.text


def test_a_units_card_keeps_its_ids_under_a_new_calibration(card, cal, tmp_path):
    replay(card, tmp_path / "first")
    passages = [
        r for r in RecordFolder.open(tmp_path / "first").records() if isinstance(r, Passage)
    ]
    state = shutil.copytree(card, tmp_path / "pi" / "var" / "lib" / "wildspeed")
    RecordFolder.create(state).write(
        "boot/1", [replace(p, id=f"saved-{n}") for n, p in enumerate(passages)]
    )
    out = tmp_path / "out"
    replay(tmp_path / "pi", out, "--calibration", cal)
    assert column(out, "passage_id") == ["saved-0", "saved-1", "saved-2"]
    assert speeds(out) == pytest.approx([SPEED_M_S] * 3, rel=0.05)
    assert (RecordFolder.open(out).media_root / column(out, "file", "positions")[0]).is_file()
    assert "no replay wrote" in replay(card, state, status=2)


def test_a_knock_is_remembered_in_later_chunks(cal, tmp_path):
    for number in range(300):
        visit, place = divmod(number, 6)
        rgb = picture(0.3 * place - 0.8, seed=number, y_m=2.4 + 0.13 * (visit % 5))
        lift_px = 10 if visit >= 5 else 0
        rgb = cv2.copyMakeBorder(rgb[lift_px:], 0, lift_px, 0, 0, cv2.BORDER_REFLECT)
        taken = NOON + timedelta(seconds=600 * visit + 0.6 * place)
        write_still(tmp_path / "oak" / f"{number}.jpg", taken, rgb, fractions=True)
    replay(tmp_path / "oak", tmp_path / "out", "--calibration", cal)
    found = speeds(tmp_path / "out")
    assert len(list((tmp_path / "out" / "records").iterdir())) > 2
    # Uncorrected, these would be 6% higher.
    assert np.mean(found[-5:]) == pytest.approx(np.mean(found[:5]), rel=0.025)


def test_the_london_hedgehog_gets_a_speed_and_a_picture(shared_data, tmp_path, wildspeed):
    site, cal = shared_data / "london" / "S03a", tmp_path / "cal.json"
    wildspeed(
        "calibrate", "poles", site / "digidat.csv", "--size", "2048x1536", "--hfov", 40, "-o", cal
    )
    replay(site / "card", tmp_path, "--calibration", cal, "--timezone", "Europe/London")
    [hedgehog] = [row for row in rows(tmp_path) if row["species"] == "hedgehog"]
    assert hedgehog["status"] == "ok" and 0.2 < float(hedgehog["speed_m_s"]) < 0.7
    assert hedgehog["start"].startswith("2017-10-17T20:50:01")
    assert f'<figure id="{hedgehog["passage_id"]}">' in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )


def test_a_server_drops_what_a_later_replay_of_the_same_files_does_not_find(card, tmp_path):
    copy = shutil.copytree(card, tmp_path / "oak")
    (tmp_path / "one.csv").write_text("image_name,x,y,sequence_id\nIMG_0001.JPG,90,120,1\n")
    with serving(tmp_path / "data") as server:
        unit = server.enrol("laptop")

        def counted(out, *options):
            replay(copy, tmp_path / out, "--unit", unit, *options)
            return sum(row["status"] != "superseded" for row in server.passages())

        assert counted("first") == 3
        assert counted("another", "--tracks", tmp_path / "one.csv") == 1
        assert counted("first") == 3
        # Files that are gone are outside the new run's scope.
        for path in sorted(copy.iterdir())[-6:]:
            path.unlink()
        assert counted("first") == 3


def test_walkers_reach_the_server_exactly_once(shared_data, tmp_path, wildspeed):
    pets, cal = shared_data / "pets", tmp_path / "cal.json"
    wildspeed("calibrate", "points", pets / "points.csv", "--size", "768x576", "-o", cal)
    # A label overrules the screen for people.
    (tags := tmp_path / "tags.csv").write_text("file,species\nwalkers.avi,walker\n")
    with serving(tmp_path / "data") as server:
        options = (
            "--calibration",
            cal,
            "--fps",
            7,
            "--labels",
            tags,
            "--unit",
            server.enrol("laptop"),
        )
        for out in (tmp_path / "first", tmp_path / "second"):
            replay(pets / "walkers.avi", out, *options)
            assert sorted(row["passage_id"] for row in server.passages()) == sorted(
                column(out, "passage_id")
            )
        [estimate] = server.table("/api/estimates.csv")
    assert 0.6 < float(estimate["speed_m_s"]) < 1.3
    assert f">{float(estimate['speed_m_s']):.2f} (" in (out / "report.html").read_text(
        encoding="utf-8"
    )
    assert set(column(out, "file", "positions")) == {"walkers.avi"}


@pytest.mark.parametrize(("stated", "expected"), [(6, ["6", "1", "1"]), (0, ["1", "1", "1"])])
def test_a_stated_group_size_reaches_its_passage(card, tmp_path, stated, expected):
    lines = [f"IMG_{n:04d}.JPG,boar,{stated - n % 2 if stated else ''}" for n in range(1, 7)]
    (tmp_path / "tags.csv").write_text("\n".join(["File,Tier,Count", *lines]))
    options = "--labels", tmp_path / "tags.csv", "--column", "species=Tier"
    replay(card, tmp_path / "out", *options)
    assert column(tmp_path / "out", "count") == expected
    assert column(tmp_path / "out", "species")[0] == "boar"


def test_python_gives_the_commands_results(card, cal, tmp_path):
    replay(card, tmp_path / "command", "--calibration", cal, "--timezone", "+01:00")
    result = wildspeed_device.replay.replay(
        str(card), tmp_path / "python", calibration=cal, timezone="+01:00"
    )
    assert contents(tmp_path / "python") == contents(tmp_path / "command")
    assert result.passages["speed_m_s"].tolist() == speeds(tmp_path / "command")
    assert (len(result.positions), len(result.media)) == (18, 18)
    assert result._repr_html_().count("data:image/jpeg") == 3
