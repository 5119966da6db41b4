"""Follows each animal from frame to frame, through groups, crossings and brief cover."""

import math
from dataclasses import replace

import cv2
import numpy as np

from calibration.knock import Alignment
from device.tracking.blobs import Blob, joined
from device.tracking.boxes import Box
from device.tracking.silhouettes import Foreground, Silhouette
from device.tracking.trails import Glimpse, Trail

MAX_PASSAGE_S = 600.0
MAX_GLIMPSES = 10_000
MAX_TRAILS = 40
# How long an animal may go unseen in the frames that are taken.
_HIDDEN_S = 4.0
_MAX_COST = 9.0


class Tracker:
    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self._time_s = -math.inf

    def update(self, foreground: Foreground, alignment: Alignment) -> list[Trail]:
        """Takes the next frame, and returns the trails that it ends."""
        time_s = (
            max(foreground.picture.time_s, self._time_s)
            if self.trails
            else foreground.picture.time_s
        )
        step_s, self._time_s = time_s - self._time_s, time_s
        expected = {trail: trail.expected_box(time_s) for trail in self.trails}
        blobs = _regrouped(foreground.blobs, expected)
        silhouettes = [foreground.silhouette(blob) for blob in blobs]
        owners = _assign(self.trails, silhouettes, time_s)
        _add_companions(owners, expected, silhouettes)
        total = sum(each.area_px * each.strength for each in silhouettes)
        for trail in self.trails:
            trail.missed_frames += 1
            trail.unseen_s += min(step_s, 1.0)
        for index, silhouette in enumerate(silhouettes):
            glimpse = Glimpse(
                foreground.picture.frame,
                time_s,
                silhouette,
                silhouette.area_px * silhouette.strength / total,
            )
            self._record(glimpse, owners.get(index, []), foreground, index)
        for trail in self.trails:
            if not trail.missed_frames and not trail.alignment.moved:
                trail.alignment = alignment
        ended = [trail for trail in self.trails if _is_over(trail, time_s)]
        self.trails = [trail for trail in self.trails if trail not in ended]
        return ended

    def end_all(self) -> list[Trail]:
        ended, self.trails = self.trails, []
        return ended

    def _record(
        self, glimpse: Glimpse, owners: list[Trail], foreground: Foreground, rank: int
    ) -> None:
        silhouette, levels = glimpse.silhouette, foreground.picture.levels
        if len(owners) > 1:
            for trail in owners:
                found = _find_in_group(trail, silhouette.box, foreground, glimpse.time_s)
                trail.extend(replace(glimpse, silhouette=found, merged=True))
            return
        patch = levels[silhouette.box.slices].copy()
        if owners:
            owners[0].extend(glimpse)
            owners[0].alone, owners[0].patch = silhouette, patch
        elif len(self.trails) < MAX_TRAILS:
            size_px = levels.shape[1], levels.shape[0]
            self.trails.append(
                Trail(
                    [glimpse],
                    foreground.scene,
                    size_px,
                    rank,
                    silhouette,
                    patch,
                    silhouette.area_px,
                )
            )


def _regrouped(blobs: list[Blob], expected: dict[Trail, Box]) -> list[Blob]:
    """Joins the blobs that lie where one animal, and no other, is expected."""
    groups: dict[object, list[Blob]] = {}
    for index, blob in enumerate(blobs):
        holders = [
            trail
            for trail, box in expected.items()
            if len(trail.glimpses) > 1 and blob.box.share_in(box.grown(3)) > 0.6
        ]
        groups.setdefault(holders[0] if len(holders) == 1 else index, []).append(blob)
    return [joined(group) for group in groups.values()]


def _assign(
    trails: list[Trail], silhouettes: list[Silhouette], time_s: float
) -> dict[int, list[Trail]]:
    costs = [
        (cost, row, column)
        for row, trail in enumerate(trails)
        for column, silhouette in enumerate(silhouettes)
        if (cost := _cost(trail, silhouette, time_s)) < _MAX_COST
    ]
    owners: dict[int, list[Trail]] = {}
    taken = set()
    for _, row, column in sorted(costs):
        if row not in taken and column not in owners:
            owners[column] = [trails[row]]
            taken.add(row)
    return owners


