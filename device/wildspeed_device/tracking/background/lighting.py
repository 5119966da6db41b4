"""Puts one picture of a view under another's exposure, lamp or haze."""

import math

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import NEUTRAL, enlarged, halved


def at_gain_of(levels: Image, like: Image) -> Image:
    """Returns a picture at the exposure of another."""
    steps = (like[::16, ::16].astype(np.int16) - levels[::16, ::16]).ravel()
    return cv2.add(levels, float(np.partition(steps, len(steps) // 2)[len(steps) // 2]))


def relit(levels: Image, like: Image, scene: Box) -> Image:
    """Returns a picture under the lighting of another."""
    shift = cv2.addWeighted(halved(like, 4), 1, halved(levels, 4), -1, NEUTRAL)
    # Information strips do not follow the light, so the rows that meet them are left out.
    above, below = (
        math.ceil(rows * len(shift) / len(levels))
        for rows in (scene.top, len(levels) - scene.bottom)
    )
    if above + below >= len(shift):
        above = below = 0
    lighting = cv2.copyMakeBorder(
        _lighting(shift[above : len(shift) - below]), above, below, 0, 0, cv2.BORDER_REPLICATE
    )
    return cv2.addWeighted(levels, 1, enlarged(lighting, levels), 1, -NEUTRAL)


def _lighting(shift: Image) -> Image:
    """Returns the smooth part of a difference: a wide median, refined by its inliers."""
    reach = max(shift.shape) // 4 + 1
    padded = cv2.copyMakeBorder(shift, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    rest = (
        shift.astype(np.float32) - cv2.medianBlur(padded, 2 * reach + 1)[reach:-reach, reach:-reach]
    )
    # Fog and lamp light change quickly with distance, which is to say from row to row.
    ordered = np.sort(rest, axis=1)
    third = ordered.shape[1] // 3
    rest -= np.minimum(np.maximum(ordered[:, third], 0), ordered[:, -1 - third])[:, None]
    for window in ((reach | 1, reach // 2 | 1), (5, 5), (3, 3)):
        sizes = np.abs(rest)
        limit = 1 + 4 * np.partition(sizes, sizes.size // 2, axis=None)[sizes.size // 2]
        inliers = (sizes <= limit).astype(np.float32)
        rest -= cv2.blur(rest * inliers, window) / (cv2.blur(inliers, window) + 0.1)
    return cv2.convertScaleAbs(np.asarray(shift - rest))
