"""An animal's outline in one frame, as the landmarks that place it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from device.tracking.boxes import Box
from wildspeed.arrays import Image

# The sides at which the frame can cut a silhouette, as bits.

LEFT, TOP, RIGHT, BOTTOM = 1, 2, 4, 8


class Looks(NamedTuple):
    shade: float  # its mean level
    # The change within it, as a multiple of what noise and wind give there.
    strength: float
    faintness: float  # as of its blob
    # 1 if it is all lighter or all darker than the ground; 0 if light was only moved about.
    evenness: float
    # Near 1 for a body, and less for a tangle of stems.
    solidity: float
    # Near 1 if the ground's texture shows through it, as through a patch of sun or shade.
    sheerness: float
    # How much of its change is new since a moment ago.
    stir: float


@dataclass(frozen=True, slots=True)
class Silhouette:
    box: Box
    area_px: float
    # The centre of the trunk, which legs, tail and head hardly move.
    core_u: float
    core_v: float
    back_v: float
    foot_v: float
    looks: Looks
    cut: int

    @property
    def size_px(self) -> float:
        return float(self.area_px**0.5)

    @property
    def weight(self) -> float:
        return self.area_px * max(self.looks.strength, 1.0)


def silhouette_of(
    mask: Image, corner: tuple[int, int], scene: Box, looks: Looks, shadow_v: int
) -> Silhouette:
    """`mask` is tight around the silhouette, and `corner` is its left and top in the picture.

    Feet touch their shadow, so reach at least to `shadow_v`, where it begins, even if unseen.
    """
    area_px = cv2.countNonZero(mask)
    core_u, core_v, half_length_px = _core(mask, area_px)
    under = mask[:, max(0, int(core_u - half_length_px)) : int(core_u + half_length_px) + 1]
    widths = cv2.reduce(under, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F).ravel()
    widest = max(float(widths.max()), 1.0)
    row = int(core_v)
    back_v = row - float(np.minimum(widths[:row], widest / 2).sum()) / (widest / 2)
    wide_enough = widths[::-1] >= min(255 * max(2, 0.02 * area_px**0.5), widest)
    left, top = corner
    box = Box(left, top, left + mask.shape[1], top + mask.shape[0])
    return Silhouette(
        box=box,
        area_px=area_px,
        core_u=left + core_u + 0.5,
        core_v=top + core_v + 0.5,
        back_v=top + back_v,
        foot_v=max(box.bottom - int(wide_enough.argmax()), min(shadow_v, box.bottom + box.height)),
        looks=looks,
        cut=sides_cut(box, scene),
    )


def sides_cut(box: Box, scene: Box) -> int:
    return (
        LEFT * (box.left <= scene.left + 1)
        + TOP * (box.top <= scene.top + 1)
        + RIGHT * (box.right >= scene.right - 1)
        + BOTTOM * (box.bottom >= scene.bottom - 1)
    )


def density(mask: Image, area_px: int) -> Image:
    """How full of mask a square about as thick as the trunk is, at each pixel."""
    side_px = min(int(0.55 * area_px**0.5), 255) | 1
    return cv2.blur(mask, (side_px, side_px), borderType=cv2.BORDER_CONSTANT)


def _core(mask: Image, area_px: int) -> tuple[float, float, float]:
    """The thick part's centre, to a small fraction of a pixel, and its half length."""
    fullness = density(mask, area_px)
    least = int(0.55 * fullness.max())
    core = cv2.moments(np.maximum(fullness, least) - least)
    mass = max(core["m00"], 1.0)
    return core["m10"] / mass, core["m01"] / mass, 2.5 * math.sqrt(max(core["mu20"], 0) / mass) + 2
