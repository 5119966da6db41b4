"""Marks passages as people or vehicles, from their look, their shape and what passed near them."""

import math
from collections import deque
from dataclasses import dataclass
from enum import Enum
from itertools import islice, product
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
_MOST_LOOKS = 4
# Log odds: the band of doubt below a threshold, and the standard deviation of single looks.
_DOUBT, _SCATTER = 0.9, 1.0
_NIGHT_LEVEL = 60
_MOST_SIGHTINGS = 2000


class FrameStore(Protocol):
    """Gives back the frames of finished passages."""

    def at_hand(self, passage: Passage) -> list[int]:
        """The indices of the positions whose frames can still be had."""

    def grey(self, passage: Passage, position: int) -> Image | None: ...


class _Shape(Enum):
    """The log odds above which a track is a person or vehicle: alone, and in their company."""

    SLENDER_OR_LOOMING = -0.4, -2.0
    UPRIGHT_OR_LARGE = 0.5, -1.5
    LOW = 1.0, -1.3


class _Sighting(NamedTuple):
    start_s: float
    end_s: float
    kind: Exclusion


@dataclass(frozen=True)
class _Appearance:
    shape: _Shape
    evidence: Evidence
    # A vehicle shows there in other frames too, so it may be only the backdrop.
    parked: bool = False

    def lead(self, *, in_company: bool) -> float:
        """The log odds by which it passes its threshold."""
        return float(self.evidence.not_animal - self.shape.value[in_company])


class PeopleScreen:
    """Takes one stream's frames, examines each passage as it finishes, and marks it later.

    A passage is marked in the light of all that have been examined by then.
    """

    def __init__(self, frames: FrameStore) -> None:
        self._frames = frames
        self._close_ups = CloseUps()
        self._sightings: deque[_Sighting] = deque(maxlen=_MOST_SIGHTINGS)
        self._appearances: dict[str, _Appearance | None] = {}
        self._detector_seen_s = -math.inf

    def add(self, frame: Frame) -> None:
        self._close_ups.add(frame)
        if frame.detections:
            self._detector_seen_s = frame.time_s

    def examine(self, passage: Passage) -> None:
        """Looks at a passage while its frames are at hand, unless a label or detector names it."""
        if (kind := exclusion_of(passage)) and kind in {Exclusion.PERSON, Exclusion.VEHICLE}:
            self._sight(_Sighting(passage.start_s, passage.end_s, kind))
        is_named = passage.label or passage.exclusion or passage.start_s <= self._detector_seen_s
        if is_named or passage.track is None:
            return
        seen = self._appearances[passage.id] = self._appearance(passage, in_company=False)
        if seen and seen.lead(in_company=False) > 0 and not seen.parked:
            self._sight(_Sighting(passage.start_s, passage.end_s, _kind(seen.evidence)))
            return
        is_animal = seen and seen.lead(in_company=True) <= -_DOUBT
        span = passage.start_s, passage.end_s
        if not is_animal and (found := self._close_ups.person_near(*span, COMPANY_S)):
            self._sight(_Sighting(found.time_s, found.time_s, _kind(found.evidence)))

    def marked(self, passage: Passage) -> Passage:
        """An examined passage: excluded if it is a person or a vehicle, or flagged if in doubt."""
        apart_s = {
            each: max(each.start_s - passage.end_s, passage.start_s - each.end_s)
            for each in self._sightings
            if each.start_s - COMPANY_S <= passage.end_s
            and passage.start_s <= each.end_s + COMPANY_S
        }
        people = [each for each in apart_s if each.kind == Exclusion.PERSON]
        if passage.id in self._appearances:
            seen = self._appearances.pop(passage.id)
            nearest = min(apart_s, key=apart_s.__getitem__, default=None)
            if nearest and (seen is None or abs(seen.lead(in_company=True)) < _SCATTER):
                seen = self._appearance(passage, in_company=True) or seen
            if seen:
                is_amid = any(each.start_s < passage.start_s for each in people) and any(
                    each.end_s > passage.end_s for each in people
                )
                passage = _judged(passage, seen, nearest and nearest.kind, is_amid)
        # An animal's pictures are whole frames, so they show whoever is with it.
        if people and may_show(passage):
            passage = replace(passage, may_show_person=True)
        return passage

    def _sight(self, sighting: _Sighting) -> None:
        if sighting not in self._sightings:
            self._sightings.append(sighting)

    def _appearance(self, passage: Passage, *, in_company: bool) -> _Appearance | None:
        """None if no frame is at hand, or for a low shape alone at night, which is an animal."""
        assert passage.track is not None
        track, places = passage.track, boxes(passage.track)
        order = clearest_first(track, self._frames.at_hand(passage))
        if not order:
            return None
        shape = _shape(track, list(places.values()))
        may_skip = shape is _Shape.LOW and not in_company
        if may_skip and (track.infrared or _is_dark(self._frames.grey(passage, order[0]))):
            return None
        threshold, looks = shape.value[in_company], []
        for again, index in islice(product((False, True), order), _MOST_LOOKS):
            if (grey := self._frames.grey(passage, index)) is None:
                continue
            looks.append(evidence_in(grey, places[index], mirrored=again))
            lead, se = np.mean(looks, axis=0)[0] - threshold, _SCATTER / math.sqrt(len(looks))
            # Most are animals, so one is let go on less, unless it has a person's shape.
            allowed = 2 * se if shape is _Shape.SLENDER_OR_LOOMING else se
            if lead > 2 * se or lead + _DOUBT < -allowed:
                break
        if not looks:
            return None
        evidence = Evidence(*np.mean(looks, axis=0).tolist())
        is_vehicle = evidence.not_animal > threshold - _DOUBT and evidence.vehicle > 0
        return _Appearance(shape, evidence, is_vehicle and self._is_parked(passage, order))

    def _is_parked(self, passage: Passage, order: list[int]) -> bool:
        """Whether the clearest box holds a vehicle even when the track is elsewhere."""
        assert passage.track is not None
        places = boxes(passage.track)
        box = places[order[0]]
        elsewhere = next((index for index in order if not _overlap(places[index], box)), None)
        if elsewhere is None or (grey := self._frames.grey(passage, elsewhere)) is None:
            return False
        return min(evidence_in(grey, box)) > 0


