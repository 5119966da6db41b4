"""The networks' input: a window on a frame, compared with three other pictures of its view."""

from collections.abc import Sequence

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import NEUTRAL, Pixels, halved, resized

# The networks are trained for these, so changing any of them means training them again.
PLANES = 12
# A plane is 8 bits: so many steps from NEUTRAL are an input of 1.
STEPS_A_UNIT = 64
# Differences are kept in half levels. Faint ones tell as much as strong ones, so are magnified.
_GAIN = 2
_SIGNED = np.arange(256) - NEUTRAL
_COMPANDED = np.rint(NEUTRAL + STEPS_A_UNIT * np.arcsinh(_SIGNED / 5) / 2).astype(np.uint8)
_COMPANDED_SIZES = _COMPANDED[np.arange(NEUTRAL, NEUTRAL + 256).clip(max=255)]
_NEUTRAL_SCALAR = np.full(4, float(NEUTRAL))
_SAMPLES_A_SIDE = 12
_HALVING_RATIO = 1.5


def in_whole_blocks(window: Box, size_px: tuple[int, int]) -> Box:
    """Returns the window, widened by the few pixels that let it be halved exactly."""
    step = 1 << _halvings(window, size_px)
    left, top, right, bottom = window
    return Box(left, top, right + (left - right) % step, bottom + (top - bottom) % step)


def cropped(
    pictures: Sequence[Pixels], window: Box, scene: Box, size_px: tuple[int, int]
) -> list[Pixels]:
    """Returns a window on each picture, with its redness at `size_px` and its levels at twice that.

    The window must meet `scene`, beyond which all is black.
    """
    fine_px, halvings = (2 * size_px[0], 2 * size_px[1]), _halvings(window, size_px)
    levels = _resampled([each.levels for each in pictures], window, scene, halvings, fine_px)
    redness = [each.redness for each in pictures if each.redness is not None]
    if len(redness) < len(pictures):
        return [Pixels(each, None) for each in levels]
    coarse = _resampled(redness, window.halved(), scene.halved(), halvings, size_px)
    return list(map(Pixels, levels, coarse))


def input_planes(crops: Sequence[Pixels]) -> Image:
    """Returns the planes for the `cropped` windows on a frame and its three backgrounds.

    They are three differences in redness; the frame less each background, and less its own median;
    the sizes of those four; and the frame. Sizes are taken at twice the resolution, where a spotted
    coat has not yet averaged to the shade of the ground.
    """
    height, width = crops[0].levels.shape
    fine = np.empty((9, height, width), np.uint8)
    _differences([each.levels for each in crops], fine[:4])
    shades, sizes = fine[:8].reshape(2, -1, width)
    cv2.absdiff(shades, _NEUTRAL_SCALAR, sizes)
    fine[8] = crops[0].levels
    planes = np.full((PLANES, height // 2, width // 2), NEUTRAL, np.uint8)
    planes[3:] = halved(fine.reshape(-1, width)).reshape(9, height // 2, -1)
    redness = [each.redness for each in crops if each.redness is not None]
    if len(redness) == len(crops):
        _differences(redness, planes[:3])
    rows = planes.reshape(PLANES, -1)
    for part, table in (rows[:7], _COMPANDED), (rows[7:11], _COMPANDED_SIZES):
        cv2.LUT(part, table, part)
    return planes


def _differences(layers: list[Image], planes: Image) -> None:
    """Fills planes with the first layer less each other one, and then itself, less their medians.

    The median takes out a change of exposure, or of the light on that part of the view.
    """
    own, *others = layers
    part = slice(2, None, len(own) // _SAMPLES_A_SIDE)
    samples = np.array([each[part, part] for each in (*others, own)], np.int16).reshape(4, -1)
    if not samples[-1].all():
        samples = samples[:, samples.any(axis=0)]
    samples[:-1] = samples[-1] - samples[:-1]
    samples.sort()
    medians = samples[:, (samples.shape[1] - 1) // 2].tolist() if samples.size else [0] * 4
    weights = -_GAIN, -_GAIN, -_GAIN, 0
    for plane, other, weight, median in zip(planes, (*others, own), weights, medians, strict=False):
        cv2.addWeighted(own, _GAIN, other, weight, NEUTRAL - _GAIN * median, plane)


def _halvings(window: Box, size_px: tuple[int, int]) -> int:
    """A large window is halved first, as interpolation alone would alias its detail."""
    shrinkage = min(window.width / size_px[0], window.height / size_px[1]) / 2
    return int(shrinkage / _HALVING_RATIO).bit_length()


def _resampled(
    layers: list[Image], window: Box, scene: Box, halvings: int, size_px: tuple[int, int]
) -> Sequence[Image]:
    part, step = window.within(scene), 1 << halvings
    if halvings and min(part.width, part.height) >= 2 * step:
        # Only whole blocks halve quickly, and without stretching.
        left = part.left + (window.left - part.left) % step
        top = part.top + (window.top - part.top) % step
        right, bottom = (
            part.right - (part.right - left) % step,
            part.bottom - (part.bottom - top) % step,
        )
        part = Box(left, top, right, bottom)
    slices = part.slices
    pixels = cv2.merge([halved(each[slices], halvings) for each in layers])
    if part != window:
        above, below, left, right = (margin >> halvings for margin in part.margins_in(window))
        pixels = cv2.copyMakeBorder(pixels, above, below, left, right, cv2.BORDER_CONSTANT)
    return cv2.split(resized(pixels, size_px))
