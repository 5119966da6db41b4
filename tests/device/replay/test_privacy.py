"""Pictures of people reach neither the report nor the records."""

import json
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.device.replay.running import replay, rows
from tests.device.unit.samples import passage
from wildspeed.records import (
    DETECTED,
    Burst,
    BurstFile,
    Clock,
    Label,
    Measurement,
    Status,
    Thumbnail,
)
from wildspeed.records.counting import may_show
from wildspeed.records.folder import RecordFolder
from wildspeed_device.replay.chunks.encounters import Encounter, one_per_trigger
from wildspeed_device.replay.chunks.privacy import without_people


def pictures(out):
    """How many are in the report, in thumbnails, and in bursts that an import may copy."""
    records = list(RecordFolder.open(out).records())
    return (
        (out / "report.html").read_text(encoding="utf-8").count("data:image/jpeg"),
        sum(isinstance(each, Thumbnail) for each in records),
        sum(isinstance(each, Burst) and not each.may_show_person for each in records),
    )


def labels(folder, *first_visit):
    rows = [f"IMG_{n:04d}.JPG,{name}" for n in range(1, 7) for name in first_visit]
    rows += [f"IMG_{n:04d}.JPG,fox" for n in range(7, 19)]
    (folder / "tags.csv").write_text("\n".join(["File,Species", *rows]))
    return "--labels", folder / "tags.csv"


def test_animals_are_shown(card, tmp_path):
    replay(card, tmp_path / "out", *labels(tmp_path, "dog"))
    assert pictures(tmp_path / "out") == (3, 3, 3)


@pytest.mark.parametrize("names", [["human"], ["human", "dog"], ["dog", "human"], ["setup"]])
@pytest.mark.parametrize("options", [[], ["--start", "2024-05-03T12:00"]])
def test_a_visit_labelled_with_a_person_is_not_shown(card, tmp_path, names, options):
    replay(card, tmp_path / "out", *labels(tmp_path, *names), *options)
    assert pictures(tmp_path / "out") == (2, 2, 2)


def test_an_animal_beside_a_boxed_person_is_counted_and_not_shown(card, tmp_path):
    person = {"category": "2", "conf": 0.9, "bbox": [0.0, 0.0, 0.1, 0.3]}
    images = [{"file": "IMG_0006.JPG", "detections": [person]}]
    (tmp_path / "md.json").write_text(json.dumps({"images": images}))
    out = tmp_path / "out"
    replay(card, out, *labels(tmp_path, "dog"), "--labels", tmp_path / "md.json")
    assert ("dog", "no_calibration") in [(row["species"], row["status"]) for row in rows(out)]
    assert pictures(out) == (2, 2, 2)


def test_a_person_who_is_only_in_the_stills_withholds_the_triggers_video():
    still, video = (SimpleNamespace(burst=1), SimpleNamespace(burst=1))
    doubted = replace(passage(1), label=None, suggestion=Label(species="person", source=DETECTED))
    measured = replace(passage(2), status=Status.OK, measurement=Measurement(speed_m_s=1))
    views = [[Encounter(replace(doubted, status=Status.HIDDEN), None, [still])]]
    [kept] = one_per_trigger([*views, [Encounter(measured, None, [video])]])
    assert kept.passage.id == measured.id and not may_show(kept.passage)


def test_a_person_outside_the_dates_stays_a_person(card, tmp_path):
    replay(card, tmp_path / "out", *labels(tmp_path, "human"), "--start", "2024-05-03T12:00")
    statuses = [row["status"] for row in rows(tmp_path / "out")]
    assert statuses == ["person", "outside_deployment", "outside_deployment"]


def test_a_visit_goes_on_from_the_end_of_a_video():
    def video(name, start_s, **marks):
        file = BurstFile(name=name, key=name, time_s=start_s, frame_interval_s=0.1, duration_s=50)
        place = {"deployment": "oak", "clock": Clock(source="video"), "size_px": (640, 360)}
        return Burst(id=name, files=[file], **place, **marks)

    bursts = [video("owner", 0, may_show_person=True), video("dog", 70), video("fox", 190)]
    assert [each.may_show_person for each in without_people(bursts)] == [True, True, False]
