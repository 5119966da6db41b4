"""Tells shadows and patches of light from bodies.

A change of light keeps the ground's texture, whereas a body replaces it.
"""

import cv2
import numpy as np

from wildspeed.arrays import Image

_STEP_PX = 3
_INNER = np.ones((1, _STEP_PX + 3), np.uint8)
_DARKENING_LEVELS = (4,), (80,)
_STEEPEST_LEVELS = 20
# The share of the ground's texture that must survive, and by how many standard errors.
_KEPT_TEXTURE = 0.35
_LEAST_Z = 2.0


class Texture:
    """Steps in shade along the rows of one patch, in a frame and in the empty view.

    From a low camera a shadow is a flat band, so its own outline hardly disturbs them.
    """

    def __init__(self, levels: Image, empty: Image) -> None:
        self._levels, self._empty = levels, empty
        self._seen, self._ground = (
            np.subtract(each[:, _STEP_PX:], each[:, :-_STEP_PX], dtype=np.float32)
            for each in (levels, empty)
        )

    def sheerness(self, mask: Image) -> float:
        """How well the texture within a mask correlates with the ground's."""
        if not self._seen.size:
            return 0.0
        inner = cv2.bitwise_and(mask[:, _STEP_PX:], mask[:, :-_STEP_PX])
        seen, ground = (cv2.norm(each, cv2.NORM_L2, inner) for each in (self._seen, self._ground))
        gap = cv2.norm(self._seen, self._ground, cv2.NORM_L2, inner)
        return (seen**2 + ground**2 - gap**2) / (2 * seen * ground + 1)

    def without_shadow(self, mask: Image) -> tuple[Image, int]:
        """The body alone, and the row at which its shadow begins, or 0 if it has none."""
        darkening = cv2.subtract(self._empty, self._levels)
        dark = cv2.erode(cv2.inRange(darkening, *_DARKENING_LEVELS) & mask, _INNER)
        dark[: len(dark) // 3] = 0
        if not (rows := self._shadow_rows(dark)):
            return mask, 0
        first, middle = rows
        depth = cv2.mean(darkening[first:], dark[first:])[0]
        shadow = cv2.inRange(darkening, (1,), (1.25 * depth + 3,)) & mask
        # Legs as dark as the shadow cannot be seen within it, and are taken to end at its middle.
        above = max(first - 3, 0)
        legs = (darkening[above] > 0.7 * depth) & (shadow[above] > 0)
        shadow[: above + 1], shadow[: middle + 1, legs] = 0, 0
        body = cv2.subtract(mask, shadow)
        return (
            (body, first) if cv2.countNonZero(body) > 0.15 * cv2.countNonZero(mask) else (mask, 0)
        )

    def _shadow_rows(self, dark: Image) -> tuple[int, int] | None:
        """The first and middle rows of a low band whose dark pixels keep their texture."""
        if dark.shape[1] < 3 * _STEP_PX or cv2.countNonZero(dark) < 10:
            return None
        seen, ground = (
            np.maximum(np.minimum(each, _STEEPEST_LEVELS), -_STEEPEST_LEVELS)
            for each in (self._seen, self._ground)
        )
        support = (seen - _KEPT_TEXTURE * ground) * ground * (dark[:, 1 : 1 - _STEP_PX] > 0)
        from_bottom = support.sum(axis=1)[::-1].cumsum()
        most = from_bottom.max()
        if most <= 0:
            return None
        first, middle = (
            len(dark) - 1 - int((from_bottom >= share * most).argmax()) for share in (0.93, 0.5)
        )
        return (first, middle) if most > _LEAST_Z * cv2.norm(support[first:]) else None
