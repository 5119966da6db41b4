"""Time whose pictures were not read is no effort."""

import errno
import shutil
from datetime import timedelta

import pytest

from tests.device.cards.making import NOON, Tag, write_still
from tests.device.replay.running import column, replay
from wildspeed.records import Effort, Run
from wildspeed.records.folder import RecordFolder
from wildspeed_device.cards.files import decoding, scan

# The long card has 50 visits of 6 files, 600 s apart, from noon.
DATES = "--start", "2024-05-01T11:50", "--end", "2024-05-01T20:10:04"


def effort_s(out):
    efforts = [each for each in RecordFolder.open(out).records() if isinstance(each, Effort)]
    return sum((each.end_s - each.start_s) * (-1 if each.downtime else 1) for each in efforts)


def failing(function, numbers):
    def read(*arguments):
        if any(f"IMG_{number:04d}" in str(arguments[:2]) for number in numbers):
            raise OSError(errno.EIO, "Input/output error")
        return function(*arguments)

    return read


@pytest.mark.parametrize("stage", [(decoding, "read_pixels"), (scan, "_read_header")], ids=str)
@pytest.mark.parametrize("lost", [range(151, 301), range(61, 211), range(1, 151)], ids=str)
def test_a_card_that_drops_out_fails_and_keeps_its_trap_rate(
    long_card, tmp_path, monkeypatch, stage, lost
):
    monkeypatch.setattr(*stage, failing(getattr(*stage), lost))
    assert "150 files" in replay(long_card, tmp_path, *DATES, status=2)
    assert len(column(tmp_path, "status")) == 25
    assert effort_s(tmp_path) == pytest.approx(25 * 600, abs=610)
    [run] = [each for each in RecordFolder.open(tmp_path).records() if isinstance(each, Run)]
    assert len(run.keys) == 150


def test_a_card_that_is_back_gives_its_whole_effort(card, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "read_pixels", failing(decoding.read_pixels, range(13, 19)))
        replay(card, tmp_path, status=2)
    assert effort_s(tmp_path) == pytest.approx(603, abs=1)
    replay(card, tmp_path)
    assert effort_s(tmp_path) == pytest.approx(1203, abs=1)


@pytest.mark.parametrize(("emptied", "expected_s"), [([6], 1203), (range(7, 13), 604)])
def test_a_lost_visit_is_downtime_and_a_lost_frame_is_not(card, tmp_path, emptied, expected_s):
    copy = shutil.copytree(card, tmp_path / "oak")
    for number in emptied:
        (copy / f"IMG_{number:04d}.JPG").write_bytes(b"")
    replay(copy, tmp_path / "out")
    assert effort_s(tmp_path / "out") == pytest.approx(expected_s, abs=1)


def test_scattered_losses_leave_the_trap_rate_as_it_was(long_card, tmp_path):
    copy = shutil.copytree(long_card, tmp_path / "oak")
    for number in (number for number in range(300) if number // 6 % 5 == 2):
        (copy / f"IMG_{number + 1:04d}.JPG").write_bytes(b"")
    replay(copy, tmp_path / "out", *DATES)
    passages = len(column(tmp_path / "out", "status"))
    assert (passages, effort_s(tmp_path / "out") / passages) == (40, pytest.approx(600, rel=0.01))


@pytest.mark.parametrize(("comment", "days"), [("CM=Time", 3), ("CM=Motion", 30)])
def test_effort_ends_where_a_time_lapse_stops(tmp_path, comment, days):
    for day in range(4):
        taken = NOON + timedelta(days=day)
        write_still(tmp_path / "card" / f"I{day}.JPG", taken, tags={Tag.UserComment: comment})
    dates = "--start", "2024-05-01T11:50", "--end", "2024-05-31T12:00"
    replay(tmp_path / "card", tmp_path / "out", *dates)
    assert effort_s(tmp_path / "out") == pytest.approx(days * 86_400 + 600, abs=2)
