"""From a blurred blob to the sharp outline of the body in it."""

import cv2
import numpy as np

from device.tracking.blobs import Blob, closed, outlined, square, stand_side_by_side
from device.tracking.boxes import Box
from wildspeed.arrays import Image

# A stem sways about this far either way.

_SWAY = np.ones((1, 9), np.uint8)


def sharpened(blob: Blob, levels: Image, empty: Image, threshold: Image, change: float) -> Image:
    """The pictures cover the blob's box, and `change` is the blob's mean."""
    difference = cv2.absdiff(levels, empty)
    marked: Image = (difference > change / 2) * blob.mask
    contrast = cv2.mean(difference, marked)[0]
    # An outline lies where the difference falls to half its height.
    nearby = np.minimum(cv2.dilate(difference, square(3)), int(contrast))
    # Haze and dappled light are far fainter than the body.
    limit = np.maximum(np.maximum(nearby, int(0.4 * contrast)), threshold) >> 1
    strong = cv2.compare(difference, limit, cv2.CMP_GT) & blob.mask
    size_px = cv2.countNonZero(strong) ** 0.5
    trunk = cv2.morphologyEx(strong, cv2.MORPH_OPEN, square(max(5, int(size_px / 6) | 1)))
    mask = trunk | (strong & _novel(levels, empty, threshold))
    return mask if cv2.countNonZero(mask) > 0.05 * blob.area_px else blob.mask


def _novel(levels: Image, empty: Image, threshold: Image) -> Image:
    """Where a frame shows a shade that the empty view lacks close by, so is no swaying stem."""
    lighter = cv2.subtract(levels, cv2.dilate(empty, _SWAY))
    darker = cv2.subtract(cv2.erode(empty, _SWAY), levels)
    return cv2.compare(cv2.blur(cv2.add(lighter, darker), (3, 5)), threshold >> 2, cv2.CMP_GT)


def bodies_in(mask: Image, faintness: float) -> list[Image]:
    """Usually one: without specks, and with gaps closed where a faint body matches the ground."""
    side_px = max(3, int(cv2.countNonZero(mask) ** 0.5 * (0.05 + 0.3 * faintness))) | 1
    margin = side_px // 2
    padded = cv2.copyMakeBorder(mask, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    whole = closed(padded, side_px)[margin:-margin, margin:-margin].copy()
    contours, _ = cv2.findContours(whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(contours) < 2:
        return [whole]
    areas = [cv2.contourArea(contour) for contour in contours]
    least = 0.02 * max(areas)
    specks = [contour for contour, area in zip(contours, areas, strict=True) if area < least]
    cv2.drawContours(whole, specks, -1, (0,), cv2.FILLED)
    if sorted(areas)[-2] > 0.3 * max(areas):
        pieces = outlined(whole)
        if len(pieces) > 1 and stand_side_by_side(pieces[0], pieces[1]):
            return [
                piece.mask_over(Box(0, 0, whole.shape[1], whole.shape[0])) for piece in pieces[:2]
            ]
    return [whole]
