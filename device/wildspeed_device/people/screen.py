"""Marks passages as people or vehicles, from their look, their shape and what passed near them."""

import math
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice, product
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from wildspeed.arrays import Image
from wildspeed.crops import Box, boxes, clearest_first
from wildspeed.people.evidence import Evidence, evidence_in
from wildspeed.records import DETECTED, Exclusion, Label, Passage, PixelTrack
from wildspeed.records.counting import exclusion_of, may_show
from wildspeed_device.frames import Frame
from wildspeed_device.people.close_ups import CloseUps

# Wildlife is rare this soon before or after a person or a vehicle.
COMPANY_S = 60.0
# And this soon, it takes a plain animal, such as a dog, not to be their dust or shadow.
_BESIDE_S = 10.0
_MOST_LOOKS = 4
# Log odds: the band of doubt below a threshold, and the standard deviation of single looks.
_DOUBT, _SCATTER = 0.9, 1.0
_LEAST_PARKED = 0.4
# What fills the view within a minute of a plain, large animal is likely to be its nose or flank.
_AFTER_LARGE_ANIMAL = 1.0
_NIGHT_LEVEL = 60
_MOST_SIGHTINGS = 2000


class FrameStore(Protocol):
    """Gives back the frames of finished passages."""

    def at_hand(self, passage: Passage) -> list[int]:
        """The indices of the positions whose frames can still be had."""

    def grey(self, passage: Passage, position: int) -> Image | None: ...


class _Shape(Enum):
    SLENDER_OR_LOOMING = auto()
    UPRIGHT_OR_LARGE = auto()
    LOW = auto()


# The log odds above which a track is a person or a vehicle: beside one, a minute from one, alone.
_THRESHOLDS = {
    _Shape.SLENDER_OR_LOOMING: (-2.8, -2.1, -0.4),
    _Shape.UPRIGHT_OR_LARGE: (-2.5, -1.3, 0.6),
    _Shape.LOW: (-2.3, -0.9, 1.3),
}


class _Sighting(NamedTuple):
    start_s: float
    end_s: float
    kind: Exclusion

    def apart_s(self, passage: Passage) -> float:
        return max(self.start_s - passage.end_s, passage.start_s - self.end_s)


@dataclass
class _Appearance:
    shape: _Shape
    # Added to the threshold for one that is alone.
    handicap: float
    looks: list[Evidence] = field(default_factory=list)
    # A vehicle shows there in other frames too, so it may be only the backdrop.
    is_parked: bool = False

    def kind(self, company: _Sighting | None) -> Exclusion:
        """A person or a vehicle. What shows neither, such as dust, is of its company's kind."""
        not_animal, vehicle, _ = np.transpose(self.looks)
        odds = float(np.average(vehicle, weights=np.exp(not_animal)))
        # So near, a vehicle is plain to see, even behind a person.
        if self.shape is _Shape.SLENDER_OR_LOOMING:
            return _kind(odds - _DOUBT)
        is_plain = abs(odds) > _DOUBT and self.lead() > -_DOUBT
        return company.kind if company and not is_plain else _kind(odds)

    def lead(self, apart_s: float = math.inf) -> float:
        """The log odds by which it passes its threshold, so long from a person or a vehicle."""
        *in_company, alone = _THRESHOLDS[self.shape]
        if apart_s > COMPANY_S:
            return fmean(each.unaided for each in self.looks) - alone - self.handicap
        threshold = float(np.interp(apart_s, (_BESIDE_S, COMPANY_S), in_company))
        return fmean(each.not_animal for each in self.looks) - threshold

    def is_settled(self, apart_s: float) -> bool:
        """Whether more looks are unlikely to change the verdict: a sequential test."""
        if not self.looks:
            return False
        lead, se = self.lead(apart_s), _SCATTER / math.sqrt(len(self.looks))
        # The likelier verdict needs the smaller margin.
        if apart_s <= COMPANY_S:
            return lead > se or lead + _DOUBT < -2 * se
        allowed = 2 * se if self.shape is _Shape.SLENDER_OR_LOOMING else se
        return lead > 2 * se or lead + _DOUBT < -allowed


