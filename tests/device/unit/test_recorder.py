import errno
import os
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.device.unit.fake_pi import SITE
from tests.device.unit.samples import passage, saved
from wildspeed.records import Effort, Health, Passage, iso_time, wire
from wildspeed.records.folder import RecordFolder
from wildspeed_calibration.geometry.sensor_settings import SensorSettings
from wildspeed_device.unit.capture.capture_loop import CaptureLoop
from wildspeed_device.unit.capture.daemon import start_writer
from wildspeed_device.unit.hardware import clock as clock_module
from wildspeed_device.unit.hardware.camera import CameraFrame, SensorMode
from wildspeed_device.unit.hardware.clock import BootClock, read_clock
from wildspeed_device.unit.hardware.health import Condition
from wildspeed_device.unit.settings import UnitSettings
from wildspeed_device.unit.storage import recorder as recorder_module
from wildspeed_device.unit.storage.disk_writer import MAX_WAITING_PICTURES, DiskWriter
from wildspeed_device.unit.storage.outbox import DamagedOutboxError, DiskError
from wildspeed_device.unit.storage.pictures import Pictures
from wildspeed_device.unit.storage.recorder import Recorder

LONDON = ZoneInfo("Europe/London")
GUESS = BootClock("boot-1", LONDON, datetime(2027, 1, 5, tzinfo=UTC).timestamp(), trusted=False)
TRUTH = BootClock("boot-1", LONDON, datetime(2027, 6, 1, 12, tzinfo=UTC).timestamp(), trusted=True)
MODE = SensorMode("imx708", SensorSettings((0, 0, 4608, 2592)), (64, 32))
FRAME = CameraFrame(np.full((36, 64), 99, np.uint8), 5.0, False, np.zeros((48, 64), np.uint8))


def test_sync_dates_this_boots_records_on_the_card_and_for_the_server(storage):
    Recorder(storage, "ridge", lambda: replace(GUESS, boot_id="boot-0")).add_passage(
        passage(0), None
    )
    readings = [GUESS]
    recorder = Recorder(storage, "ridge", lambda: readings[-1])
    recorder.note_effort(30, 700)
    recorder.add_passage(passage(1), None)
    storage.outbox.settle(map(wire.Acknowledgement, storage.outbox.oldest(9)))
    readings.append(TRUTH)
    recorder.review(Condition(800))
    recorder.add_passage(passage(2), None)

    passages = sorted(saved(storage.folder.path, Passage), key=lambda p: p.id)
    assert [(iso_time(p.start), p.clock.trusted, p.revision) for p in passages] == [
        ("2027-01-05T00:00:00+00:00", False, 0),
        ("2027-06-01T13:10:00+01:00", True, 1),
        ("2027-06-01T13:20:00+01:00", True, 0),
    ]
    assert passages[1].measurement == passage(1).measurement
    assert passages[1].clock.zero_unix_s == GUESS.zero_unix_s
    (effort,) = saved(storage.folder.path, Effort)
    assert effort.clock.trusted and effort.clock.unix_s(effort.end_s) == TRUTH.zero_unix_s + 700
    queued = [wire.decode(storage.outbox.message(d)) for d in storage.outbox.oldest(9)]
    assert passages[1] in queued and effort in queued


def test_a_restart_between_sync_and_dating_still_dates(storage):
    Recorder(storage, "ridge", lambda: GUESS).add_passage(passage(1), None)
    Recorder(storage, "ridge", lambda: TRUTH).review(Condition(800))
    assert saved(storage.folder.path, Passage)[0].clock.trusted


DAY_S = 86_400
NOW_S = TRUTH.zero_unix_s