def _cost(trail: Trail, found: Silhouette, time_s: float) -> float:
    """How surprising it would be that this silhouette is the trail's. Lengths are in body sizes."""
    last, elapsed_s = trail.last.silhouette, time_s - trail.last.time_s
    du, dv = trail.expected_shift_px(time_s)
    size_px = max(trail.usual_area_px, found.area_px) ** 0.5
    wander = 3.0 * elapsed_s if len(trail.glimpses) == 1 else 0.8 * elapsed_s
    spread_px = size_px * (0.4 + min(wander, 4.0)) + 0.4 * math.hypot(du, dv)
    # Depth is foreshortened, so animals move less up and down the picture than across it.
    miss_px = math.hypot(found.core_u - last.core_u - du, 1.5 * (found.core_v - last.core_v - dv))
    growth = math.log(found.area_px / trail.usual_area_px)
    growth_spread = 1.5 if last.cut or found.cut else 0.55 + 0.2 * min(elapsed_s, 2.0)
    return (
        (miss_px / spread_px) ** 2
        + (growth / growth_spread) ** 2
        + math.log(spread_px / size_px / 0.4)
        + 1 / len(trail.glimpses)
    )


def _add_companions(
    owners: dict[int, list[Trail]], expected: dict[Trail, Box], silhouettes: list[Silhouette]
) -> None:
    """A trail that has lost its silhouette to another's shares it, if it was heading there."""
    placed = {trails[0] for trails in owners.values()}
    for trail, box in expected.items():
        if trail in placed or len(trail.glimpses) < 3 or not owners:
            continue
        share, index = max(
            (box.share_in(silhouettes[index].box.grown(2)), index) for index in owners
        )
        if share > 0.5 and _are_two(trail, owners[index][0]):
            owners[index].append(trail)


def _are_two(first: Trail, second: Trail) -> bool:
    """Two animals have at some time been well apart; two pieces of one animal never have."""
    if id(second) in first.distinct:
        return True
    places = {glimpse.time_s: glimpse.silhouette for glimpse in first.glimpses[-100:]}
    for glimpse in second.glimpses[-100:]:
        one, other = places.get(glimpse.time_s), glimpse.silhouette
        if one and max(one.box.gaps(other.box)) > 0.7 * max(one.size_px, other.size_px):
            first.distinct.add(id(second))
            second.distinct.add(id(first))
            return True
    return False


def _find_in_group(trail: Trail, group: Box, foreground: Foreground, time_s: float) -> Silhouette:
    """Where the animal, as it last looked alone, best fits near its expected place."""
    alone, levels = trail.alone, foreground.picture.levels
    expected = trail.expected_box(time_s)
    reach_px = int(2 + alone.size_px * min(0.1 + time_s - trail.last.time_s, 1.0))
    search = expected.grown(reach_px).within(group.grown(3)).within(foreground.scene)
    left, top = expected.left, expected.top
    if search.width >= alone.box.width and search.height >= alone.box.height:
        misfit = cv2.matchTemplate(levels[search.slices], trail.patch, cv2.TM_SQDIFF)
        rows, columns = np.indices(misfit.shape, sparse=True)
        stray = ((rows + search.top - top) ** 2 + (columns + search.left - left) ** 2) / reach_px**2
        column, row = cv2.minMaxLoc(misfit * (1 + 0.5 * stray))[2]
        left, top = search.left + column, search.top + row
    else:
        left = min(
            max(left, group.left - 1), max(group.right + 1 - alone.box.width, group.left - 1)
        )
        top = min(max(top, group.top - 1), max(group.bottom + 1 - alone.box.height, group.top - 1))
    du, dv = left - alone.box.left, top - alone.box.top
    box = alone.box.shifted(du, dv)
    return replace(
        alone,
        box=box,
        core_u=alone.core_u + du,
        core_v=alone.core_v + dv,
        back_v=alone.back_v + dv,
        foot_v=alone.foot_v + dv,
        cut=foreground.sides_cut(box),
    )


def _is_over(trail: Trail, time_s: float) -> bool:
    if time_s - trail.glimpses[0].time_s >= MAX_PASSAGE_S or len(trail.glimpses) >= MAX_GLIMPSES:
        return True
    if not trail.missed_frames:
        return False
    if trail.expected_box(time_s).share_in(trail.scene) < 0.3:
        return True
    seen_s = trail.last.time_s - trail.glimpses[0].time_s
    return trail.missed_frames > 2 and trail.unseen_s > min(_HIDDEN_S, 0.3 + 2 * seen_s)
