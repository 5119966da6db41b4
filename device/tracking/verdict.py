"""Is a trail an animal, or wind, light, rain, an insect or a flaw in the background?"""

from itertools import pairwise
from statistics import fmean, median

from device.tracking.silhouettes import Silhouette
from device.tracking.trails import Glimpse, Trail

_MOST_GLIMPSES = 40
_LEAST_STEP = 0.25  # body sizes


def evidence(trail: Trail) -> float:
    """Above 1 for an animal: a solid, opaque, living thing that stands out or travels."""
    glimpses = trail.glimpses[:: len(trail.glimpses) // _MOST_GLIMPSES + 1]
    seen = [glimpse.silhouette for glimpse in glimpses]
    travel = min(_steady_travel(trail, median(each.size_px for each in seen)), 3.0)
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
        * _ramp(looks.fill, 0.04, 0.26)
        * _ramp(looks.sheerness, 0.75, 0.35)
        * (0.6 + 0.4 * looks.evenness)
    )


def _presence(glimpses: list[Glimpse]) -> float:
    """What speaks for an animal that goes nowhere: it is the main change, and it stirs."""
    looks = [glimpse.silhouette.looks for glimpse in glimpses]
    stirs = sorted(each.stir for each in looks[1:]) or [1.0]
    alive = _ramp(stirs[9 * (len(stirs) - 1) // 10], 0.1, 0.25)
    evenness = median(each.evenness for each in looks)
    return median(glimpse.prominence for glimpse in glimpses) * alive * (0.5 + 0.5 * evenness)


def is_credible(trail: Trail) -> bool:
    return evidence(trail) > 1


def _ramp(value: float, at_0: float, at_1: float) -> float:
    return min(max((value - at_0) / (at_1 - at_0), 0.0), 1.0)


def _steady_travel(trail: Trail, size_px: float) -> float:
    """The longest run that keeps its direction, in body sizes, however long it took.

    A plant sways back, and a mismatch jumps only once.
    """
    places: list[complex] = []
    for glimpse in trail.glimpses:
        place = complex(glimpse.silhouette.core_u, glimpse.silhouette.core_v) / size_px
        if not places or abs(place - places[-1]) > _LEAST_STEP:
            places.append(place)
    steps = [after - before for before, after in pairwise(places)]
    if len(trail.glimpses) == 2:
        return 0.1 * abs(sum(steps))
    run = longest = 0.0
    for before, after in pairwise(steps):
        run = max(run + (before * after.conjugate()).real / max(abs(before), abs(after)), 0.0)
        longest = max(longest, run)
    return longest
