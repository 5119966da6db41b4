"""Tells an animal's cast shadow from its body.

A shadow darkens the ground and keeps its texture, whereas a body replaces it. From a low camera a
shadow is a flat band at the bottom of the silhouette, so texture is compared row by row.
"""

import cv2
import numpy as np

from wildspeed.arrays import Image

_STEP_PX = 3
_INNER = np.ones((1, _STEP_PX + 3), np.uint8)
_DARKENING_LEVELS = (4,), (80,)
# The share of the ground's texture that must survive, and by how many standard errors.
_KEPT_TEXTURE = 0.35
_LEAST_Z = 2.0


def sheerness(levels: Image, empty: Image, mask: Image) -> float:
    """How well the texture within a mask correlates with the ground's."""
    if levels.shape[1] <= _STEP_PX:
        return 0.0
    seen, ground = _steps(levels), _steps(empty)
    inner = mask[:, _STEP_PX:] & mask[:, :-_STEP_PX]
    seen_size, ground_size = (cv2.norm(each, cv2.NORM_L2, inner) for each in (seen, ground))
    gap = cv2.norm(seen, ground, cv2.NORM_L2, inner)
    return (seen_size**2 + ground_size**2 - gap**2) / (2 * seen_size * ground_size + 1)


def _steps(levels: Image) -> Image:
    return cv2.subtract(levels[:, _STEP_PX:], levels[:, :-_STEP_PX], dtype=cv2.CV_32F)


def find_shadow(levels: Image, empty: Image, mask: Image) -> Image | None:
    """The part of a silhouette's mask that is shadow, if any is."""
    darkening = cv2.subtract(empty, levels)
    dark = cv2.erode(cv2.inRange(darkening, *_DARKENING_LEVELS) & mask, _INNER)
    dark[: len(dark) // 3] = 0
    if cv2.countNonZero(dark) < 10 or levels.shape[1] < 3 * _STEP_PX:
        return None
    inner = dark[:, 1 : 1 - _STEP_PX]
    seen, ground = (_steps(each).clip(-20, 20) for each in (levels, empty))
    support = (seen - _KEPT_TEXTURE * ground) * ground * (inner > 0)
    from_bottom = support.sum(axis=1)[::-1].cumsum()
    first_row, middle_row = (
        len(dark) - 1 - int((from_bottom >= share * from_bottom.max()).argmax())
        for share in (0.93, 0.5)
    )
    if from_bottom.max() <= _LEAST_Z * cv2.norm(support[first_row:]):
        return None
    depth = cv2.mean(darkening[first_row:], dark[first_row:])[0]
    shadow = (
        cv2.inRange(darkening, (0,), (1.25 * depth + 3,))
        & mask
        & cv2.compare(levels, cv2.add(empty, (3,)), cv2.CMP_LT)
    )
    # Legs as dark as the shadow cannot be seen within it, and are taken to end at its middle.
    above = max(first_row - 2, 0)
    legs = (darkening[max(above - 1, 0)] > 0.7 * depth) & (shadow[max(above - 1, 0)] > 0)
    shadow[:above], shadow[: middle_row + 1, legs] = 0, 0
    return shadow