@pytest.mark.parametrize(
    ("system_s", "hardware", "date_s", "fault"),
    [
        (NOW_S, [], None, "no hardware clock"),
        # A flat battery, behind the date that timesyncd has restored.
        (NOW_S - 9 * DAY_S, [40], None, "lost its time"),
        (NOW_S - 9 * DAY_S, ["unreadable"], None, "lost its time"),
        (NOW_S, [NOW_S - 30 * DAY_S], None, "lost its time"),
        (NOW_S, [NOW_S], NOW_S, None),
        # A Pi 5 without its battery, and a DS3231 from which the system's date was not set.
        (NOW_S - 9 * DAY_S, [40, NOW_S], NOW_S, None),
    ],
)
def test_a_battery_clock_must_exist_and_gives_its_own_time(
    tmp_path, monkeypatch, system_s, hardware, date_s, fault
):
    monkeypatch.setattr(clock_module, "TIMESYNCD_FOLDER", tmp_path)
    monkeypatch.setattr(clock_module, "RTC_FOLDER", tmp_path)
    monkeypatch.setattr(time, "time", lambda: system_s)
    for number, reading in enumerate(hardware):
        (tmp_path / f"rtc{number}").mkdir()
        (tmp_path / f"rtc{number}/since_epoch").write_text(f"{reading}\n".replace(".0", ""))
    assert not read_clock(UTC, battery_clock=False).trusted
    clock = read_clock(UTC, battery_clock=True)
    assert clock.trusted == (date_s is not None)
    if date_s:
        assert clock.date(time.monotonic()).timestamp() == pytest.approx(date_s, abs=2)
    assert fault in clock.fault if fault else clock.fault is None
    (tmp_path / "synchronized").touch()
    clock = read_clock(UTC, battery_clock=True)
    assert clock.trusted and clock.date(time.monotonic()).timestamp() == pytest.approx(
        system_s, abs=2
    )


def test_a_trusted_date_outlasts_a_clock_that_fails_and_the_fault_is_reported(storage):
    readings = [TRUTH, replace(GUESS, fault="It has lost its time.")]
    recorder = Recorder(storage, "ridge", lambda: readings.pop(0))
    recorder.review(Condition(10))
    recorder.add_passage(passage(1), None)
    assert saved(storage.folder.path, Passage)[0].clock == TRUTH.at(600)
    assert saved(storage.folder.path, Health)[0].faults == ["It has lost its time."]


@pytest.mark.parametrize(("answer", "trusted"), [("yes", True), ("no", False)])
def test_chrony_is_asked_through_timedatectl(tmp_path, monkeypatch, answer, trusted):
    monkeypatch.setattr(clock_module, "TIMESYNCD_FOLDER", tmp_path / "absent")
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "timedatectl").write_text(f"#!/bin/sh\necho {answer}\n")
    (tmp_path / "timedatectl").chmod(0o755)
    assert read_clock(UTC, battery_clock=False).trusted == trusted


def test_records_wait_out_a_full_disk_and_any_overflow_is_counted(storage, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder_module, "MAX_UNSAVED", 3)
    recorder = Recorder(storage, "ridge", lambda: TRUTH)
    with monkeypatch.context() as full:
        full.setattr(RecordFolder, "write", refuse)
        for number in range(4):
            recorder.add_passage(passage(number), None)
        recorder.review(Condition(10))
    recorder.review(Condition(30))
    assert len(saved(storage.folder.path, Passage)) == 3
    assert saved(storage.folder.path, Health)[0].faults == ["Passages lost to a full disk: 1."]


def test_passages_reach_the_card_past_a_damaged_outbox_or_a_record_that_cannot_be_saved(
    storage, monkeypatch
):
    recorder = Recorder(storage, "ridge", lambda: TRUTH)
    with pytest.raises(TypeError):
        recorder.add_passage(passage(0, count=object()), None)
    monkeypatch.setattr(storage.outbox, "put", Mock(side_effect=DamagedOutboxError("damaged")))
    for number in (1, 2):
        with pytest.raises(DamagedOutboxError):
            recorder.add_passage(passage(number), None)
    assert {each.id for each in saved(storage.folder.path, Passage)} == {"passage-1", "passage-2"}


