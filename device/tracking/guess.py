"""A guess at the empty view from one stretch of frames alone, for want of any other.

A slow animal stays in the median of the frames, but its outline there is found in neither the
first frame nor the last. Integrating the slopes that those frames disown lifts out its shape, even
where no frame shows the ground, and leaves real scenery alone.
"""

import cv2
import numpy as np

from device.tracking.blobs import Blob, closed, find_blobs, outlined, square
from device.tracking.boxes import Box
from device.tracking.comparison import change
from device.tracking.ghosts import outline_share
from device.tracking.patches import filled_in
from device.tracking.pictures import median_picture
from wildspeed.arrays import Bools, Floats, Image


def guess_empty_view(samples: list[Image], usual: Image, threshold: Image, scene: Box) -> Image:
    ends = samples[0], samples[-1]
    guess, moved = usual.copy(), np.zeros_like(usual)
    for end in ends:
        for blob in find_blobs(change(end, usual), threshold, threshold, scene):
            moved[blob.box.slices] |= blob.mask
    if not moved.any():
        return guess
    lifted = _disowned_shade(ends, usual, cv2.dilate(moved, square(5)) > 0)
    for ghost in outlined((np.abs(lifted) > 0.5 * threshold).astype(np.uint8)):
        _paint_out(ghost, lifted, ends, guess, scene)
    # An animal that stood still from the start, or until the end, has its outline in that frame.
    for end in ends:
        for blob in find_blobs(change(end, guess), threshold, threshold, scene):
            if outline_share(blob, guess, end) > 0.75:
                np.copyto(guess[blob.box.slices], end[blob.box.slices], where=blob.mask > 0)
    return guess


def _disowned_shade(ends: tuple[Image, Image], usual: Image, moved: Bools) -> Floats:
    """What to add to the median picture to rid it of the slopes that neither end has."""
    divergence = np.zeros(usual.shape, np.float32)
    for axis in (0, 1):
        slopes = [
            np.diff(each.astype(np.int16), axis=axis, append=each.take([-1], axis))
            for each in (usual, *ends)
        ]
        divergence += np.diff(
            moved * (median_picture(slopes) - slopes[0]), axis=axis, prepend=np.int16(0)
        )
    return _solve_poisson(divergence)


def _solve_poisson(divergence: Floats) -> Floats:
    height, width = divergence.shape
    rows, columns = (2 * cv2.getOptimalDFTSize((side + 1) // 2) for side in (height, width))
    padded = np.pad(divergence, ((0, rows - height), (0, columns - width)))
    down, across = (
        2 - 2 * np.cos(np.pi * np.arange(n, dtype=np.float32) / n) for n in (rows, columns)
    )
    # The small constant makes the solution fade over a tenth of the picture.
    spectrum = -cv2.dct(padded) / (down[:, None] + across + np.float32((10 / width) ** 2))
    return cv2.idct(spectrum)[:height, :width]


def _paint_out(
    ghost: Blob, lifted: Floats, ends: tuple[Image, Image], guess: Image, scene: Box
) -> None:
    box = ghost.box.grown(8 + ghost.box.height // 4).within(scene)
    region = ghost.mask_over(Box.around([box, ghost.box]))
    if region.shape != (box.height, box.width):
        box = Box.around([box, ghost.box])
    shade, usual = lifted[box.slices], guess[box.slices]
    strong = (region > 0) & (np.abs(shade) > 0.3 * np.percentile(np.abs(shade[region > 0]), 95))
    hull = np.zeros_like(region)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(strong.astype(np.uint8))), (255,))
    outside = cv2.dilate(hull, square(7)) == 0
    if not outside.any():
        return
    around = filled_in(usual, outside)
    excess = around - cv2.blur(usual, (3, 3))
    typical = np.median(excess[strong])
    coat = (
        excess * np.sign(typical) > max(0.5 * abs(typical), 2 * np.median(np.abs(excess[outside])))
    ) & ~outside
    mask = cv2.morphologyEx(closed(coat.astype(np.uint8), 3), cv2.MORPH_OPEN, square(3))
    mask = cv2.dilate(mask, square(5)) > 0
    best, best_cost = cv2.convertScaleAbs(around), np.full_like(around, 0.45 * abs(typical))
    for candidate in (ends[0][box.slices], ends[1][box.slices]):
        cost = cv2.dilate(np.abs(cv2.blur(candidate, (3, 3)) - around), square(3))
        best, best_cost = np.where(cost < best_cost, candidate, best), np.minimum(cost, best_cost)
    np.copyto(usual, best, where=mask)
