"""An animal's outline in one frame, and the landmarks that place it."""

from dataclasses import dataclass
from enum import IntFlag

import cv2
import numpy as np

from device.tracking import comparison
from device.tracking.background import Background
from device.tracking.blobs import Blob, find_blobs, grouped, square
from device.tracking.boxes import Box
from device.tracking.pictures import Picture
from wildspeed.arrays import Image

_SQUARE_3 = square(3)


class Side(IntFlag):
    LEFT = 1
    TOP = 2
    RIGHT = 4
    BOTTOM = 8


@dataclass(frozen=True, slots=True)
class Silhouette:
    box: Box
    area_px: float
    # The centre of the trunk, which legs, tail and head hardly move.
    core_u: float
    core_v: float
    back_v: float
    foot_v: float
    # The change within it, as a multiple of the threshold.
    strength: float
    # The sides at which the frame cuts it.
    cut: int

    @property
    def size_px(self) -> float:
        return float(self.area_px**0.5)


class Foreground:
    """What one frame shows that its background does not."""

    def __init__(self, picture: Picture, background: Background) -> None:
        self.picture = picture
        self.scene = background.scene
        self._threshold = background.threshold
        self._empty = comparison.relit(background.levels, picture.levels)
        self._change = comparison.change(picture.levels, self._empty)
        self.blobs = grouped(find_blobs(self._change, self._threshold, self.scene))

    def silhouette(self, blob: Blob) -> Silhouette:
        part = blob.box.slices
        mask = self._sharpened(blob)
        strength = (
            cv2.mean(self._change[part], blob.mask)[0]
            / cv2.mean(self._threshold[part], blob.mask)[0]
        )
        return _landmarks(mask, blob.box, strength, self.sides_cut(blob.box))

    def sides_cut(self, box: Box) -> int:
        scene = self.scene
        touches = (
            box.left <= scene.left,
            box.top <= scene.top,
            box.right >= scene.right,
            box.bottom >= scene.bottom,
        )
        return touches[0] + 2 * touches[1] + 4 * touches[2] + 8 * touches[3]

    def _sharpened(self, blob: Blob) -> Image:
        """A blob is blurred. The true outline is where the difference falls to half its height."""
        part = blob.box.slices
        difference = cv2.absdiff(self.picture.levels[part], self._empty[part])
        limit = np.maximum(cv2.dilate(difference, _SQUARE_3), self._threshold[part]) >> 1
        mask = cv2.compare(difference, limit, cv2.CMP_GT) & blob.mask
        mask = cv2.morphologyEx(
            mask, cv2.MORPH_CLOSE, _SQUARE_3, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
        )
        mask |= cv2.erode(blob.mask, square(7), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        return mask if cv2.countNonZero(mask) > 0.15 * blob.area_px else blob.mask


def _landmarks(mask: Image, box: Box, strength: float, cut: int) -> Silhouette:
    area_px = cv2.countNonZero(mask)
    side_px = int(0.55 * area_px**0.5) | 1
    density = cv2.blur(mask, (side_px, side_px), borderType=cv2.BORDER_CONSTANT)
    core = cv2.moments(cv2.subtract(density, 0.55 * int(density.max())))
    core_u, core_v = core["m10"] / core["m00"], core["m01"] / core["m00"]
    reach_px = 2.5 * (core["mu20"] / core["m00"]) ** 0.5 + 2
    under = mask[:, max(0, int(core_u - reach_px)) : int(core_u + reach_px) + 1]
    widths = cv2.reduce(under, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F).ravel() / 255
    row = int(core_v)
    back_v = row - np.minimum(widths[:row] / (0.5 * widths.max() + 1e-6), 1).sum()
    feet = np.flatnonzero(widths >= min(max(2, 0.04 * area_px**0.5), widths.max()))
    left, top, width, height = cv2.boundingRect(mask)
    return Silhouette(
        Box(left, top, left + width, top + height).shifted(box.left, box.top),
        area_px,
        box.left + core_u + 0.5,
        box.top + core_v + 0.5,
        box.top + float(back_v),
        box.top + float(feet[-1]) + 1,
        strength,
        cut,
    )