def is_low(track: PixelTrack) -> bool:
    """Whether a track with boxes is too low and small for a person or a vehicle near the camera."""
    return _shape(track, list(boxes(track).values())) is _Shape.LOW


def _judged(
    passage: Passage, seen: _Appearance, company: Exclusion | None, is_amid: bool
) -> Passage:
    """`is_amid` says that people came both just before and just after, which settles a doubt."""
    lead = seen.lead(in_company=company is not None)
    if lead <= -_DOUBT:
        return passage
    kind = company if company and abs(seen.evidence.vehicle) < _DOUBT else _kind(seen.evidence)
    confidence = round(1 / (1 + math.exp(-lead - _DOUBT)), 3)
    label = Label(species=kind.value, source=DETECTED, confidence=confidence)
    if (lead <= 0 and not is_amid) or (seen.parked and not company):
        return replace(passage, suggestion=label)
    return replace(passage, label=label, suggestion=label, exclusion=kind)


def _kind(evidence: Evidence) -> Exclusion:
    return Exclusion.VEHICLE if evidence.vehicle > 0 else Exclusion.PERSON


def _shape(track: PixelTrack, places: list[Box]) -> _Shape:
    _, tops, widths, heights = np.transpose(places)
    width_px, height_px = track.size_px
    aspect = np.median(heights * height_px / np.maximum(widths * width_px, 1))
    # Cameras print a strip across the top.
    is_looming = np.any((tops < 0.1) & (heights > 0.5))
    if aspect >= 2.2 or is_looming:
        return _Shape.SLENDER_OR_LOOMING
    if aspect >= 1.2 or np.max(widths * heights) >= 0.2:
        return _Shape.UPRIGHT_OR_LARGE
    return _Shape.LOW


def _is_dark(grey: Image | None) -> bool:
    return grey is None or bool(grey[::16, ::16].mean() < _NIGHT_LEVEL)


def _overlap(one: Box, other: Box) -> bool:
    return all(one[i] < other[i] + other[i + 2] and other[i] < one[i] + one[i + 2] for i in (0, 1))
