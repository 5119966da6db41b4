"""The empty view behind a stretch of frames.

The stretch's own median has the right light and the right leaves, but holds any animal that
lingered. Views from other times show what lies behind it.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import cv2
import numpy as np

from device.tracking import comparison
from device.tracking.blobs import Blob, find_blobs, square
from device.tracking.boxes import Box
from device.tracking.ghosts import outline_share
from device.tracking.guess import guess_empty_view
from device.tracking.patches import uncovered
from device.tracking.pictures import median_picture, scene_box
from wildspeed.arrays import Image

MAX_SAMPLES = 7


@dataclass(frozen=True)
class View:
    """What a stretch of frames usually shows."""

    levels: Image
    # How far each pixel's neighbourhood ranged. One frame alone cannot tell.
    sway: Image | None
    infrared: bool | None


@dataclass(frozen=True)
class Summary:
    view: View
    samples: list[Image]  # under one lighting, in time order

    @classmethod
    def of(cls, pictures: list[Image], infrared: bool | None) -> "Summary":
        chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), MAX_SAMPLES)).round()
        samples = [pictures[int(index)] for index in chosen]
        middle = samples[len(samples) // 2]
        if len(samples) == 1:
            return cls(View(middle, None, infrared), samples)
        samples = [each if each is middle else comparison.relit(each, middle) for each in samples]
        usual = median_picture(samples) if len(samples) > 2 else middle
        sway = cv2.blur(reduce(np.maximum, samples) - reduce(np.minimum, samples), (5, 5))
        return cls(View(usual, sway, infrared), samples)


@dataclass(frozen=True)
class Background:
    levels: Image
    # The least `comparison.change` that is more than noise, and that is more than wind as well.
    faint_threshold: Image
    wind_threshold: Image
    scene: Box


def build_background(own: Summary, others: list[View], occupied: list[Box]) -> Background:
    """`occupied` are the places where animals are known to be, though they may not move."""
    usual = own.view.levels
    scene = scene_box(usual)
    noise = comparison.noise_cells(list(pairwise(own.samples)) or [(usual, usual)])
    threshold = comparison.threshold(noise, usual)
    wind = _wind(own.view, others)
    if others:
        empty = _consensus(others, usual)
        staleness = comparison.noise_cells([(empty, usual)])
        stale_threshold = comparison.threshold(np.maximum(noise, staleness), usual)
    else:
        empty, stale_threshold = guess_empty_view(own.samples, usual, threshold, scene), threshold
    if len(own.samples) == 1:
        threshold = stale_threshold
    levels, patched_threshold = usual.copy(), threshold.copy()
    change = comparison.change(usual, empty)
    for blob in find_blobs(change, stale_threshold, np.maximum(stale_threshold, wind), scene):
        body = _without_strands(blob)
        if body and _is_animal(body, own, empty, threshold, occupied, len(others) >= 3):
            size_px = body.area_px**0.5
            box = Box.around([body.box, body.box.grown(int(4 + 0.6 * size_px)).within(scene)])
            part = box.slices
            ground, borrowed = uncovered(
                [each[part] for each in (usual, *own.samples)],
                empty[part],
                stale_threshold[part] // 2,
            )
            near = cv2.dilate(body.mask_over(box), square(int(5 + 0.3 * size_px) | 1)) > 0
            crossed = (
                near
                if own.view.sway is None
                else own.view.sway[part] > np.maximum(threshold[part], wind[part])
            )
            np.copyto(levels[part], ground, where=near | (crossed & ~borrowed))
            np.copyto(patched_threshold[part], stale_threshold[part], where=near & borrowed)
    return Background(
        levels,
        cv2.convertScaleAbs(patched_threshold, alpha=0.65),
        np.maximum(patched_threshold, wind),
        scene,
    )


def _wind(own: View, others: list[View]) -> Image:
    """What sways in other stretches as well as in this one is a plant."""
    elsewhen = [view.sway for view in others if view.sway is not None]
    if own.sway is None or len(elsewhen) < 2:
        return np.zeros_like(own.levels)
    return np.minimum(own.sway, cv2.dilate(median_picture(elsewhen), square(3)))


def _consensus(others: list[View], usual: Image) -> Image:
    views = others[:3] if len(others) >= 3 else others[:1]
    return median_picture([comparison.relit(view.levels, usual) for view in views])


def _without_strands(blob: Blob) -> Blob | None:
    """The thick part and the legs near it, without the web that shifted stems add."""
    side_px = max(7, int(0.15 * blob.area_px**0.5)) | 1
    thick = cv2.erode(blob.mask, square(side_px), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    if not (thick_px := cv2.countNonZero(thick)):
        return None
    mask = blob.mask & cv2.dilate(thick, square(side_px + 2 * int(0.8 * thick_px**0.5) + 4))
    return Blob(blob.box, mask, cv2.countNonZero(mask))


def _is_animal(
    blob: Blob, own: Summary, empty: Image, threshold: Image, occupied: list[Box], sure: bool
) -> bool:
    """Is this in the stretch's median and alive, rather than gone from it or merely new?"""
    share = outline_share(blob, own.view.levels, empty)
    is_occupied = any(max(blob.box.share_in(box), box.share_in(blob.box)) > 0.5 for box in occupied)
    if own.view.sway is not None:
        part = blob.box.slices
        stirred = cv2.compare(own.view.sway[part], threshold[part], cv2.CMP_GT) & blob.mask
        if cv2.countNonZero(stirred) < 0.05 * blob.area_px:
            return is_occupied and share > 0.6
    return share > (0.25 if sure or is_occupied else 0.5)
