"""Which silhouette continues which trail? Gates are in seconds and body sizes, never in frames."""

import math

from device.tracking.blobs import Blob, joined, stand_side_by_side
from device.tracking.groups import are_two
from device.tracking.silhouettes import Silhouette
from device.tracking.trails import Trail

_MAX_COST = 10.0


def rejoined(blobs: list[Blob], trails: list[Trail]) -> list[Blob]:
    """Joins the blobs that lie where one animal, and no other, is expected."""
    if len(blobs) < 2:
        return blobs
    places = [trail.expected_box.grown(3) for trail in trails if len(trail.glimpses) > 1]
    bodies: dict[int, Blob] = {}
    others = []
    for blob in blobs:
        holders = [index for index, box in enumerate(places) if blob.box.share_in(box) > 0.6]
        if len(holders) != 1:
            others.append(blob)
        elif (body := bodies.get(holders[0])) is None:
            bodies[holders[0]] = blob
        elif stand_side_by_side(body, blob):
            others.append(blob)
        else:
            bodies[holders[0]] = joined([body, blob])
    return sorted([*bodies.values(), *others], key=lambda blob: -blob.area_px)


def assign(
    trails: list[Trail], silhouettes: list[Silhouette], time_s: float
) -> dict[int, list[Trail]]:
    """The trails that each silhouette holds, by its index."""
    owners = _groups(trails, silhouettes)
    group_of = {trail: index for index, members in owners.items() for trail in members}
    costs = [
        (cost, row, column)
        for row, trail in enumerate(trails)
        for column, silhouette in enumerate(silhouettes)
        if column not in owners and (cost := _cost(trail, silhouette, time_s)) < _MAX_COST
    ]
    taken = set()
    for _, row, column in sorted(costs):
        if row in taken or column in owners:
            continue
        trail = trails[row]
        if trail in group_of:
            members = owners[group_of[trail]]
            if len(members) == 1 or silhouettes[column].area_px < 0.45 * trail.usual_area_px:
                continue
            members.remove(trail)
        owners[column] = [trail]
        taken.add(row)
    return owners


def _groups(trails: list[Trail], silhouettes: list[Silhouette]) -> dict[int, list[Trail]]:
    """The silhouettes into which several animals were heading."""
    arrivals: dict[int, list[Trail]] = {}
    known = [trail for trail in trails if len(trail.glimpses) >= 3 and trail.missed_frames <= 3]
    for trail in known if len(known) > 1 else ():
        shares = [trail.expected_box.share_in(each.box) for each in silhouettes]
        if shares and max(shares) > 0.45:
            arrivals.setdefault(shares.index(max(shares)), []).append(trail)
    groups = {}
    for index, members in arrivals.items():
        largest, *rest = sorted(members, key=lambda trail: -trail.usual_area_px)
        if companions := [trail for trail in rest if are_two(largest, trail)]:
            groups[index] = [largest, *companions]
    return groups


def _cost(trail: Trail, found: Silhouette, time_s: float) -> float:
    """How surprising it would be that this silhouette is the trail's."""
    last = trail.glimpses[-1]
    du, dv = trail.expected_shift_px
    # Depth is foreshortened, so animals move less up and down the picture than across it.
    miss_px = math.hypot(
        found.core_u - last.silhouette.core_u - du,
        1.5 * (found.core_v - last.silhouette.core_v - dv),
    )
    smaller_px, larger_px = sorted((trail.usual_area_px, found.area_px))
    # What is entering or leaving the frame may show any part of itself.
    partial = found.cut if found.area_px == smaller_px else last.silhouette.cut
    size_px = math.sqrt(min(larger_px, (16 if partial else 4) * smaller_px))
    elapsed_s, count = time_s - last.time_s, len(trail.glimpses)
    if count == 1 and trail.missed_frames == 1:
        wander = min(3.5 * elapsed_s, 5.0)
    else:
        wander = min(0.7 * elapsed_s, 2.0) + min(0.5 * (last.time_s - trail.alone_s), 0.6)
    spread_px = size_px * (0.4 + wander) + min(0.4 * math.hypot(du, dv), 2 * size_px)
    if miss_px > 3 * spread_px or _has_gone_back(trail, found, elapsed_s):
        return math.inf
    growth = math.log(found.area_px / trail.usual_area_px)
    growth_spread = (1.0 + 2 * min(elapsed_s, 1.0)) if partial else 0.55 + 0.2 * min(elapsed_s, 2.0)
    return (
        (miss_px / spread_px) ** 2
        + (growth / growth_spread) ** 2
        + min(
            ((found.looks.shade - trail.usual_shade) / (15 + 15 * elapsed_s)) ** 2,
            3 if partial or count < 8 else 9,
        )
        + math.log(spread_px / size_px / 0.4)
        + 1.5 / count
        + min(trail.missed_frames - 1, 2) * 0.7
    )


def _has_gone_back(trail: Trail, found: Silhouette, elapsed_s: float) -> bool:
    """After a gap, an animal far behind where the last was heading is its follower."""
    last, speed_u = trail.last.silhouette, trail.velocity_px_s[0]
    behind_px = math.copysign(1, speed_u) * (last.core_u - found.core_u)
    return elapsed_s > 2.5 and abs(speed_u) > 0.3 * last.size_px and behind_px > 2.5 * last.size_px
