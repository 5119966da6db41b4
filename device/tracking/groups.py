"""Animals whose silhouettes have run together."""

from dataclasses import replace

import cv2
import numpy as np

from device.tracking.boxes import Box
from device.tracking.silhouettes import Silhouette, sides_cut
from device.tracking.trails import Trail
from wildspeed.arrays import Image

# Covering empty ground counts against a place, but mildly, as a stem may stand in front.
_EMPTY_SCORE = -0.3
# By how many levels a pixel differs from the shade of the animal.
_LIKENESS = np.interp(np.arange(256), (30, 90), (1, 0.3)).astype(np.float32)


def are_two(larger: Trail, smaller: Trail) -> bool:
    """Two animals are of a size, or have been well apart. Two pieces of one animal are neither."""
    if smaller.usual_area_px < 0.15 * larger.usual_area_px:
        return False
    if smaller.last.merged and larger.last.merged:
        return True
    places = {glimpse.time_s: glimpse.silhouette for glimpse in larger.glimpses[-60:]}
    for glimpse in smaller.glimpses[-60:]:
        one, other = places.get(glimpse.time_s), glimpse.silhouette
        if one and (
            max(one.box.gaps(other.box)) > 0.7 * one.size_px or _are_upright_twins(one, other)
        ):
            return True
    return False


def _are_upright_twins(one: Silhouette, other: Silhouette) -> bool:
    return other.area_px > 0.5 * one.area_px and all(
        each.box.height > 1.5 * each.box.width for each in (one, other)
    )


def share_out(
    group: Box, mask: Image, levels: Image, trails: list[Trail], time_s: float
) -> list[Silhouette]:
    """Moves each animal's typical shape to where it best covers what the others leave."""
    places = [_expected_place(trail) for trail in trails]
    reaches = [int(2 + t.typical.size_px * min(0.1 + time_s - t.last.time_s, 1.0)) for t in trails]
    canvas = Box.around(
        [group, *(place.grown(reach) for place, reach in zip(places, reaches, strict=True))]
    )

    def on_canvas(box: Box) -> tuple[slice, slice]:
        return box.shifted(-canvas.left, -canvas.top).slices

    for index, (trail, reach) in enumerate(zip(trails, reaches, strict=True)):
        left_over = np.full((canvas.height, canvas.width), _EMPTY_SCORE, np.float32)
        likeness = cv2.LUT(
            cv2.convertScaleAbs(levels[group.slices], beta=-trail.usual_shade), _LIKENESS
        )
        np.copyto(left_over[on_canvas(group)], likeness, where=mask > 0)
        for other, place in zip(trails, places, strict=True):
            if other is not trail:
                part = left_over[on_canvas(place)]
                np.minimum(part, 0.25, out=part, where=other.mask > 0)
        search = left_over[on_canvas(places[index].grown(reach))]
        cover = cv2.matchTemplate(search, trail.mask.astype(np.float32), cv2.TM_CCORR)
        strays = (np.arange(-reach, reach + 1, dtype=np.float32) / reach) ** 2
        penalty = 0.15 * 255 * trail.typical.area_px * (strays + 2 * strays[:, None])
        column, row = cv2.minMaxLoc(cover - penalty)[3]
        places[index] = places[index].shifted(column - reach, row - reach)
    return [_moved(trail, place) for trail, place in zip(trails, places, strict=True)]


def _expected_place(trail: Trail) -> Box:
    last, typical = trail.last.silhouette, trail.typical
    du, dv = trail.expected_shift_px
    return typical.box.shifted(
        round(last.core_u + du - typical.core_u), round(last.core_v + dv - typical.core_v)
    )


def _moved(trail: Trail, box: Box) -> Silhouette:
    typical = trail.typical
    du, dv = box.left - typical.box.left, box.top - typical.box.top
    return replace(
        typical,
        box=box,
        core_u=typical.core_u + du,
        core_v=typical.core_v + dv,
        back_v=typical.back_v + dv,
        foot_v=typical.foot_v + dv,
        cut=sides_cut(box, trail.scene),
    )
