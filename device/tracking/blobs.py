"""Connected patches of change."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from device.tracking.boxes import Box
from wildspeed.arrays import Image

MAX_BLOBS = 40
MIN_AREA_PX = 30
# A blob is outlined where the change passes its threshold, but must somewhere be well above it.
_SEED_FACTOR = 1.6
_TENTHS = 10
_FAINT_STRENGTH, _PLAIN_STRENGTH = 1.5, 3.0
_MIN_SEED_PX = 8


@dataclass(frozen=True, slots=True)
class Blob:
    box: Box
    mask: Image  # over the box, with holes filled
    area_px: int
    # Its mean change, as a multiple of what noise and wind give there.
    strength: float = 1.0

    @property
    def faintness(self) -> float:
        """1 where parts of the body may well be invisible; 0 where its outline is plain."""
        return min(
            max(_PLAIN_STRENGTH - self.strength, 0.0) / (_PLAIN_STRENGTH - _FAINT_STRENGTH), 1.0
        )

    def thick_part(self, side_px: int) -> Image:
        """The centres of the squares of this side that fit in it."""
        return cv2.erode(
            self.mask, square(side_px), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
        )

    def within(self, box: Box) -> "Blob | None":
        part = self.box.within(box)
        mask = self.mask[part.shifted(-self.box.left, -self.box.top).slices]
        return Blob(part, mask, cv2.countNonZero(mask), self.strength) if mask.any() else None

    def mask_over(self, box: Box) -> Image:
        """The mask over a box that holds this blob's."""
        own = self.box
        margins = (
            own.top - box.top,
            box.bottom - own.bottom,
            own.left - box.left,
            box.right - own.right,
        )
        return cv2.copyMakeBorder(self.mask, *margins, cv2.BORDER_CONSTANT)


def outlined(mask: Image, origin: tuple[int, int] = (0, 0)) -> list[Blob]:
    """The largest patches of a mask, largest first."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
    areas = [(cv2.contourArea(contour), index) for index, contour in enumerate(contours)]
    blobs = []
    for area_px, index in sorted(areas, reverse=True)[:MAX_BLOBS]:
        if area_px < MIN_AREA_PX:
            break
        left, top, width, height = cv2.boundingRect(contours[index])
        filled = np.zeros((height, width), np.uint8)
        cv2.drawContours(filled, [contours[index]], 0, (255,), cv2.FILLED, offset=(-left, -top))
        blobs.append(
            Blob(Box(left, top, left + width, top + height), filled, cv2.countNonZero(filled))
        )
    return blobs


def find_blobs(change: Image, threshold: Image, seed_threshold: Image, scene: Box) -> list[Blob]:
    """Patches above `threshold` that are somewhere well above `seed_threshold`."""
    mask = cv2.compare(change[scene.slices], threshold[scene.slices], cv2.CMP_GT)
    blobs = []
    for blob in outlined(mask, (scene.left, scene.top)):
        part = blob.box.slices
        ratio = cv2.divide(change[part], seed_threshold[part], scale=_TENTHS) & blob.mask
        if np.count_nonzero(ratio > _SEED_FACTOR * _TENTHS) >= _MIN_SEED_PX:
            strength = cv2.sumElems(ratio)[0] / _TENTHS / blob.area_px
            blobs.append(Blob(blob.box, blob.mask, blob.area_px, strength))
    return blobs


def joined(blobs: list[Blob]) -> Blob:
    box = Box.around(blob.box for blob in blobs)
    mask = np.zeros((box.height, box.width), np.uint8)
    for blob in blobs:
        mask[blob.box.shifted(-box.left, -box.top).slices] |= blob.mask
    area_px = sum(blob.area_px for blob in blobs)
    return Blob(box, mask, area_px, sum(blob.strength * blob.area_px for blob in blobs) / area_px)


def grouped(blobs: list[Blob]) -> list[Blob]:
    """Joins the pieces into which a body breaks where it matches the ground behind it."""
    groups: list[Blob] = []
    for blob in blobs:
        for index, group in enumerate(groups):
            if _is_piece_of(blob, group):
                groups[index] = joined([group, blob])
                break
        else:
            groups.append(blob)
    return groups


def stand_side_by_side(larger: Blob, smaller: Blob) -> bool:
    """Two animals that came as one, rather than the two ends of one behind a stem."""
    one, other = larger.box, smaller.box
    if smaller.area_px < 0.4 * larger.area_px or other.height < 0.7 * one.height:
        return False
    upright = min(one.height / one.width, other.height / other.width) > 1.6
    abreast = Box.around([one, other]).width > 0.7 * one.height
    return (upright and abreast) or one.gaps(other)[0] > one.height


def _is_piece_of(piece: Blob, body: Blob) -> bool:
    columns, rows = piece.box.gaps(body.box)
    size_px: float = body.area_px**0.5
    gap = max(columns, 1.5 * rows) / size_px
    if gap > 1:
        return False
    if (faintness := min(body.faintness, piece.faintness)) and gap < faintness:
        return True
    if piece.area_px < 0.3 * body.area_px:
        return gap < 0.35
    stacked = -columns > 0.6 * min(piece.box.width, body.box.width)
    return stacked and gap < 0.2


@cache
def square(side_px: int) -> Image:
    return np.ones((side_px, side_px), np.uint8)


def closed(mask: Image, side_px: int) -> Image:
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(side_px | 1))
