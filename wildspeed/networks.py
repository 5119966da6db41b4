"""Runs the ONNX networks that ship with wildspeed. `device.training` makes them."""

import os
import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed.errors import WildspeedError

# ONNX Runtime would otherwise report to its makers. Only this, before its import, stops all of it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Network(threading.local):
    """Takes planes, and returns the output. Each thread loads its own copy on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __call__(self, planes: Image) -> Floats:
        return self._run(np.ascontiguousarray(planes[None]))

    @cached_property
    def _run(self) -> Callable[[Image], Floats]:
        try:
            return _in_onnx_runtime(self._path)
        except ModuleNotFoundError:
            # It is not built for every Python.
            return _in_opencv(self._path)


def _in_onnx_runtime(path: Path) -> Callable[[Image], Floats]:
    import onnxruntime

    # Older releases report from Windows alone, and know only this switch.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Planning one block for a whole run would cost a unit 8 MB more.
    options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    (source,), (result,) = session.get_inputs(), session.get_outputs()
    source, results = source.name, [result.name]
    return lambda batch: session.run(results, {source: batch})[0][0]


def _in_opencv(path: Path) -> Callable[[Image], Floats]:
    """Gives the same output but for rounding, in about three times as long."""
    import cv2

    # Older releases load 8-bit networks without complaint, and then give wrong answers.
    if (cv2.getVersionMajor(), cv2.getVersionMinor()) < (5, 1):
        raise WildspeedError(
            f"The networks need ONNX Runtime or OpenCV 5.1, but only OpenCV {cv2.__version__} is "
            "installed. Install `onnxruntime`, or upgrade `opencv-python-headless`."
        )
    network = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))

    def run(batch: Image) -> Floats:
        network.setInput(batch)
        return np.asarray(network.forward()[0])

    return run
