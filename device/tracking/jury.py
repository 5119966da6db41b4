"""Which of one event's trails become passages."""

from collections import deque

from device.tracking.pictures import Picture
from device.tracking.pieces import SAME_MOMENT_S, apart_s, is_piece_of
from device.tracking.trails import Trail
from device.tracking.verdict import evidence

# Beside a plain animal, which stirs plants and casts shadows, a second one needs more evidence.
_MOST_EVIDENCE_NEEDED = 2.5
_SHARE_OF_BEST = 0.15


class Jury:
    def __init__(self) -> None:
        self.accepted: deque[Trail] = deque(maxlen=4)
        self.best_rejected: Trail | None = None
        # The first and last pictures that have a species label.
        self.labelled: tuple[Picture, Picture] | None = None
        # Ended, but perhaps of the same animal as a trail that goes on.
        self._waiting: list[Trail] = []

    def note(self, picture: Picture) -> None:
        if picture.frame.label:
            self.labelled = (self.labelled[0] if self.labelled else picture), picture

    def judge(self, ended: list[Trail], live: list[Trail]) -> list[Trail]:
        """Returns the animals that are settled; with no live trails, that is all of them."""
        if not ended:
            return []
        trails = [*self.accepted, *self._waiting, *ended, *live]
        candidates = self._waiting + [trail for trail in ended if _stands_out(trail, trails)]
        self._waiting, animals = [], []
        for trail in sorted(candidates, key=_bulk, reverse=True):
            if any(_are_one(trail, other) for other in self.accepted):
                continue
            if any(_are_one(trail, other) for other in live + self._waiting):
                self._waiting.append(trail)
            else:
                self.accepted.append(trail)
                animals.append(trail)
        if self.labelled and not self.accepted:
            rejected = [*ended, self.best_rejected] if self.best_rejected else ended
            self.best_rejected = max(rejected, key=evidence)
        return sorted(animals, key=candidates.index)


def _stands_out(trail: Trail, trails: list[Trail]) -> bool:
    own = evidence(trail)
    if not 1 < own < _MOST_EVIDENCE_NEEDED:
        return own > 1
    rivals = (other for other in trails if apart_s(trail, other) < SAME_MOMENT_S)
    return all(own >= _SHARE_OF_BEST * evidence(other) for other in rivals)


def _are_one(one: Trail, other: Trail) -> bool:
    return is_piece_of(*sorted((one, other), key=_bulk))


def _bulk(trail: Trail) -> float:
    """How much of an animal it shows. Eyes are brighter than a body, so contrast is no guide."""
    return sum(glimpse.silhouette.area_px for glimpse in trail.glimpses)
