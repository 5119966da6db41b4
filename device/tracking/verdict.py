"""Is a trail an animal, or wind, light, rain, an insect or a flaw in the background?"""

from itertools import pairwise
from statistics import fmean, median

from device.tracking.pictures import Picture
from device.tracking.silhouettes import Silhouette
from device.tracking.trails import Glimpse, Trail

_MOST_GLIMPSES = 60


def evidence(trail: Trail) -> float:
    """Above 1 for an animal: a solid, opaque, living thing that stands out or travels."""
    glimpses = trail.glimpses[:: len(trail.glimpses) // _MOST_GLIMPSES + 1]
    seen = [glimpse.silhouette for glimpse in glimpses]
    travel = min(_steady_travel_px(seen) / median(each.size_px for each in seen), 3.0)
    # A piece that is always beside something larger is a tail, a head or a shadow.
    whole = max(_ramp(fmean(glimpse.beside_larger for glimpse in glimpses), 0.95, 0.6), 0.05)
    detected = 4 * fmean(glimpse.detection is not None for glimpse in glimpses)
    return median(map(_bodiliness, seen)) * (_presence(glimpses) + travel) * whole + detected


def _bodiliness(silhouette: Silhouette) -> float:
    looks = silhouette.looks
    return (
        min(max(looks.strength - 1, 0.1), 2.5)
        * min(silhouette.size_px / 16, 2.5)
        * _ramp(silhouette.solidity, 0.5, 0.9)
        * _ramp(looks.sheerness, 0.75, 0.35)
        * (0.6 + 0.4 * looks.evenness)
    )


def _presence(glimpses: list[Glimpse]) -> float:
    """What speaks for an animal that goes nowhere: it is the main change, and it stirs."""
    looks = [glimpse.silhouette.looks for glimpse in glimpses]
    stirs = sorted(each.stir for each in looks[1:]) or [1.0]
    alive = _ramp(stirs[3 * (len(stirs) - 1) // 4], 0.1, 0.25)
    evenness = median(each.evenness for each in looks)
    return median(glimpse.prominence for glimpse in glimpses) * alive * (0.5 + 0.5 * evenness)


def is_credible(trail: Trail) -> bool:
    return evidence(trail) > 1


def _ramp(value: float, at_0: float, at_1: float) -> float:
    return min(max((value - at_0) / (at_1 - at_0), 0.0), 1.0)


def _steady_travel_px(seen: list[Silhouette]) -> float:
    """The longest run that keeps its direction. A plant sways back; a mismatch jumps only once."""
    places = [complex(each.core_u, each.core_v) for each in seen[:: len(seen) // 24 + 1]]
    steps = [after - before for before, after in pairwise(places)]
    if len(steps) == 1:
        return 0.1 * abs(steps[0])
    run_px = longest_px = 0.0
    for before, after in pairwise(steps):
        agreed_px = (before * after.conjugate()).real / max(abs(before), abs(after), 1e-6)
        run_px = max(run_px + agreed_px, 0.0)
        longest_px = max(longest_px, run_px)
    return longest_px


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
