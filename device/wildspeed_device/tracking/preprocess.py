"""The working picture: reduced, and in log intensity so that a change of gain is a constant.

Its 8-bit values are called levels. One level is 1.3% of brightness.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from wildspeed.arrays import Image, ranked_picture
from wildspeed_device.frames import DetectorBox, Frame
from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.boxes import Box

WORKING_WIDTH_PX = 400
# The zero of a signed value in 8 bits.
NEUTRAL = 128

# Keeps the noise of black pixels from becoming a large ratio.
_BLACK_OFFSET = 10
_LEVELS_PER_LOG = 255 / np.log1p(255 / _BLACK_OFFSET)
_TO_LEVELS = np.rint(_LEVELS_PER_LOG * np.log1p(np.arange(256) / _BLACK_OFFSET)).astype(np.uint8)
_TO_GREY = np.rint(_BLACK_OFFSET * np.expm1(np.arange(256) / _LEVELS_PER_LOG)).astype(np.uint8)
_MAX_STRIP_SHARE = 0.14
_NO_PIXELS = np.empty((0, 0), np.uint8)


class Pixels(NamedTuple):
    levels: Image
    # At half the size. It is what best tells a coat from leaves, and shadows hardly change it.
    redness: Image | None

    @classmethod
    def from_frame(cls, frame: Frame) -> "Pixels":
        levels = to_levels(reduced(frame.grey, parameters.MOST_WORKING_PIXELS))
        if frame.redness is None:
            return cls(levels, None)
        return cls(levels, resized(frame.redness, whole(levels).halved()[2:]))


@dataclass(frozen=True, slots=True)
class Picture:
    frame: Frame  # without its pixels
    pixels: Pixels
    # Comparable between the files of a card, and steady through a unit's clock steps.
    time_s: float

    @classmethod
    def from_frame(cls, frame: Frame) -> "Picture":
        zero_s = 0.0 if frame.clock.boot_id else frame.clock.zero_unix_s or 0.0
        bare = replace(frame, grey=_NO_PIXELS, redness=None)
        return cls(bare, Pixels.from_frame(frame), zero_s + frame.time_s)

    @property
    def levels(self) -> Image:
        return self.pixels.levels

    @property
    def size_px(self) -> tuple[int, int]:
        return self.levels.shape[1], self.levels.shape[0]

    def detector_boxes(self) -> list[tuple[Box, DetectorBox]]:
        height, width = self.levels.shape
        return [
            (_detection_box(found, width, height), found)
            for found in self.frame.detections or ()
            if found.confidence >= parameters.LEAST_GIVEN_CONFIDENCE
        ]


def to_levels(grey: Image) -> Image:
    return cv2.LUT(grey, _TO_LEVELS)


def to_grey(levels: Image) -> Image:
    return cv2.LUT(levels, _TO_GREY)


def whole(image: Image) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])


def reduced(image: Image, max_pixels: int) -> Image:
    while image.size > max_pixels:
        image = halved(image)
    return image


def resized(image: Image, size_px: tuple[int, ...]) -> Image:
    """Returns the bilinear resampling, to the same bit on every processor.

    OpenCV's default rounds differently on Arm, so a unit would find other passages than a replay.
    """
    return cv2.resize(image, size_px, interpolation=cv2.INTER_LINEAR_EXACT)


def halved(image: Image, times: int = 1) -> Image:
    """Block means. OpenCV halves ten times faster than it reduces by any other factor."""
    for _ in range(times):
        image = resized(image, (image.shape[1] // 2 or 1, image.shape[0] // 2 or 1))
    return image


def enlarged(image: Image, like: Image) -> Image:
    return resized(image, like.shape[::-1])


def median_picture(pictures: list[Image]) -> Image:
    """Returns each pixel's lower median."""
    return ranked_picture(pictures, (len(pictures) - 1) // 2)


def scene_box(levels: Image) -> Box:
    """The picture without the information strips that trail cameras burn into it."""
    height, width = levels.shape
    depth = int(_MAX_STRIP_SHARE * height) + 1
    top, bottom = (_strip_rows(rows[:depth, ::2]) for rows in (levels, levels[::-1]))
    return Box(0, top, width, height - bottom)


def _strip_rows(levels: Image) -> int:
    """A strip is one flat shade with writing on it, and ends at a step."""
    if len(levels) < 5:
        return 0
    grey = to_grey(np.ascontiguousarray(levels)).astype(np.int16)
    # The outermost row may be a border. A black strip differs only a little from a night sky.
    differences = np.abs(grey - np.median(grey[1:3]))
    for tolerance in (4, 2):
        flat_share = (differences <= tolerance).mean(axis=1)
        rows = 1 + int(np.argmin(flat_share[1:-1] > 0.4))
        if rows > 2 and flat_share[rows + 1] < 0.4 * flat_share[rows - 2]:
            return rows + 1
    return 0


def _detection_box(found: DetectorBox, width: int, height: int) -> Box:
    left, top = int(found.left * width), int(found.top * height)
    right, bottom = (found.left + found.width) * width, (found.top + found.height) * height
    return Box(left, top, int(right) + 1, int(bottom) + 1).within(Box(0, 0, width, height))
