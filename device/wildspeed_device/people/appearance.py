"""What a track's shape and the network's looks at it say, alone and in a person's company."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import fmean

import numpy as np

from wildspeed.crops import boxes
from wildspeed.people.evidence import Evidence
from wildspeed.records import Exclusion, PixelTrack

# Wildlife is rare this soon before or after a person or a vehicle.
COMPANY_S = 60.0
# And this soon, it takes a plain animal, such as a dog, not to be their dust or shadow.
BESIDE_S = 10.0
# Log odds: the band of doubt below a threshold, and the standard deviation of single looks.
DOUBT, _SCATTER = 0.9, 1.0


class Shape(Enum):
    SLENDER_OR_LOOMING = auto()
    UPRIGHT_OR_LARGE = auto()
    LOW = auto()


# The log odds above which a track is a person or a vehicle: beside one, a minute from one, alone.
_THRESHOLDS = {
    Shape.SLENDER_OR_LOOMING: (-2.8, -2.1, -0.4),
    Shape.UPRIGHT_OR_LARGE: (-2.5, -1.3, 0.6),
    Shape.LOW: (-2.3, -0.9, 1.3),
}


@dataclass
class Appearance:
    shape: Shape
    # Added to the threshold for one that is alone.
    handicap: float
    looks: list[Evidence] = field(default_factory=list)
    # A vehicle shows there in other frames too, so it may be only the backdrop.
    is_parked: bool = False

    def kind(self, company: Exclusion | None) -> Exclusion:
        """A person or a vehicle. What shows neither, such as dust, is of its company's kind."""
        not_animal, vehicle, _ = np.transpose(self.looks)
        odds = float(np.average(vehicle, weights=np.exp(not_animal)))
        # So near, a vehicle is plain to see, even behind a person.
        if self.shape is Shape.SLENDER_OR_LOOMING:
            return kind_of(odds - DOUBT)
        is_plain = abs(odds) > DOUBT and self.lead() > -DOUBT
        return company if company and not is_plain else kind_of(odds)

    def lead(self, apart_s: float = math.inf) -> float:
        """The log odds by which it passes its threshold, so long from a person or a vehicle."""
        *in_company, alone = _THRESHOLDS[self.shape]
        if apart_s > COMPANY_S:
            return fmean(each.unaided for each in self.looks) - alone - self.handicap
        threshold = float(np.interp(apart_s, (BESIDE_S, COMPANY_S), in_company))
        return fmean(each.not_animal for each in self.looks) - threshold

    def is_settled(self, apart_s: float) -> bool:
        """Whether more looks are unlikely to change the verdict: a sequential test."""
        if not self.looks:
            return False
        lead, se = self.lead(apart_s), _SCATTER / math.sqrt(len(self.looks))
        # The likelier verdict needs the smaller margin.
        if apart_s <= COMPANY_S:
            return lead > se or lead + DOUBT < -2 * se
        allowed = 2 * se if self.shape is Shape.SLENDER_OR_LOOMING else se
        return lead > 2 * se or lead + DOUBT < -allowed


def is_low(track: PixelTrack) -> bool:
    """Whether a track with boxes is too low and small for a person or a vehicle near the camera."""
    return shape_of(track) is Shape.LOW


def kind_of(vehicle_log_odds: float) -> Exclusion:
    return Exclusion.VEHICLE if vehicle_log_odds > 0 else Exclusion.PERSON


def shape_of(track: PixelTrack) -> Shape:
    _, tops, widths, heights = np.transpose(list(boxes(track).values()))
    width_px, height_px = track.size_px
    aspect = np.median(heights * height_px / np.maximum(widths * width_px, 1))
    # Cameras print a strip across the top.
    is_looming = np.any((tops < 0.1) & (heights > 0.5))
    if aspect >= 2.2 or is_looming:
        return Shape.SLENDER_OR_LOOMING
    if aspect >= 1.2 or np.max(widths * heights) >= 0.2:
        return Shape.UPRIGHT_OR_LARGE
    return Shape.LOW
