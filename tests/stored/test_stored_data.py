"""What a release stored must open whole in every later one, so these archives never change.

Each holds a calibration, a replay's folder, a unit's card with its outbox, and a server's folder,
all from one rendered card of two animals.
"""

import csv
import io
import shutil
from pathlib import Path

import pytest

from tests.services import serving

SPEEDS_M_S = {"792b713c11245f261334": "1.0411", "728281badf9027c3eb42": "0.81409"}


@pytest.fixture(params=["format-1.zip"])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(request.param), tmp_path)
    return tmp_path


def speeds(server):
    return {row["passage_id"]: row["speed_m_s"] for row in server.passages()}


def test_a_calibration_gives_the_same_ground(wildspeed, stored):
    (stored / "pixels.csv").write_text("u,v\n320,240\n")
    located = wildspeed("locate", stored / "calibration.json", stored / "pixels.csv").stdout
    # The frame's centre, for a camera 0.8 m high and tilted by 12°.
    assert float(next(csv.DictReader(io.StringIO(located)))["y_m"]) == pytest.approx(
        3.764, abs=1e-3
    )


def test_a_servers_folder_keeps_its_passages(stored):
    with serving(stored / "data") as server:
        assert speeds(server) == SPEEDS_M_S


def test_a_replays_folder_still_imports(wildspeed, stored):
    wildspeed("import", stored / "replay", "--data", stored / "new", "--no-pictures")
    with serving(stored / "new") as server:
        assert speeds(server) == SPEEDS_M_S


def test_an_outbox_is_still_delivered(wildspeed, stored):
    # Without the card's own records, only the outbox can supply the passages.
    shutil.rmtree(stored / "state" / "records")
    (stored / "empty").mkdir()
    with serving(stored / "new") as server:
        unit = server.enrol("oak")
        wildspeed(
            "capture", "--unit", unit, "--source", stored / "empty", "--state", stored / "state"
        )
        assert speeds(server) == SPEEDS_M_S
