"""Is a trail an animal, or wind, light, rain, an insect or a flaw in the background?"""

import numpy as np

from device.tracking.pictures import Picture
from device.tracking.trails import Glimpse, Trail

_MOST_GLIMPSES = 60


def evidence(trail: Trail) -> float:
    """Above 1 for an animal. It is a solid, opaque, living thing that stands out or travels."""
    glimpses = trail.glimpses[:: len(trail.glimpses) // _MOST_GLIMPSES + 1]
    rows = [
        (g.silhouette.size_px, g.silhouette.solidity, g.prominence, *g.silhouette.looks[1:])
        for g in glimpses
    ]
    size_px, solidity, prominence, strength, evenness, sheerness, stir = np.array(rows).T
    clear = np.median((strength - 1).clip(0.1, 2.5) * (size_px / 16).clip(max=2.5))
    body = np.median(
        _ramp(solidity, 0.5, 0.9) * _ramp(sheerness, 0.75, 0.35) * (0.6 + 0.4 * evenness)
    )
    travel = min(_steady_travel_px(glimpses) / np.median(size_px), 3.0)
    alive = 1.0 if len(glimpses) == 1 else _ramp(np.quantile(stir[1:], 0.75), 0.1, 0.25)
    presence = np.median(prominence) * alive * (0.5 + 0.5 * np.median(evenness))
    whole = _ramp(np.mean([glimpse.beside_larger for glimpse in glimpses]), 0.95, 0.6)
    detected = 4 * np.mean([glimpse.detection is not None for glimpse in glimpses])
    return float(clear * body * (presence + travel) * max(whole, 0.05) + detected)


def is_credible(trail: Trail) -> bool:
    return evidence(trail) > 1


def _ramp(value, at_0: float, at_1: float):
    return np.clip((value - at_0) / (at_1 - at_0), 0, 1)


def _steady_travel_px(glimpses: list[Glimpse]) -> float:
    """Movement that keeps its direction. A plant sways back, and a mismatch jumps only once."""
    places = np.array([(g.silhouette.core_u, g.silhouette.core_v) for g in glimpses])
    steps = np.diff(places[:: len(places) // 12 + 1], axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    if len(steps) < 2:
        return 0.1 * float(lengths.sum())
    agreement = (steps[1:] * steps[:-1]).sum(axis=1) / np.maximum(lengths[1:], lengths[:-1]).clip(
        1e-6
    )
    return max(float(agreement.sum()), 0.0)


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
