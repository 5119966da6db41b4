"""Runs the detector's networks in OpenCV. `device.training` makes them."""

import threading
from pathlib import Path

import cv2
import numpy as np

from wildspeed.arrays import Floats


class Network(threading.local):
    """Each thread loads its own copy on first use, as one cannot serve two at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded: cv2.dnn.Net | None = None

    def __call__(self, planes: Floats) -> Floats:
        if self._loaded is None:
            self._loaded = cv2.dnn.readNetFromONNX(np.fromfile(self._path, np.uint8))
        self._loaded.setInput(np.ascontiguousarray(planes[None]))
        return np.asarray(self._loaded.forward()[0])
