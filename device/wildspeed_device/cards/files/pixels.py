"""What stills and videos share: turning, reducing, and telling night from day."""

from typing import NamedTuple

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed_device.tracking import WORKING_WIDTH_PX
from wildspeed_device.tracking.preprocess import NEUTRAL, halved

_CR_SCALE = 0.713  # JPEG's
_LEAST_COLOUR = 10  # between a pixel's channels
_LEAST_COLOURED_SHARE = 0.03
# EXIF's orientations, as a transposition and then one of OpenCV's flips.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def upright_size(size_px: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size_px[1], size_px[0]) if orientation > 4 else size_px


class Decoded(NamedTuple):
    """As a `Frame` has them."""

    grey: Image
    redness: Image | None = None

    @classmethod
    def of(cls, pixels: Image) -> "Decoded":
        """Takes grey or RGB pixels."""
        if pixels.ndim == 2:
            return cls(pixels)
        grey, red = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.extractChannel(pixels, 0)
        return cls(grey, cv2.addWeighted(halved(red), _CR_SCALE, halved(grey), -_CR_SCALE, NEUTRAL))

    def upright(self, orientation: int) -> "Decoded":
        redness = None if self.redness is None else _upright(self.redness, orientation)
        return Decoded(_upright(self.grey, orientation), redness)


def _upright(layer: Image, orientation: int) -> Image:
    turned = cv2.transpose(layer) if orientation > 4 else layer
    return cv2.flip(turned, _FLIPS[orientation]) if orientation in _FLIPS else turned


def reduce(grey: Image) -> Image:
    while max(grey.shape) >= 2 * WORKING_WIDTH_PX:
        grey = halved(grey)
    return grey


def is_colourless(rgb: Image) -> bool:
    red, green, blue = cv2.split(rgb)
    colour = np.maximum(cv2.absdiff(red, green), cv2.absdiff(blue, green))
    return bool(np.mean(colour >= _LEAST_COLOUR) < _LEAST_COLOURED_SHARE)
