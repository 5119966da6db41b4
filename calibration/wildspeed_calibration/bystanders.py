"""Hides people in a photo of the view. Merging photos removes only those who move about."""

import math

import cv2
import numpy as np

from wildspeed.arrays import Image
from wildspeed.crops import Box
from wildspeed.people.evidence import person_log_odds

# The sides of the squares that are searched, as shares of the picture's shorter side.
_SIDES = (0.36, 0.6, 1.0)
_SEARCH_WIDTH_PX = 640
_BLURRED_WIDTH_PX = 12
# As a share of the width. A square may hold only half of the person.
_MARGIN = 0.08


def hide_people(rgb: Image) -> tuple[Image, float]:
    """Returns the picture, blurred from top to bottom where a person is, and that share of it."""
    height, width = rgb.shape[:2]
    grey = _resized(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), min(width, _SEARCH_WIDTH_PX))
    sides_px = (share * min(height, width) for share in _SIDES)
    squares = [each for side_px in sides_px for each in _squares(side_px / width, side_px / height)]
    hidden, columns = np.zeros(width, bool), np.linspace(0, 1, width)
    for (left, _, across, _), odds in zip(squares, person_log_odds(grey, squares), strict=True):
        hidden |= (odds > 0) & (abs(columns - left - across / 2) < across / 2 + _MARGIN)
    if not hidden.any():
        return rgb, 0.0
    coarse = _resized(rgb, _BLURRED_WIDTH_PX)
    blurred = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.where(hidden[:, None], blurred, rgb), float(hidden.mean())


def _squares(across: float, down: float) -> list[Box]:
    lefts = np.linspace(0, 1 - across, math.ceil(2.5 * (1 - across) / across) + 1)
    tops = np.linspace(0, 0.8 * (1 - down), math.ceil((1 - down) / down) + 1)
    return [(left, top, across, down) for left in lefts.tolist() for top in tops.tolist()]


def _resized(image: Image, width_px: int) -> Image:
    size_px = width_px, max(round(width_px * image.shape[0] / image.shape[1]), 1)
    return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA)
