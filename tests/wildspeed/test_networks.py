import os
import subprocess
import sys

import numpy as np
import pytest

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
