"""Region proposals: where in a whole frame there may be animals, by a convolutional network."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed.networks import Network
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.boxes import Box

NETWORK_FILE = Path(__file__).with_name("proposals.onnx")
# Every scene is stretched to this size, and the network answers for each cell of it.
VIEW_PX, CELL_PX = (160, 96), 4
UNIT_SIDE_PX = 16
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_network = Network(NETWORK_FILE)


class Proposals:
    def __init__(self, planes: Image, scene: Box) -> None:
        """`planes` are the `input_planes` of the whole scene."""
        self._cells, self._scene = _network(planes), scene
        self._across, self._down = scene.width / VIEW_PX[0], scene.height / VIEW_PX[1]

    def __iter__(self) -> Iterator[tuple[Box, float]]:
        """Yields a box and its logit for each peak, the likeliest first."""
        logits = self._cells[0]
        least = np.maximum(cv2.dilate(logits, _NEIGHBOURS), parameters.LEAST_PROPOSAL_LOGIT)
        (peaks,) = (logits >= least).ravel().nonzero()
        answers = self._cells.reshape(5, -1).T[peaks].tolist()
        for (logit, across, down, *logs), peak in sorted(
            zip(answers, peaks.tolist(), strict=True), reverse=True
        ):
            row, column = (each + 0.5 for each in divmod(peak, logits.shape[1]))
            width, height = (UNIT_SIDE_PX * math.exp(min(each, 3)) for each in logs)
            left = self._scene.left + self._across * (CELL_PX * column + (across - 0.5) * width)
            top = self._scene.top + self._down * (CELL_PX * row + (down - 0.5) * height)
            right, bottom = left + self._across * width, top + self._down * height
            yield Box(int(left), int(top), int(right) + 1, int(bottom) + 1), logit

    def logit_in(self, box: Box) -> float:
        """Returns the highest logit in the middle of what the scene shows of a box."""
        part = box.within(self._scene).shifted(0, -self._scene.top)
        if not part.area:
            return -math.inf
        (u, v), across, down = part.centre, CELL_PX * self._across, CELL_PX * self._down
        rows = slice(int((v - part.height / 4) / down), int((v + part.height / 4) / down) + 1)
        columns = slice(int((u - part.width / 4) / across), int((u + part.width / 4) / across) + 1)
        return float(self._cells[0, rows, columns].max())
