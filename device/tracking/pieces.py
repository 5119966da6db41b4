"""Trails that follow parts of one animal: a tail, shining eyes, or what shows of a faint coat."""

from bisect import bisect_left
from statistics import fmean

from device.tracking.silhouettes import Silhouette
from device.tracking.trails import Glimpse, Trail

SAME_MOMENT_S = 0.7
# One part of an animal may fade from view this long before another shows.
_LONGEST_HANDOVER_S = 5.0
_MOST_GLIMPSES = 20
_MOSTLY = 0.7
_SMALL = 0.5  # of the size of the whole


def is_piece_of(piece: Trail, body: Trail) -> bool:
    """Beside the other whenever both are seen, and seldom fit to be a whole animal."""
    if apart_s(piece, body) > _LONGEST_HANDOVER_S:
        return False
    parts = _some(piece)
    by_size = sorted((each.silhouette for each in _some(body)), key=lambda each: each.area_px)
    usual, best = by_size[len(by_size) // 2], by_size[-1]
    # What stays at the edge of the frame may be a tail or a shadow, whatever its size.
    at_edge = bool(parts[0].silhouette.cut and parts[-1].silhouette.cut)
    if fmean(_may_be_part(part, usual, at_edge) for part in parts) <= _MOSTLY:
        return False
    return fmean(_is_beside(*pair, best.size_px) for pair in _together(parts, body)) > _MOSTLY


def _together(parts: list[Glimpse], body: Trail) -> list[tuple[Silhouette, Silhouette]]:
    """Each part with the body of the same moment; failing that, the pair nearest in time."""
    pairs = [(part, _nearest(body, part.time_s)) for part in parts]
    lags_s = [abs(part.time_s - whole.time_s) for part, whole in pairs]
    most_lag_s = max(min(lags_s), SAME_MOMENT_S)
    return [
        (part.silhouette, whole.silhouette)
        for (part, whole), lag_s in zip(pairs, lags_s, strict=True)
        if lag_s <= most_lag_s
    ]


def apart_s(one: Trail, other: Trail) -> float:
    """From the end of one to the start of the other; negative if they overlap."""
    start_s = max(one.glimpses[0].time_s, other.glimpses[0].time_s)
    return start_s - min(one.last.time_s, other.last.time_s)


def _some(trail: Trail) -> list[Glimpse]:
    return [*trail.glimpses[: -1 : len(trail.glimpses) // _MOST_GLIMPSES + 1], trail.last]


def _nearest(trail: Trail, time_s: float) -> Glimpse:
    index = bisect_left(trail.glimpses, time_s, key=lambda each: each.time_s)
    around = trail.glimpses[max(index - 1, 0) : index + 1]
    return min(around, key=lambda each: abs(each.time_s - time_s))


def _may_be_part(glimpse: Glimpse, whole: Silhouette, at_edge: bool) -> bool:
    part = glimpse.silhouette
    if glimpse.detection:
        return False
    is_faint = max(part.looks.faintness, whole.looks.faintness) > 0.4
    return is_faint or part.size_px < _SMALL * whole.size_px or (at_edge and part.cut > 0)


def _is_beside(part: Silhouette, whole: Silhouette, best_px: float) -> bool:
    # A faint animal is as large as it looks at its best.
    size_px = max(part.size_px, whole.size_px, best_px * whole.looks.faintness)
    doubt = 1.0 if part.cut else max(part.looks.faintness, whole.looks.faintness)
    # Eyes shine at the far end of a neck and head that may not show at all.
    neck = whole.looks.faintness if part.size_px < _SMALL * size_px else 0.0
    return max(part.box.gaps(whole.box)) < size_px * (0.3 + 1.2 * doubt + neck)