def test_a_new_date_that_the_outbox_refuses_is_queued_later(storage, monkeypatch):
    readings = [GUESS]
    recorder = Recorder(storage, "ridge", lambda: readings[-1])
    recorder.add_passage(passage(1), None)
    readings.append(TRUTH)
    with monkeypatch.context() as full:
        full.setattr(storage.outbox, "put", Mock(side_effect=DiskError("outbox", "full")))
        recorder.review(Condition(800))
    recorder.review(Condition(820))
    waiting = [wire.decode(storage.outbox.message(each)) for each in storage.outbox.oldest(9)]
    assert [each.clock.trusted for each in waiting if isinstance(each, Passage)] == [True]


def test_health_goes_when_due_or_changed_and_only_the_latest_waits(storage):
    recorder = Recorder(storage, "ridge", lambda: TRUTH)

    def reported(condition):
        recorder.review(condition)
        (health,) = saved(storage.folder.path, Health)
        return health

    assert reported(Condition(10)).disk_free_bytes > 0
    assert reported(Condition(30, dropped_frames=4)).time_s == 10
    assert reported(Condition(50, camera_moved=True)).camera_moved
    assert reported(Condition(350, 4, camera_moved=True)).dropped_frames == 4
    assert storage.outbox.backlog() == 1


@pytest.fixture
def writer(storage):
    return DiskWriter(
        Recorder(storage, "ridge", lambda: TRUTH), Pictures(storage.folder.path, None, set)
    )


def test_a_slow_card_costs_pictures_but_never_time_or_records(writer, storage):
    card_is_free = threading.Event()
    writer.submit(card_is_free.wait)
    names = [writer.save_picture(MODE, replace(FRAME, time_s=n), 1) for n in range(30)]
    writer.submit(lambda: writer.recorder.add_passage(passage(1), None))
    writer.review(Condition(30))
    card_is_free.set()
    writer.close()
    state = storage.folder.path
    assert [name and (state / name).exists() for name in names].count(True) == MAX_WAITING_PICTURES
    assert names[MAX_WAITING_PICTURES:] == [""] * 20 and len(saved(state, Passage)) == 1
    assert "too slow" in saved(state, Health)[0].faults[0]


def test_effort_includes_sleep_and_leaves_out_a_stall(writer, storage):
    loop = CaptureLoop("ridge", None, MODE, None, writer)
    for time_s in range(100, 900):
        if 500 < time_s < 520 or 600 < time_s < 800:
            loop.wait(time_s, armed=time_s > 600)
        else:
            loop.take(replace(FRAME, time_s=time_s))
    # A power cut, so no `finish`: the last minutes are not claimed.
    writer.close()
    efforts = sorted((e.start_s, e.end_s) for e in saved(storage.folder.path, Effort))
    assert efforts == [(100, 500), (520, 820)]


def test_a_night_without_a_lamp_is_no_effort_and_is_reported(writer, storage):
    loop = CaptureLoop("ridge", None, MODE, None, writer)
    for time_s in range(40):
        loop.take(replace(FRAME, time_s=time_s, grey=FRAME.grey * (time_s <= 10)))
    loop.review(40, 0, None)
    loop.finish()
    writer.close()
    assert [(e.start_s, e.end_s) for e in saved(storage.folder.path, Effort)] == [(0, 10)]
    assert "too dark" in saved(storage.folder.path, Health)[0].faults[0]


def test_a_calibration_for_another_view_is_not_used_and_the_server_is_told(writer, storage):
    square = replace(MODE, picture_size_px=(64, 64))
    CaptureLoop("ridge", SITE.calibration(), square, None, writer).review(10, 0, None)
    writer.close()
    assert "No speeds are measured" in saved(storage.folder.path, Health)[0].faults[0]


def test_a_unit_starts_on_a_full_card(storage, monkeypatch):
    storage.folder.write("saved but never queued", [passage(1)])

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    monkeypatch.setattr(storage.outbox, "put", Mock(side_effect=DiskError("outbox", "it is full")))
    _, writer = start_writer(UnitSettings(name="ridge"), storage.outbox)
    writer.close()
    # This would raise whatever had ended the scribe's work.
    writer.review(Condition(10))
    storage.outbox.put.assert_called_once()
