"""Is a trail an animal, or wind, light, rain or an insect?"""

import math
from statistics import median

from device.tracking.pictures import Picture
from device.tracking.trails import Trail


def evidence(trail: Trail) -> float:
    """Above 1 for an animal. Speed plays no part, so that slow and fast animals count alike."""
    silhouettes = [glimpse.silhouette for glimpse in trail.glimpses]
    size_px = median(each.size_px for each in silhouettes)
    strength = median(each.strength for each in silhouettes)
    prominence = median(glimpse.prominence for glimpse in trail.glimpses)
    first = silhouettes[0]
    reach_px = max(
        math.hypot(each.core_u - first.core_u, each.core_v - first.core_v) for each in silhouettes
    )
    travel = min(reach_px / size_px, 3.0) * min(1.0, (len(silhouettes) - 1) / 4)
    return (
        (strength - 1)
        * min(size_px / 15, 2)
        * (prominence + travel)
        * min(len(silhouettes), 4) ** 0.5
        / 2
    )


def is_credible(trail: Trail) -> bool:
    return evidence(trail) > 1


class Jury:
    """Judges the trails of one event."""

    def __init__(self) -> None:
        self.found_any = False
        self.best_rejected: Trail | None = None
        # The first and last pictures that have a species label.
        self.labelled: tuple[Picture, Picture] | None = None

    def note(self, picture: Picture) -> None:
        if picture.frame.label:
            self.labelled = (self.labelled[0] if self.labelled else picture), picture

    def judge(self, ended: list[Trail]) -> list[Trail]:
        animals = [trail for trail in ended if is_credible(trail)]
        self.found_any |= bool(animals)
        if self.labelled and not self.found_any:
            rejected = [*ended, self.best_rejected] if self.best_rejected else ended
            self.best_rejected = max(rejected, key=evidence, default=None)
        return animals
