"""`capture --source`, with no server."""

import shutil
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest

from tests.device.cards.making import (
    NOON,
    SPEED_M_S,
    calibration,
    picture,
    write_still,
    write_video,
    xmp,
)
from tests.device.unit.samples import passage, saved, unit_file
from wildspeed.errors import WildspeedError
from wildspeed.records import Effort, Passage, Run, Thumbnail
from wildspeed.records.folder import RecordFolder
from wildspeed_calibration.fitting.pose import from_pose
from wildspeed_calibration.geometry.model import save_calibration
from wildspeed_device.playback import Playback
from wildspeed_device.unit.settings import UnitSettings
from wildspeed_device.unit.storage.outbox import Outbox

SIMULATION = '{"site": {"size_px": [320, 240]}, "passages": 2, "frame_rate_hz": 3}'


def play(source, outbox, calibration_file=None):
    return Playback(UnitSettings(name="ridge"), calibration_file, outbox).play(source, None)


def test_capture_and_replay_agree_and_the_unit_file_sets_the_zone(card, tmp_path, wildspeed):
    unit = unit_file(tmp_path, timezone="America/Panama")
    result = wildspeed("capture", "--unit", unit, "--source", card)
    wildspeed(
        "replay", card, "--out", tmp_path / "out", "--timezone", "America/Panama", "--jobs", 1
    )
    captured, replayed = (
        {p.id: (p.start.isoformat(), p.track) for p in saved(tmp_path / folder, Passage)}
        for folder in ("ridge-state", "out")
    )
    assert len(captured) >= 3 and captured == replayed
    assert "wildspeed import" in result.stdout


def test_a_still_and_a_video_of_one_trigger_are_one_passage(outbox, tmp_path):
    card, wide = tmp_path / "oak", (320, 180)
    write_still(card / "IMG_1.JPG", NOON, picture(-0.6), xmp=xmp("fox"))
    created = NOON + timedelta(seconds=2)
    write_video(card / "IMG_2.MP4", np.arange(30) / 10, size=wide, created=created)
    save_calibration(calibration(wide), tmp_path / "cal.json")
    assert play(card, outbox, tmp_path / "cal.json") == 1
    [fox] = saved(outbox.path.parent, Passage)
    assert (fox.species, fox.deployment) == ("fox", "ridge")
    assert fox.measurement.speed_m_s == pytest.approx(SPEED_M_S, rel=0.05)


def test_a_video_counts_once_under_another_name_and_rate(outbox, tmp_path):
    write_video(tmp_path / "a.avi", np.arange(30) / 10)
    found = []
    for source, fps in (tmp_path / "a.avi", 10), (tmp_path / "b.avi", 8):
        source.write_bytes((tmp_path / "a.avi").read_bytes())
        Playback(UnitSettings(name="ridge"), None, outbox).play(source, fps)
        [only], [run] = (saved(outbox.path.parent, kind) for kind in (Passage, Run))
        assert only.id in run.records and run.keys == only.footage.keys
        found.append(only.track.files)
    assert found == [["a.avi"], ["b.avi"]]


@pytest.mark.parametrize(("deleted", "is_kept"), [(1, False), (None, True)])
def test_a_passage_counts_once_if_it_is_found_under_a_new_id_or_its_pictures_are_gone(
    card, outbox, tmp_path, deleted, is_kept
):
    copy, state = shutil.copytree(card, tmp_path / "copy"), outbox.path.parent
    count = play(copy, outbox)
    last = max(saved(state, Passage), key=lambda passage: passage.start_s)
    for file in last.track.files[:deleted]:
        (copy / file).unlink()
    play(copy, outbox)
    ids = [passage.id for passage in saved(state, Passage)]
    assert (last.id in ids, len(ids)) == (is_kept, count)


def test_an_animal_that_a_run_over_part_of_its_pictures_misses_is_kept(card, outbox, tmp_path):
    state, part = outbox.path.parent, tmp_path / "part"
    play(card, outbox)
    before = saved(state, Passage)
    part.mkdir()
    shutil.copy2(card / before[0].track.files[0], part)
    assert play(part, outbox) == 0
    assert saved(state, Passage) == before


def test_a_second_run_changes_nothing_and_a_corrupt_file_is_named(card, outbox, tmp_path, caplog):
    copy = shutil.copytree(card, tmp_path / "copy")
    (copy / "IMG_9999.JPG").write_bytes(b"\xff\xd8\xff not a picture")
    state = outbox.path.parent
    count = play(copy, outbox)
    before = list(RecordFolder.open(state).records()), outbox.backlog()
    assert play(copy, outbox) == count == len(saved(state, Thumbnail))
    assert (list(RecordFolder.open(state).records()), outbox.backlog()) == before
    assert "IMG_9999.JPG" in caplog.text and len(saved(state, Effort)) == 1
    # Pictures of the same name on another card must not pass for this one's.
    assert RecordFolder.open(state).media_root == copy
    play(card, outbox)
    assert RecordFolder.open(state).manifest.media_root is None


def test_a_simulation_is_marked_and_never_mixes_with_real_records(card, outbox, tmp_path):
    source = tmp_path / "wood.simulation.json"
    source.write_text(SIMULATION)
    assert play(source, outbox) >= 2
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / ".DS_Store").touch()
    assert play(tmp_path / "empty", outbox) == 0
    assert RecordFolder.open(outbox.path.parent).manifest.simulated
    with pytest.raises(WildspeedError, match="simulated and real"):
        play(card, outbox)


def test_a_units_own_card_is_forwarded_with_its_ids(storage, tmp_path):
    storage.keep("boots/a/passages/1.5", [passage(1)])
    with closing(Outbox(tmp_path / "laptop")) as outbox:
        assert play(storage.folder.path, outbox) == outbox.backlog() == 1
    assert saved(tmp_path / "laptop", Passage) == [passage(1)]


def test_a_wrong_calibration_or_a_broken_video_is_refused_before_anything_is_sent(card, outbox):
    wide = outbox.path.with_name("wide.json")
    save_calibration(from_pose((1280, 720), 50, 0.8, 12), wide)
    with pytest.raises(WildspeedError, match="aspect ratio"):
        play(card, outbox, wide)
    video = outbox.path.with_name("clip.mp4")
    video.write_bytes(b"no video" * 99)
    with pytest.raises(WildspeedError, match=r"clip\.mp4 cannot be used"):
        play(video, outbox)
    assert outbox.backlog() == 0
