"""The empty view behind a stretch of frames.

The stretch's own median has the right light and the right leaves, but holds any animal that
lingered. Views from other times show what lies behind it.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from device.tracking import comparison
from device.tracking.blobs import Blob, find_blobs, square
from device.tracking.boxes import Box
from device.tracking.ghosts import outline_share
from device.tracking.guess import guess_empty_view
from device.tracking.pictures import median_picture, scene_box
from wildspeed.arrays import Image

MAX_SAMPLES = 7


@dataclass(frozen=True)
class View:
    """What a stretch of frames usually shows."""

    levels: Image
    # Each cell's usual difference between frames. One frame alone has none.
    unrest: Image | None
    infrared: bool | None


@dataclass(frozen=True)
class Summary:
    view: View
    samples: list[Image]  # under one lighting, in time order

    @classmethod
    def of(cls, pictures: list[Image], infrared: bool | None) -> "Summary":
        chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), MAX_SAMPLES)).round()
        middle = pictures[int(chosen[len(chosen) // 2])]
        samples = [pictures[int(index)] for index in chosen]
        samples = [each if each is middle else comparison.relit(each, middle) for each in samples]
        if len(samples) == 1:
            return cls(View(middle, None, infrared), samples)
        usual = median_picture(samples) if len(samples) > 2 else middle
        return cls(View(usual, comparison.unrest(list(pairwise(samples))), infrared), samples)


@dataclass(frozen=True)
class Background:
    levels: Image
    threshold: Image  # of `comparison.change`
    scene: Box


def build_background(own: Summary, others: list[View], occupied: list[Box]) -> Background:
    """`occupied` are the places where animals are known to be, though they may not move."""
    usual = own.view.levels
    scene = scene_box(usual)
    noise = _noise(own.view, others)
    threshold = comparison.threshold(noise, usual)
    if others:
        empty = _consensus(others, usual)
        staleness = comparison.without_animals(comparison.unrest([(empty, usual)]))
        stale_threshold = comparison.threshold(np.maximum(noise, staleness), usual)
    else:
        empty, stale_threshold = guess_empty_view(own.samples, usual, threshold, scene), threshold
    if len(own.samples) == 1:
        threshold = stale_threshold
    levels, restless = usual.copy(), threshold.copy()
    for blob in find_blobs(comparison.change(usual, empty), stale_threshold, scene):
        if _is_animal(blob, own, empty, threshold, occupied):
            margin_px = 2 + int(0.15 * blob.area_px**0.5)
            box = blob.box.grown(margin_px).within(scene)
            mask = cv2.dilate(blob.mask_over(box), square(2 * margin_px + 1)) > 0
            np.copyto(levels[box.slices], empty[box.slices], where=mask)
            np.copyto(restless[box.slices], stale_threshold[box.slices], where=mask)
    return Background(levels, restless, scene)


def _noise(own: View, others: list[View]) -> Image:
    if own.unrest is None:
        return np.zeros_like(comparison.cells(own.levels))
    noise = comparison.without_animals(own.unrest)
    elsewhen = [view.unrest for view in others if view.unrest is not None]
    if len(elsewhen) < 2:
        return noise
    # A lone plant that is restless in every stretch is no animal.
    always = np.minimum.reduce([own.unrest, *elsewhen])
    return np.maximum(noise, always)


def _consensus(others: list[View], usual: Image) -> Image:
    views = others[:3] if len(others) >= 3 else others[:1]
    return median_picture([comparison.relit(view.levels, usual) for view in views])


def _is_animal(
    blob: Blob, own: Summary, empty: Image, threshold: Image, occupied: list[Box]
) -> bool:
    """Is this in the stretch's median and alive, rather than gone from it or merely new?"""
    share = outline_share(blob, own.view.levels, empty)
    if any(max(blob.box.share_in(box), box.share_in(blob.box)) > 0.5 for box in occupied):
        return share > 0.3
    if len(own.samples) == 1:
        return share > 0.5
    return share > 0.45 and _stirs(blob, own, threshold)


def _stirs(blob: Blob, own: Summary, threshold: Image) -> bool:
    part = blob.box.slices
    lightest, darkest = (
        extreme.reduce([each[part] for each in own.samples]) for extreme in (np.maximum, np.minimum)
    )
    moved = cv2.compare(comparison.change(lightest, darkest) // 2, threshold[part], cv2.CMP_GT)
    return cv2.countNonZero(moved & blob.mask) > 0.03 * blob.area_px
