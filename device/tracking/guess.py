"""A guess at the empty view from one stretch of frames alone, for want of any other."""

import cv2
import numpy as np

from device.tracking.blobs import Blob, closed, find_blobs, outlined, square
from device.tracking.boxes import Box
from device.tracking.comparison import change
from wildspeed.arrays import Bools, Floats, Image


def guess_empty_view(samples: list[Image], usual: Image, threshold: Image, scene: Box) -> Image:
    """A slow animal stays in the median. What it hid shows in the first frame or the last."""
    first, last = samples[0], samples[-1]
    moved = np.zeros_like(usual)
    for end in (first, last):
        for blob in find_blobs(change(end, usual), threshold, scene):
            moved[blob.box.slices] |= blob.mask
    guess = usual.copy()
    for region in _regions(moved):
        box = region.box.grown(max(6, region.box.height // 4)).within(scene)
        part = box.slices
        guess[part] = _cleared(
            first[part], last[part], usual[part], moved[part], region.mask_over(box)
        )
    return guess


def _regions(moved: Image) -> list[Blob]:
    """Convex patches that hold each animal's leading and trailing ends, and the body between."""
    bridged = moved.copy()
    blobs = outlined(moved)
    for index, blob in enumerate(blobs):
        for other in blobs[:index]:
            columns, rows = blob.box.gaps(other.box)
            height_px = max(blob.box.height, other.box.height)
            if columns < 2 * height_px and -rows > 0.5 * min(blob.box.height, other.box.height):
                ends = (tuple(map(int, end.box.centre)) for end in (blob, other))
                cv2.line(bridged, *ends, (255,))
    regions = outlined(closed(bridged, 5))
    for region in regions:
        cv2.fillConvexPoly(region.mask, cv2.convexHull(cv2.findNonZero(region.mask)), (255,))
    return regions


def _cleared(first: Image, last: Image, usual: Image, moved: Image, region: Image) -> Image:
    outside = cv2.dilate(region, square(3)) == 0
    if not outside.any():
        return usual
    around = _filled_in(usual, outside)
    side_px = max(5, len(usual) // 12) | 1
    first_cost, last_cost = (
        cv2.blur(
            np.abs(cv2.blur(end, (3, 3)) - around) + 0.2 * cv2.absdiff(end, usual),
            (side_px, side_px),
        )
        for end in (first, last)
    )
    first_is_ground = first_cost < last_cost
    ground, animal = np.where(first_is_ground, first, last), np.where(first_is_ground, last, first)
    cleared = np.where(moved > 0, ground, usual)
    lingered = (moved > 0) & (cv2.absdiff(usual, animal) < cv2.absdiff(usual, ground))
    if lingered.sum() < 0.1 * np.count_nonzero(moved):
        return cleared
    hidden = _never_uncovered(cleared, around, outside, animal[lingered])
    return np.where(hidden, cv2.convertScaleAbs(around), cleared)


def _never_uncovered(cleared: Image, around: Floats, outside: Bools, coat: Image) -> Bools:
    """Pixels that still look much more like the animal than like the ground about them."""
    smooth = cv2.blur(cleared, (3, 3))
    excess = np.abs(smooth - around)
    unlike_ground = excess > 3 + 2.5 * np.median(excess[outside])
    darkest, lightest = np.percentile(coat, [5, 95])
    like_coat = np.abs(smooth - np.clip(smooth, darkest, lightest)) < 0.5 * excess
    mask = (unlike_ground & like_coat & ~outside).astype(np.uint8)
    mask = cv2.morphologyEx(closed(mask, 3), cv2.MORPH_OPEN, square(3))
    return np.asarray(cv2.dilate(mask, square(3)) > 0)


def _filled_in(levels: Image, known: Bools) -> Floats:
    """The picture's smooth shade, carried along rows into the unknown part as ground and sky run."""
    weights = known.astype(np.float32)
    weighted = levels * weights
    total, weight = np.full_like(weights, 1e-6 * levels[known].mean()), np.full_like(weights, 1e-6)
    width = levels.shape[1]
    for window, trust in (
        ((width // 4 | 1, 3), 1.0),
        ((2 * width + 1, 5), 0.2),
        ((width | 1, len(levels) | 1), 0.002),
    ):
        total += trust * cv2.blur(weighted, window, borderType=cv2.BORDER_CONSTANT)
        weight += trust * cv2.blur(weights, window, borderType=cv2.BORDER_CONSTANT)
    return total / weight
