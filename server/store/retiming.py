"""Positions that a person placed belong to frames, whose times a later replay can correct."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from server.store.albums import Album, Still, own_stills
from wildspeed.records import Track

# Each frame as it was timed when it was placed, with its time now.
Anchors = Sequence[tuple[Still, float]]


def retimed(placed: Track, tracked: Track | None, album: Album | None) -> Track:
    """At the pace of the passage's own track or, where that shares too few frames, its album."""
    then = own_stills(placed)
    anchors = _anchors(then, own_stills(tracked) if tracked else ())
    if album and _pace(anchors) is None:
        anchors = _anchors(then, album.stills) or anchors
    if all(still.offset_s == now_s for still, now_s in anchors):
        return placed
    pace, known_s = _pace(anchors) or 1.0, {still.name: now_s for still, now_s in anchors}

    def offset_s(still: Still) -> float:
        if still.name in known_s:
            return known_s[still.name]
        near, now_s = min(anchors, key=lambda anchor: abs(anchor[0].offset_s - still.offset_s))
        return round(now_s + pace * (still.offset_s - near.offset_s), 3)

    pairs = zip(placed.positions, then, strict=True)
    positions = [replace(position, offset_s=offset_s(still)) for position, still in pairs]
    timing = tracked.timing if tracked else album.timing if album else placed.timing
    return replace(placed, positions=positions, timing=timing)


def _anchors(then: Iterable[Still], now: Iterable[Still]) -> Anchors:
    offsets_s = {still.name: still.offset_s for still in now if still.file}
    return [(still, offsets_s[still.name]) for still in then if still.name in offsets_s]


def _pace(anchors: Anchors) -> float | None:
    """Seconds now for each second then, within bursts: the pauses between them do not stretch."""
    ratios = [
        (b_s - a_s) / (b.offset_s - a.offset_s)
        for (a, a_s), (b, b_s) in pairwise(anchors)
        if a.burst == b.burst and a.offset_s < b.offset_s
    ]
    return median(ratios) if ratios else None
