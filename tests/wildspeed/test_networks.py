import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from wildspeed.errors import WildspeedError
from wildspeed.networks import Network
from wildspeed.people.network import SIDE_PX, WEIGHTS_FILE
from wildspeed_device.tracking.detection import detector, proposals
from wildspeed_device.tracking.detection.planes import PLANES

RNG = np.random.default_rng(0)


def planes(width, height):
    return RNG.normal(128, 12, (PLANES, height, width)).astype(np.uint8)


@pytest.mark.parametrize(
    ("path", "inputs"),
    [
        (proposals.NETWORK_FILE, planes(*proposals.VIEW_PX)),
        (detector.NETWORK_FILE, planes(detector.CROP_PX, detector.CROP_PX)),
        (WEIGHTS_FILE, RNG.uniform(-0.5, 0.5, (1, SIDE_PX, SIDE_PX)).astype(np.float32)),
    ],
    ids=["proposals", "detector", "people"],
)
def test_a_python_without_the_runtime_gets_the_same_answers(path, inputs, monkeypatch):
    expected = Network(path)(inputs)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert Network(path)(inputs) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("major", "minor"), [(4, 14), (5, 0)])
def test_an_opencv_that_would_give_wrong_answers_is_refused(major, minor, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(cv2, "getVersionMajor", lambda: major)
    monkeypatch.setattr(cv2, "getVersionMinor", lambda: minor)
    with pytest.raises(WildspeedError, match=r"ONNX Runtime or OpenCV 5\.1"):
        Network(detector.NETWORK_FILE)(planes(detector.CROP_PX, detector.CROP_PX))


def test_a_network_loads_from_a_folder_whose_name_is_not_utf_8(tmp_path):
    path = tmp_path / os.fsdecode(b"M\xfcller")
    path.write_bytes(detector.NETWORK_FILE.read_bytes())
    inputs = planes(detector.CROP_PX, detector.CROP_PX)
    assert np.array_equal(Network(path)(inputs), Network(detector.NETWORK_FILE)(inputs))


def test_the_runtime_keeps_nothing_to_report_to_its_makers(tmp_path):
    script = (
        "import numpy; from wildspeed.people.network import class_logits;"
        f"class_logits(numpy.zeros(({SIDE_PX}, {SIDE_PX})))"
    )
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    subprocess.run(
        [sys.executable, "-c", script], env=inherited | {"HOME": str(tmp_path)}, check=True
    )
    assert list(tmp_path.iterdir()) == []
