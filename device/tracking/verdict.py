"""Is a trail an animal, or wind, light, rain, an insect or a flaw in the background?"""

from itertools import accumulate, pairwise
from statistics import fmean, median

from device.tracking.silhouettes import Silhouette
from device.tracking.trails import Glimpse, Trail

_MOST_GLIMPSES = 40
# In body sizes. Only long steps show the travel of a slow animal whose outline flickers.
_LEAST_STEPS = 0.25, 1.0


def evidence(trail: Trail) -> float:
    """Above 1 for an animal: a solid, opaque, living thing that stands out or travels."""
    # A place in a group is a guess, and proves nothing.
    alone = [glimpse for glimpse in trail.glimpses if not glimpse.merged]
    glimpses = alone[:: len(alone) // _MOST_GLIMPSES + 1]
    seen = [glimpse.silhouette for glimpse in glimpses]
    size_px = median(each.size_px for each in seen)
    travel = min(max(_steady_travel(alone, size_px, step) for step in _LEAST_STEPS), 5.0)
    # What speaks for an animal that goes nowhere is that it is the main change in view.
    evenness = median(each.looks.evenness for each in seen)
    presence = median(glimpse.prominence for glimpse in glimpses) * (0.5 + 0.5 * evenness)
    # A piece that is always beside something larger is a tail, a head or a shadow.
    whole = max(_ramp(fmean(glimpse.beside_larger for glimpse in glimpses), 0.95, 0.6), 0.05)
    body = median(map(_bodiliness, seen)) * _liveliness(trail) * _unlike_rain(trail, size_px)
    detected = 4 * fmean(glimpse.detection is not None for glimpse in glimpses)
    return body * (presence + travel) * whole + detected


def _bodiliness(silhouette: Silhouette) -> float:
    looks = silhouette.looks
    return (
        min(max(looks.strength - 1, 0.1), 2.5)
        * min(silhouette.size_px / 16, 2.2 + silhouette.size_px / 100)
        * _ramp(looks.solidity, 0.5, 0.9)
        * _ramp(looks.sheerness, 0.75, 0.35)
        * (0.6 + 0.4 * looks.evenness)
    )


def _unlike_rain(trail: Trail, size_px: float) -> float:
    """Drops and insects are small and leap about. A small animal leaps only side-on and in line."""
    seen = [glimpse.silhouette for glimpse in trail.glimpses[:_MOST_GLIMPSES]]
    steps = [complex(b.core_u - a.core_u, b.core_v - a.core_v) for a, b in pairwise(seen)]
    if steps and median(map(abs, steps)) < 1.5 * size_px:
        return 1.0
    if len(steps) > 1:
        in_line = _ramp(
            median(abs(b - a) / (abs(a) + abs(b) + 1) for a, b in pairwise(steps)), 0.45, 0.25
        )
    else:
        in_line = 0.8 * _ramp(abs(steps[0].imag / steps[0]), 0.5, 0.25) if steps else 0.4
    side_on = _ramp(median(each.box.width / each.box.height for each in seen), 0.7, 1.3)
    return max(_ramp(size_px / trail.working_size_px[0], 0.022, 0.04), side_on * in_line)


def _liveliness(trail: Trail) -> float:
    """A flaw in the background looks the same in every frame. A resting animal stirs in a few."""
    stirs = sorted((each.silhouette.looks.stir for each in trail.glimpses[1:]), reverse=True) or [
        1.0
    ]
    often, ever = stirs[(len(stirs) + 8) // 10], stirs[min(2, len(stirs) // 2)]
    return max(_ramp(often, 0.1, 0.25), 0.6 * _ramp(ever, 0.15, 0.35))


def is_credible(trail: Trail) -> bool:
    return evidence(trail) > 1


def _ramp(value: float, at_0: float, at_1: float) -> float:
    return min(max((value - at_0) / (at_1 - at_0), 0.0), 1.0)


def _steady_travel(glimpses: list[Glimpse], size_px: float, least_step: float) -> float:
    """The longest run that keeps its direction, in body sizes, however long it took.

    A plant sways back, and a mismatch jumps only once.
    """
    places: list[complex] = []
    for glimpse in glimpses:
        place = complex(glimpse.silhouette.core_u, glimpse.silhouette.core_v) / size_px
        if not places or abs(place - places[-1]) > least_step:
            places.append(place)
    steps = [after - before for before, after in pairwise(places)]
    if len(glimpses) == 2:
        return 0.1 * abs(sum(steps))
    agreements = [(a * b.conjugate()).real / max(abs(a), abs(b)) for a, b in pairwise(steps)]
    longest = max(accumulate(agreements, lambda run, each: max(run + each, 0.0), initial=0.0))
    reversals = sum(agreement < 0 for agreement in agreements)
    return longest * _ramp((reversals - 1) / max(len(agreements), 1), 0.4, 0.15)
