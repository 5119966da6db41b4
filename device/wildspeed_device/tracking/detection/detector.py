"""Detects and describes the animals in a crop, by a small convolutional network."""

import math
from pathlib import Path

import msgspec
import numpy as np

from wildspeed.arrays import Image
from wildspeed.networks import Network
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.planes import in_whole_blocks

NETWORK_FILE = Path(__file__).with_name("detector.onnx")
# The network is trained for these: a crop's side, and the window's shape around an animal.
CROP_PX = 48
MARGIN, MOST_ASPECT, LEAST_WINDOW_PX = 1.6, 2.0, 24
# The rows of the network's output, which has a column for each cell of the crop.
_LOGIT, _U, _TRUNK_V, _U_ERROR, _TRUNK_ERROR = 0, 6, 8, 10, 12
_LOG_ERRORS = slice(10, 14)
# The network states mean errors, of a Laplace distribution.
_SE_OF_MEAN_ERROR = 2**0.5
_MOST_ANIMALS = 3
# In shares of the box: cells this near the best one vote with it, and this far are another animal.
_VOTING_REACH, _SUPPRESSING_REACH = 0.2, 0.35
_network = Network(NETWORK_FILE)


class AnimalDetection(msgspec.Struct, frozen=True, gc=False):
    """One animal's box and keypoints, in pixels of the working picture."""

    # Around the whole animal, even where cover or the frame's edge hides it.
    box: Box
    # The ground beneath the trunk, and above that the trunk's centre and the line of the back.
    u: float
    foot_v: float
    trunk_v: float
    back_v: float
    # The standard errors of those four.
    se_px: tuple[float, ...]
    # The log odds that it is an animal, and that cover hides its feet.
    logit: float
    hidden_logit: float
    # 1 if it surely faces right, and -1 if left.
    facing: float = 0.0
    # The log odds that it has moved at all within its block.
    moved_logit: float = 0.0

    @classmethod
    def from_box(cls, box: Box) -> "AnimalDetection":
        """For something that is known to be there, but whose shape cannot be made out."""
        u, trunk_v = box.centre
        se_px = 0.1 * box.width, *(0.2 * box.height,) * 3
        return cls(box, u, box.bottom, trunk_v, box.top, se_px, 0, 0)

    def averaged(self, other: "AnimalDetection") -> "AnimalDetection":
        """Returns the mean of two looks at one animal, weighted by their precision."""
        share = other.se_px[0] * other.se_px[2]
        share /= share + self.se_px[0] * self.se_px[2]
        pairs = zip(self._numbers(), other._numbers(), strict=True)
        mean = [share * mine + (1 - share) * theirs for mine, theirs in pairs]
        u, foot_v, trunk_v, back_v, *se_px, logit, hidden_logit, facing, moved = mean[4:]
        box = Box(*map(round, mean[:4]))
        return AnimalDetection(
            box, u, foot_v, trunk_v, back_v, tuple(se_px), logit, hidden_logit, facing, moved
        )

    def _numbers(self) -> tuple[float, ...]:
        fields = msgspec.structs.astuple(self)
        return *self.box, *fields[1:5], *self.se_px, *fields[6:]

    @property
    def trunk_px(self) -> complex:
        return complex(self.u, self.trunk_v)

    @property
    def size_px(self) -> float:
        """Its body size: about the side of a square of its silhouette's area."""
        return float(0.7 * self.box.area**0.5)


def window_around(box: Box) -> Box:
    """Returns the window to crop for an animal, shaped to spend its few pixels on the body."""
    across = max(MARGIN * max(box.width, box.height / MOST_ASPECT), LEAST_WINDOW_PX) / 2
    down = max(MARGIN * max(box.height, box.width / MOST_ASPECT), LEAST_WINDOW_PX) / 2
    u, v = box.centre
    window = Box(round(u - across), round(v - down), round(u + across), round(v + down))
    return in_whole_blocks(window, (CROP_PX, CROP_PX))


def detect_in_crop(planes: Image, window: Box, mirror: bool = False) -> list[AnimalDetection]:
    """Returns the animals in the `input_planes` of a window, by weighted box voting.

    With `mirror` the network sees the crop from behind, and so makes other errors.
    """
    outputs = _network(planes[..., :: -1 if mirror else 1])
    # So few cells pass that plain Python is quicker than arrays.
    cells = outputs.T[outputs[_LOGIT] > parameters.LEAST_CROP_LOGIT].tolist()
    for cell in cells:
        cell[_LOG_ERRORS] = map(math.exp, cell[_LOG_ERRORS])
    voters = sorted(((_weight(cell), cell) for cell in cells), reverse=True)
    found: list[AnimalDetection] = []
    while voters and len(found) < _MOST_ANIMALS:
        _, _, left, top, right, bottom, u, _, trunk_v = voters[0][1][:9]
        width, height = max(right - left, 8), max(bottom - top, 8)
        apart = [
            math.hypot((x[_U] - u) / width, (x[_TRUNK_V] - trunk_v) / height) for _, x in voters
        ]
        votes, near = zip(
            *(each for each, far in zip(voters, apart, strict=True) if far < _VOTING_REACH),
            strict=True,
        )
        mean = (np.dot(votes, near) / sum(votes)).tolist()
        mean[_LOGIT] = max(cell[_LOGIT] for cell in near)
        found.append(_in_picture(mean, window, mirror))
        voters = [each for each, far in zip(voters, apart, strict=True) if far > _SUPPRESSING_REACH]
    return found


def _weight(cell: list[float]) -> float:
    return 1 / (1 + math.exp(-cell[_LOGIT])) / (cell[_U_ERROR] * cell[_TRUNK_ERROR])


def _in_picture(output: list[float], window: Box, mirror: bool) -> AnimalDetection:
    logit, hidden, left, top, right, bottom, u, *rows, u_error, foot, trunk, back, facing, moved = (
        output
    )
    if mirror:
        left, right, u, facing = CROP_PX - right, CROP_PX - left, CROP_PX - u, -facing
    across, down = window.width / CROP_PX, window.height / CROP_PX
    left, right, u = (window.left + across * each for each in (left, right, u))
    top, bottom, *rows = (window.top + down * each for each in (top, bottom, *rows))
    box = Box(round(left), round(top), round(max(right, left + 2)), round(max(bottom, top + 2)))
    across, down = _SE_OF_MEAN_ERROR * across, _SE_OF_MEAN_ERROR * down
    se_px = across * u_error, down * foot, down * trunk, down * back
    return AnimalDetection(box, u, rows[0], rows[1], rows[2], se_px, logit, hidden, facing, moved)
