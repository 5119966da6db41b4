"""`capture` and `check` as whole processes, on an imitated Pi."""

import io
import json
import os
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

from tests import documented
from tests.device.unit.fake_pi import SITE, SPEED_M_S
from tests.device.unit.samples import saved, unit_file
from tests.services import DEADLINE_S, free_port, running, wait_for
from wildspeed.records import Effort, Health, Passage, Thumbnail
from wildspeed.records.counting import is_encounter
from wildspeed.records.folder import RecordFolder, is_record_folder
from wildspeed_calibration.geometry.model import save_calibration
from wildspeed_calibration.geometry.sensor_settings import SensorSettings
from wildspeed_device.unit.settings import UnitSettings
from wildspeed_device.unit.storage.deployment import begin_deployment, is_misplaced
from wildspeed_device.unit.storage.state_folder import StateFolder, open_outbox

pytestmark = pytest.mark.usefixtures("needs_picamera2")

REVIEW_OFTEN = ("wildspeed_device.unit.capture.daemon.REVIEW_S", 0.3)
HEAVY = {"pandas", "matplotlib", "scipy", "starlette", "sqlalchemy"}


def on_pi(plan, *arguments):
    return [sys.executable, "-m", "tests.device.unit.fake_pi", json.dumps(plan), *arguments]


@contextmanager
def capturing(folder, plan, **settings):
    """Yields the process, and the socket on which systemd would listen."""
    save_calibration(SITE.calibration(), folder / "cal.json")
    options = ["--unit", unit_file(folder, **settings), "--calibration", folder / "cal.json"]
    address = uuid.uuid4().hex
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(DEADLINE_S)
        with running(
            on_pi(plan, "capture", *options),
            cwd=documented.ROOT,
            env=os.environ | {"NOTIFY_SOCKET": f"@{address}"},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            yield process, systemd


def records(folder, kind):
    state = folder / "ridge-state"
    return saved(state, kind) if is_record_folder(state) else []


def counted(folder):
    return [passage for passage in records(folder, Passage) if is_encounter(passage)]


def test_a_fox_is_measured_pictured_and_dated_later_with_no_server_in_reach(tmp_path):
    plan = {
        "fox_at_s": 7,
        "pulses_s": [5.8],
        "timesyncd": str(tmp_path),
        "constants": [REVIEW_OFTEN],
    }
    broker = f"mqtt://127.0.0.1:{free_port()}"
    with capturing(tmp_path, plan, broker=broker) as (process, systemd):
        assert systemd.recv(100) == systemd.recv(100) == b"READY=1\nWATCHDOG=1"
        (guessed,) = wait_for(lambda: counted(tmp_path))
        (tmp_path / "synchronized").touch()
        wait_for(lambda: counted(tmp_path)[0].clock.trusted)
        loaded = set(Path(f"/proc/{process.pid}/maps").read_text().split("/"))
        process.terminate()
        assert process.wait(DEADLINE_S) == 0
    (passage,), (effort,) = counted(tmp_path), records(tmp_path, Effort)
    assert not guessed.clock.trusted and guessed.measurement == passage.measurement
    assert passage.measurement.speed_m_s == pytest.approx(SPEED_M_S, rel=0.1)
    assert effort.start_s < passage.start_s < passage.end_s < effort.end_s and effort.clock.trusted
    (thumbnail,) = [each for each in records(tmp_path, Thumbnail) if each.passage_id == passage.id]
    comment = Image.open(io.BytesIO(thumbnail.jpeg)).info["comment"]
    assert SensorSettings.from_comment(comment).crop_px == (0, 0, 4608, 2592)
    pictures = [tmp_path / "ridge-state" / name for name in passage.track.files if name]
    assert len(pictures) >= 3 and {Image.open(path).size for path in pictures} == {(1280, 720)}
    assert "numpy" in loaded and not loaded & HEAVY


def test_a_sleeping_camera_wakes_at_a_pulse_and_feeds_the_watchdog(tmp_path):
    constants = [
        ("wildspeed_device.unit.capture.frame_reader.AWAKE_S", 1),
        ("wildspeed_device.unit.hardware.pins.BLIND_S", 0.1),
    ]
    plan = {"fox_at_s": 7, "pulses_s": [5.5], "constants": constants}
    with capturing(tmp_path, plan, trigger="asleep") as (_, systemd):
        assert b"WATCHDOG" in systemd.recv(100) and b"WATCHDOG" in systemd.recv(100)
        (passage,) = wait_for(lambda: counted(tmp_path))
    assert passage.trigger_lag_s > 0
    assert passage.measurement.speed_m_s == pytest.approx(SPEED_M_S, rel=0.15)


def test_a_stalled_camera_is_opened_again_and_reported(tmp_path):
    constants = [
        REVIEW_OFTEN,
        ("wildspeed_device.unit.hardware.camera.STALL_S", 2.5),
        # The stall is timed by the real clock, and only the wait to open again by the Pi's.
        ("wildspeed_device.unit.capture.capture_loop.MAX_GAP_S", 0.9),
    ]
    with capturing(tmp_path, {"stall_at_s": 1.5, "constants": constants}) as (process, systemd):
        systemd.recv(100)
        assert b"WATCHDOG" in systemd.recv(100)
        wait_for(lambda: "stalled" in str(records(tmp_path, Health)))
        process.terminate()
        assert process.wait(DEADLINE_S) == 0
    assert len(records(tmp_path, Effort)) >= 2


def test_a_hung_driver_starves_the_watchdog_and_the_unit_saves_and_exits(tmp_path):
    constants = [
        ("wildspeed_device.unit.hardware.camera.STALL_S", 2),
        ("wildspeed_device.unit.capture.daemon.GIVE_UP_S", 6),
        ("wildspeed_device.unit.capture.daemon.CAMERA_STOP_S", 0.1),
    ]
    plan = {"stall_at_s": 2, "stop_hangs": True, "constants": constants}
    with capturing(tmp_path, plan) as (process, systemd):
        assert process.wait(DEADLINE_S) == 1
        systemd.recv(100)
        systemd.setblocking(False)
        with pytest.raises(BlockingIOError):
            systemd.recv(100)
    assert "stalled" in records(tmp_path, Health)[0].faults[0] and records(tmp_path, Effort)


def test_a_missing_camera_is_explained_to_the_user_and_to_the_server(tmp_path):
    with capturing(tmp_path, {"has_camera": False}) as (process, _):
        assert process.wait(DEADLINE_S) == 2 and "ribbon cable" in process.stderr.read()
    assert "ribbon cable" in records(tmp_path, Health)[0].faults[0]


def test_a_moved_unit_does_not_measure_with_its_last_places_calibration(tmp_path):
    state, calibration = tmp_path / "ridge-state", SITE.calibration()
    with open_outbox(state) as outbox:
        storage = StateFolder(RecordFolder.create(state), outbox, send_thumbnails=True)
        begin_deployment(storage, UnitSettings(name="ridge", site="oak"), calibration)
    assert not is_misplaced(calibration, UnitSettings(name="ridge", site="oak"), state)
    with capturing(tmp_path, {}, site="ash"):
        (health,) = wait_for(lambda: records(tmp_path, Health))
    assert health.deployment == "ridge-2" and "where this unit stood before" in health.faults[0]
