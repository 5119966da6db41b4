"""Marks passages as people or vehicles, from their look, their shape and what passed near them."""

import math
from collections import deque
from itertools import islice, product
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from wildspeed.arrays import Image
from wildspeed.crops import Box, boxes, clearest_first
from wildspeed.people.evidence import evidence_in
from wildspeed.records import DETECTED, Exclusion, Label, Passage
from wildspeed.records.counting import exclusion_of, may_show
from wildspeed_device.frames import Frame
from wildspeed_device.people.appearance import (
    BESIDE_S,
    COMPANY_S,
    DOUBT,
    Appearance,
    Shape,
    kind_of,
    shape_of,
)
from wildspeed_device.people.close_ups import CloseUps

_MOST_LOOKS = 4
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


class _Sighting(NamedTuple):
    start_s: float
    end_s: float
    kind: Exclusion

    def apart_s(self, passage: Passage) -> float:
        return max(self.start_s - passage.end_s, passage.start_s - self.end_s)


class PeopleScreen:
    """Takes one stream's frames, examines each passage as it finishes, and marks it later.

    A passage is marked in the light of all that have been examined by then.
    """

    def __init__(self, frames: FrameStore) -> None:
        self._frames = frames
        self._close_ups = CloseUps()
        self._sightings: deque[_Sighting] = deque(maxlen=_MOST_SIGHTINGS)
        self._appearances: dict[str, Appearance] = {}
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
        seen = Appearance(shape_of(passage.track), _AFTER_LARGE_ANIMAL if follows_animal else 0)
        self._appearances[passage.id] = seen
        self._look(passage, seen, apart_s)
        if seen.looks and seen.lead() > -DOUBT and not company:
            seen.is_parked = seen.kind(None) == Exclusion.VEHICLE and self._is_parked(passage)
        if seen.looks and seen.lead() > 0 and not seen.is_parked:
            self._sight(_Sighting(*span, seen.kind(company.kind if company else None)))
            return
        if seen.looks and seen.shape is Shape.SLENDER_OR_LOOMING and seen.lead(COMPANY_S) < 0:
            self._large_animal_s = passage.end_s
        # Only a nearer sighting could change the verdict.
        if apart_s <= BESIDE_S or (seen.looks and seen.lead(BESIDE_S) < 0):
            return
        if found := self._close_ups.person_near(*span, min(apart_s, COMPANY_S)):
            self._sight(_Sighting(found.time_s, found.time_s, kind_of(found.evidence.vehicle)))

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

    def _look(self, passage: Passage, seen: Appearance, apart_s: float) -> None:
        """Adds looks until they settle it. A low shape alone at night is an animal, unseen."""
        assert passage.track is not None
        places = boxes(passage.track)
        order = clearest_first(passage.track, self._frames.at_hand(passage))
        may_skip = seen.shape is Shape.LOW and apart_s > COMPANY_S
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


def _judged(
    passage: Passage, seen: Appearance, apart_s: float, company: _Sighting | None
) -> Passage:
    """`company` is the nearest person or vehicle, `apart_s` away."""
    if (lead := seen.lead(apart_s)) <= -DOUBT:
        return passage
    kind = seen.kind(company.kind if company else None)
    confidence = round(1 / (1 + math.exp(-lead - DOUBT)), 3)
    label = Label(species=kind.value, source=DETECTED, confidence=confidence)
    if lead <= 0 or (seen.is_parked and not company):
        return replace(passage, suggestion=label)
    return replace(passage, label=label, suggestion=label, exclusion=kind)


def _overlap(one: Box, other: Box) -> bool:
    return all(one[i] < other[i] + other[i + 2] and other[i] < one[i] + one[i + 2] for i in (0, 1))