class PeopleScreen:
    """Takes one stream's frames, examines each passage as it finishes, and marks it later.

    A passage is marked in the light of all that have been examined by then.
    """

    def __init__(self, frames: FrameStore) -> None:
        self._frames = frames
        self._close_ups = CloseUps()
        self._sightings: deque[_Sighting] = deque(maxlen=_MOST_SIGHTINGS)
        self._appearances: dict[str, _Appearance] = {}
        self._detector_seen_s = self._large_animal_s = -math.inf

    def add(self, frame: Frame) -> None:
        self._close_ups.add(frame)
        if frame.detections:
            self._detector_seen_s = frame.time_s

    def examine(self, passage: Passage) -> None:
        """Looks at a passage while its frames are at hand, unless a label or detector names it."""
        span = passage.start_s, passage.end_s
        if (kind := exclusion_of(passage)) and kind in {Exclusion.PERSON, Exclusion.VEHICLE}:
            self._sight(_Sighting(*span, kind))
        is_named = passage.label or passage.exclusion or passage.start_s <= self._detector_seen_s
        if is_named or passage.track is None or not boxes(passage.track):
            return
        company = self._nearest(passage)
        apart_s = company.apart_s(passage) if company else math.inf
        follows_animal = not company and passage.start_s <= self._large_animal_s + COMPANY_S
        seen = _Appearance(_shape(passage.track), _AFTER_LARGE_ANIMAL if follows_animal else 0)
        self._appearances[passage.id] = seen
        self._look(passage, seen, apart_s)
        if seen.looks and seen.lead() > -_DOUBT and not company:
            seen.is_parked = seen.kind(None) == Exclusion.VEHICLE and self._is_parked(passage)
        if seen.looks and seen.lead() > 0 and not seen.is_parked:
            self._sight(_Sighting(*span, seen.kind(company)))
            return
        if seen.looks and seen.shape is _Shape.SLENDER_OR_LOOMING and seen.lead(COMPANY_S) < 0:
            self._large_animal_s = passage.end_s
        # Only a nearer sighting could change the verdict.
        if apart_s <= _BESIDE_S or (seen.looks and seen.lead(_BESIDE_S) < 0):
            return
        if found := self._close_ups.person_near(*span, min(apart_s, COMPANY_S)):
            self._sight(_Sighting(found.time_s, found.time_s, _kind(found.evidence.vehicle)))

    def marked(self, passage: Passage) -> Passage:
        """An examined passage: excluded if it is a person or a vehicle, or flagged if in doubt."""
        people = [each for each in self._company(passage) if each.kind == Exclusion.PERSON]
        if seen := self._appearances.pop(passage.id, None):
            nearest = self._nearest(passage)
            is_amid = any(each.start_s < passage.start_s for each in people) and any(
                each.end_s > passage.end_s for each in people
            )
            apart_s = 0 if is_amid else nearest.apart_s(passage) if nearest else math.inf
            if nearest:
                self._look(passage, seen, apart_s)
            if seen.looks:
                passage = _judged(passage, seen, apart_s, nearest)
        # An animal's pictures are whole frames, so they show whoever is with it.
        if people and may_show(passage):
            passage = replace(passage, may_show_person=True)
        return passage

    def _company(self, passage: Passage) -> list[_Sighting]:
        return [each for each in self._sightings if each.apart_s(passage) <= COMPANY_S]

    def _nearest(self, passage: Passage) -> _Sighting | None:
        return min(self._company(passage), key=lambda each: each.apart_s(passage), default=None)

    def _sight(self, sighting: _Sighting) -> None:
        if sighting not in self._sightings:
            self._sightings.append(sighting)

    def _look(self, passage: Passage, seen: _Appearance, apart_s: float) -> None:
        """Adds looks until they settle it. A low shape alone at night is an animal, unseen."""
        assert passage.track is not None
        places = boxes(passage.track)
        order = clearest_first(passage.track, self._frames.at_hand(passage))
        may_skip = seen.shape is _Shape.LOW and apart_s > COMPANY_S
        for again, index in islice(product((False, True), order), len(seen.looks), _MOST_LOOKS):
            if seen.is_settled(apart_s) or (may_skip and passage.track.infrared):
                return
            if (grey := self._frames.grey(passage, index)) is None:
                continue
            if may_skip and not seen.looks and grey[::16, ::16].mean() < _NIGHT_LEVEL:
                return
            seen.looks.append(evidence_in(grey, places[index], mirrored=again))

    def _is_parked(self, passage: Passage) -> bool:
        """Whether the clearest box holds a vehicle even when the track is elsewhere."""
        assert passage.track is not None
        places = boxes(passage.track)
        order = clearest_first(passage.track, self._frames.at_hand(passage))
        box = places[order[0]]
        elsewhere = next((index for index in order if not _overlap(places[index], box)), None)
        if elsewhere is None or (grey := self._frames.grey(passage, elsewhere)) is None:
            return False
        evidence = evidence_in(grey, box)
        return evidence.unaided > _LEAST_PARKED and evidence.vehicle > 0


def is_low(track: PixelTrack) -> bool:
    """Whether a track with boxes is too low and small for a person or a vehicle near the camera."""
    return _shape(track) is _Shape.LOW


def _judged(
    passage: Passage, seen: _Appearance, apart_s: float, company: _Sighting | None
) -> Passage:
    """`company` is the nearest person or vehicle, `apart_s` away."""
    if (lead := seen.lead(apart_s)) <= -_DOUBT:
        return passage
    kind = seen.kind(company)
    confidence = round(1 / (1 + math.exp(-lead - _DOUBT)), 3)
    label = Label(species=kind.value, source=DETECTED, confidence=confidence)
    if lead <= 0 or (seen.is_parked and not company):
        return replace(passage, suggestion=label)
    return replace(passage, label=label, suggestion=label, exclusion=kind)


def _kind(vehicle_log_odds: float) -> Exclusion:
    return Exclusion.VEHICLE if vehicle_log_odds > 0 else Exclusion.PERSON


def _shape(track: PixelTrack) -> _Shape:
    _, tops, widths, heights = np.transpose(list(boxes(track).values()))
    width_px, height_px = track.size_px
    aspect = np.median(heights * height_px / np.maximum(widths * width_px, 1))
    # Cameras print a strip across the top.
    is_looming = np.any((tops < 0.1) & (heights > 0.5))
    if aspect >= 2.2 or is_looming:
        return _Shape.SLENDER_OR_LOOMING
    if aspect >= 1.2 or np.max(widths * heights) >= 0.2:
        return _Shape.UPRIGHT_OR_LARGE
    return _Shape.LOW


def _overlap(one: Box, other: Box) -> bool:
    return all(one[i] < other[i] + other[i + 2] and other[i] < one[i] + one[i + 2] for i in (0, 1))
