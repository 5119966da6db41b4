"""What one frame shows that its background does not."""

import cv2
import numpy as np

from device.tracking import comparison
from device.tracking.background import Background
from device.tracking.blobs import Blob, closed, find_blobs, grouped, square
from device.tracking.pictures import Picture
from device.tracking.shadows import find_shadow, sheerness
from device.tracking.silhouettes import Looks, Silhouette, silhouette_of
from wildspeed.arrays import Image

_CLOSE = 0.3
_CUT = 0.4
_NOV = 2


class Foreground:
    def __init__(self, picture: Picture, background: Background, last: "Foreground | None") -> None:
        self.picture = picture
        self.scene = background.scene
        self._background = background
        self._empty = comparison.relit(background.levels, picture.levels)
        self._change = comparison.change(picture.levels, self._empty)
        self._last_change: Image = last._change if last else np.zeros_like(self._change)
        self.blobs = grouped(
            find_blobs(
                self._change, background.faint_threshold, background.wind_threshold, self.scene
            )
        )

    def outline(self, blob: Blob) -> tuple[Silhouette, Image]:
        """A blob's sharp silhouette without its shadow, and the mask over the silhouette's box."""
        part = blob.box.slices
        levels, empty = self.picture.levels[part], self._empty[part]
        wind = self._background.wind_threshold[part]
        change = cv2.mean(self._change[part], blob.mask)[0]
        threshold = np.maximum(
            self._background.faint_threshold[part], np.minimum(wind, int(0.7 * change))
        )
        difference = cv2.absdiff(levels, empty)
        peak = cv2.mean(difference, cv2.compare(difference, (change / 2,), cv2.CMP_GT) & blob.mask)[
            0
        ]
        mask = _without_specks(_sharpened(blob, levels, empty, threshold, peak))
        if (shadow := find_shadow(levels, empty, mask)) is not None:
            body = cv2.subtract(mask, shadow)
            if cv2.countNonZero(body) > 0.15 * cv2.countNonZero(mask):
                mask = _without_specks(body)
        shade, ground_shade, contrast = (
            cv2.mean(each, mask)[0] for each in (levels, empty, difference)
        )
        looks = Looks(
            shade=shade,
            strength=cv2.mean(self._change[part], mask)[0] / cv2.mean(wind, mask)[0],
            evenness=abs(shade - ground_shade) / max(contrast, 1),
            sheerness=sheerness(levels, empty, mask),
            stir=cv2.norm(self._change[part], self._last_change[part], cv2.NORM_L1, blob.mask)
            / max(change * blob.area_px, 1),
        )
        left, top, width, height = cv2.boundingRect(mask)
        mask = mask[top : top + height, left : left + width]
        return silhouette_of(
            mask, (blob.box.left + left, blob.box.top + top), self.scene, looks
        ), mask


def _sharpened(blob: Blob, levels: Image, empty: Image, threshold: Image, contrast: float) -> Image:
    """A blob is blurred. The true outline is where the difference falls to half its height."""
    difference = cv2.absdiff(levels, empty)
    nearby = np.minimum(cv2.dilate(difference, square(3)), int(1.0 * contrast))
    limit = np.maximum(np.maximum(nearby, int(_CUT * contrast)), threshold) >> 1
    mask = cv2.compare(difference, limit, cv2.CMP_GT) & blob.mask
    size_px = cv2.countNonZero(mask) ** 0.5
    # A swaying stem shows nothing that the empty view does not have close by.
    along = np.ones((1, 9), np.uint8)
    novelty = cv2.subtract(levels, cv2.dilate(empty, along)) | cv2.subtract(
        cv2.erode(empty, along), levels
    )
    novel = cv2.compare(cv2.blur(novelty, (3, 5)), threshold >> _NOV, cv2.CMP_GT)
    thick = cv2.morphologyEx(closed(mask, 3), cv2.MORPH_OPEN, square(max(5, int(size_px / 6) | 1)))
    mask = closed(mask & (novel | thick), max(3, int(size_px * (0.05 + _CLOSE * blob.faintness))))
    return mask if cv2.countNonZero(mask) > 0.05 * blob.area_px else blob.mask


def _without_specks(mask: Image) -> Image:
    """Taking a shadow away leaves specks and slivers behind."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(contour) for contour in contours]
    least = 0.02 * max(areas)
    specks = [contour for contour, area in zip(contours, areas, strict=True) if area < least]
    return cv2.drawContours(mask, specks, -1, (0,), cv2.FILLED)
