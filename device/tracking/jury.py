"""Which of one event's trails become passages."""

from bisect import bisect_left
from collections import deque
from statistics import fmean

from device.tracking.pictures import Picture
from device.tracking.trails import Glimpse, Trail
from device.tracking.verdict import evidence

# Beside a plain animal, which stirs plants and casts shadows, a second one needs more evidence.
_MOST_EVIDENCE_NEEDED = 2.5
_SHARE_OF_BEST = 0.15
_SAME_MOMENT_S = 0.7


class Jury:
    def __init__(self) -> None:
        self.accepted: deque[Trail] = deque(maxlen=4)
        self.best_rejected: Trail | None = None
        # The first and last pictures that have a species label.
        self.labelled: tuple[Picture, Picture] | None = None

    def note(self, picture: Picture) -> None:
        if picture.frame.label:
            self.labelled = (self.labelled[0] if self.labelled else picture), picture

    def judge(self, ended: list[Trail], live: list[Trail]) -> list[Trail]:
        animals = [trail for trail in ended if _is_animal(trail, [*self.accepted, *ended, *live])]
        self.accepted.extend(animals)
        if self.labelled and not self.accepted:
            rejected = [*ended, self.best_rejected] if self.best_rejected else ended
            self.best_rejected = max(rejected, key=evidence, default=None)
        return animals


def _is_animal(trail: Trail, trails: list[Trail]) -> bool:
    own = evidence(trail)
    if own <= 1:
        return False
    others = [other for other in trails if other is not trail and _overlap_in_time(trail, other)]
    if own < _MOST_EVIDENCE_NEEDED and any(
        own < _SHARE_OF_BEST * evidence(other) for other in others
    ):
        return False
    return not any(_is_piece_of(trail, other) and evidence(other) > 1 for other in others)


def _overlap_in_time(one: Trail, other: Trail) -> bool:
    start_s = max(one.glimpses[0].time_s, other.glimpses[0].time_s)
    return start_s < min(one.last.time_s, other.last.time_s) + _SAME_MOMENT_S


def _is_piece_of(piece: Trail, body: Trail) -> bool:
    """Nearly always beside the other, too small or faint to be a whole animal, and the lesser."""
    some = piece.glimpses[:: len(piece.glimpses) // 20 + 1]
    return fmean(_is_part(each, body) for each in some) > 0.7 and _weight(piece) < _weight(body)


def _weight(trail: Trail) -> float:
    return sum(glimpse.silhouette.weight for glimpse in trail.glimpses)


def _is_part(glimpse: Glimpse, body: Trail) -> bool:
    index = bisect_left(body.glimpses, glimpse.time_s, key=lambda each: each.time_s)
    then = body.glimpses[min(index, len(body.glimpses) - 1)]
    part, whole = glimpse.silhouette, then.silhouette
    if glimpse.detection or abs(then.time_s - glimpse.time_s) > _SAME_MOMENT_S:
        return False
    # What stays at the edge of the frame may be a tail or a shadow, whatever its size.
    doubt = 1.0 if part.cut else max(part.looks.faintness, whole.looks.faintness)
    gap = max(part.box.gaps(whole.box)) / max(part.size_px, whole.size_px)
    return gap < 0.3 + 1.2 * doubt and (part.area_px < 0.25 * whole.area_px or doubt > 0.4)
