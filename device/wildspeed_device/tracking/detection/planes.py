"""The networks' input: a window on a frame, compared with three other pictures of its view."""

from collections.abc import Sequence

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import NEUTRAL, Pixels, halved, resized

# The networks are trained for these, so changing any of them means training them again.
PLANES = 10
# Differences are kept in half levels. Faint ones tell as much as strong ones, so are magnified.
_GAIN = 2
_COMPANDED = np.arcsinh((np.arange(256, dtype=np.float32) - NEUTRAL) / 5) / 2
_SAMPLES_A_SIDE = 12
_HALVING_RATIO = 1.5

_COMPANDED_SIZES = _COMPANDED[np.arange(NEUTRAL, NEUTRAL + 256).clip(max=255)]
_LINEAR = np.arange(256, dtype=np.float32) / NEUTRAL - 1


def cropped(
    pictures: Sequence[Pixels], window: Box, scene: Box, size_px: tuple[int, int]
) -> list[Pixels]:
    """Returns a window on each picture, with its redness at `size_px` and its levels at twice that.

    The window must meet `scene`, beyond which all is black.
    """
    fine_px = 2 * size_px[0], 2 * size_px[1]
    levels = _resampled([each.levels for each in pictures], window, scene, fine_px)
    redness = [each.redness for each in pictures if each.redness is not None]
    if len(redness) < len(pictures):
        return [Pixels(each, None) for each in levels]
    return list(map(Pixels, levels, _resampled(redness, window.halved(), scene.halved(), size_px)))


def input_planes(crops: Sequence[Pixels]) -> Floats:
    """Returns the planes for the `cropped` windows on a frame and its three backgrounds.

    They are the frame less each of those, the frame less its median, the three absolute
    differences, two differences in redness, and the frame. The absolute ones are taken at twice
    the resolution, where a spotted coat has not yet averaged to the shade of the ground.
    """
    frame, usual, _, reference = crops
    height, width = (side // 2 for side in frame.levels.shape)
    shades = _differences(frame.levels, [each.levels for each in crops[1:]], with_own=True)
    contrasts = [cv2.convertScaleAbs(each, beta=-NEUTRAL) for each in shades[:3]]
    planes = np.zeros((PLANES, height, width), np.float32)
    tables = [_COMPANDED] * 4 + [_COMPANDED_SIZES] * 3
    for plane, values, table in zip(planes, shades + contrasts, tables, strict=False):
        cv2.LUT(halved(values), table, plane)
    if frame.redness is not None and usual.redness is not None and reference.redness is not None:
        colours = _differences(frame.redness, [usual.redness, reference.redness], with_own=False)
        for plane, values in zip(planes[7:], colours, strict=False):
            cv2.LUT(values, _COMPANDED, plane)
    cv2.LUT(halved(frame.levels), _LINEAR, planes[-1])
    return planes


def _differences(own: Image, others: list[Image], with_own: bool) -> list[Image]:
    """Returns a layer less each of the others, and perhaps itself, each less its median.

    The median takes out a change of exposure, or of the light on that part of the view.
    """
    part = slice(2, None, len(own) // _SAMPLES_A_SIDE)
    samples = np.array([each[part, part] for each in (*others, own)], np.int16)
    samples = samples[:, samples.any(axis=0)]
    samples[:-1] = samples[-1] - samples[:-1]
    samples.sort()
    medians = (
        samples[:, (samples.shape[1] - 1) // 2].tolist() if samples.size else [0] * len(samples)
    )
    terms = [(each, -_GAIN) for each in others] + [(own, 0)] * with_own
    return [
        cv2.addWeighted(own, _GAIN, other, weight, NEUTRAL - _GAIN * median)
        for (other, weight), median in zip(terms, medians, strict=False)
    ]


def _resampled(
    layers: list[Image], window: Box, scene: Box, size_px: tuple[int, int]
) -> Sequence[Image]:
    """Halves a large window first, as interpolation alone would alias its detail."""
    part = window.within(scene)
    pixels = cv2.merge([each[part.slices] for each in layers])
    shrinkage = min(window.width / size_px[0], window.height / size_px[1])
    while shrinkage >= _HALVING_RATIO:
        pixels, shrinkage = halved(pixels), shrinkage / 2
    if part != window:
        down, across = pixels.shape[0] / part.height, pixels.shape[1] / part.width
        margins = zip(part.margins_in(window), (down, down, across, across), strict=True)
        above, below, left, right = (round(margin * scale) for margin, scale in margins)
        pixels = cv2.copyMakeBorder(pixels, above, below, left, right, cv2.BORDER_CONSTANT)
    return cv2.split(resized(pixels, size_px))
