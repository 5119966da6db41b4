"""The screen's rules, with a network that reads its answer from the frame's grey level."""

import numpy as np
import pytest

from wildspeed.people.evidence import Evidence
from wildspeed.records import DETECTED, Clock, Label, Passage, PixelTrack, Position
from wildspeed.records.counting import is_doubtful_person, may_show
from wildspeed_device.frames import DetectorBox, Frame
from wildspeed_device.people import PeopleScreen, close_ups, screen

CLOCK = Clock(source="sensor", zero_unix_s=0)
ANIMAL, FAINT, UNCLEAR, SLEEVE, PERSON, VEHICLE = 100, 115, 130, 145, 160, 220
EVIDENCE = {
    ANIMAL: Evidence(-3.5, 0),
    FAINT: Evidence(-2, 0),
    UNCLEAR: Evidence(-0.6, 0),
    SLEEVE: Evidence(0, -2),
    PERSON: Evidence(2, -3),
    VEHICLE: Evidence(2, 3),
}
LOW, SLENDER = (60, 30), (30, 120)


@pytest.fixture(autouse=True)
def looks(monkeypatch):
    seen = []

    def evidence_in(grey, box, mirrored=False):
        seen.append(box)
        return EVIDENCE[int(grey.max())]

    monkeypatch.setattr(screen, "evidence_in", evidence_in)
    monkeypatch.setattr(close_ups, "evidence_in", evidence_in)
    return seen


class Card:
    def __init__(self):
        self.screen, self.levels, self.passages = PeopleScreen(self), {}, []

    def at_hand(self, passage):
        return [0, 1]

    def grey(self, passage, position):
        return np.full((300, 400), self.levels[passage.id], np.uint8)

    def add(self, start_s, level, size, step_px=10, infrared=False, **fields):
        positions = [Position(n, 0, 0, 1, 1, box=(50 + n * step_px, 100, *size)) for n in (0, 1)]
        passage = Passage(
            id=f"p{start_s}",
            deployment="oak",
            clock=CLOCK,
            start_s=start_s,
            end_s=start_s + 1,
            status="no_calibration",
            track=PixelTrack(size_px=(400, 300), positions=positions, infrared=infrared),
            **fields,
        )
        self.levels[passage.id] = level
        self.screen.examine(passage)
        self.passages.append(passage)
        return self

    def show(self, *greys, **fields):
        for time_s, grey in enumerate(greys):
            self.screen.add(Frame(grey, (400, 300), time_s, CLOCK, "", 1, **fields))
        return self

    def marked(self):
        return [self.screen.marked(passage) for passage in self.passages]

    def exclusions(self):
        return [passage.exclusion for passage in self.marked()]


def half(left, right):
    return np.repeat(np.uint8([[left, right]] * 300), 200, axis=1)


def test_people_and_vehicles_are_marked_and_keep_their_tracks():
    card = Card().add(0, PERSON, SLENDER).add(500, VEHICLE, LOW).add(1000, ANIMAL, SLENDER)
    person, vehicle, heron = card.marked()
    assert (person.exclusion, person.species, person.label.source) == ("person", "person", DETECTED)
    assert (vehicle.exclusion, heron) == ("vehicle", card.passages[2])
    assert person.track == card.passages[0].track
    # Naming its species must be enough to show a passage again.
    assert not person.may_show_person


def test_a_doubtful_passage_counts_but_its_pictures_are_withheld():
    upright, low = Card().add(0, UNCLEAR, SLENDER).add(500, UNCLEAR, LOW).marked()
    assert (upright.exclusion, upright.label) == (None, None)
    assert is_doubtful_person(upright)
    assert [may_show(upright), may_show(low)] == [False, True]


def test_an_unclear_passage_within_a_minute_of_a_person_is_theirs_but_a_dog_is_not():
    card = Card().add(70, UNCLEAR, LOW, infrared=True).add(100, PERSON, SLENDER)
    *_, dog, later = marked = card.add(101, ANIMAL, LOW).add(200, UNCLEAR, LOW).marked()
    assert [passage.exclusion for passage in marked] == ["person", "person", None, None]
    assert [may_show(dog), may_show(later)] == [False, True]


def test_a_faint_shape_is_a_persons_only_beside_one_or_between_two():
    card = Card().add(0, PERSON, SLENDER).add(40, FAINT, LOW).add(45, ANIMAL, LOW)
    card.add(80, PERSON, SLENDER).add(85, FAINT, LOW).add(130, FAINT, LOW)
    assert card.exclusions() == ["person", "person", None, "person", "person", None]


def test_what_fills_the_view_after_a_large_animal_needs_more_evidence():
    card = Card().add(0, ANIMAL, SLENDER).add(20, SLEEVE, SLENDER).add(500, SLEEVE, SLENDER)
    card.add(1000, ANIMAL, SLENDER).add(1020, PERSON, SLENDER)
    assert card.exclusions() == [None, None, "person", None, "person"]


def test_a_driver_is_a_person_and_the_dust_is_the_vehicles():
    card = Card().add(0, VEHICLE, SLENDER).add(2, UNCLEAR, LOW).add(30, UNCLEAR, SLENDER)
    assert card.exclusions() == ["vehicle", "vehicle", "person"]


def test_a_label_or_a_detector_always_wins(looks):
    bear = Card().add(0, PERSON, SLENDER, label=Label(species="bear", source="keywords"))
    box = DetectorBox(0, 0, 1, 1, "animal", 0.9)
    detected = Card().show(half(ANIMAL, ANIMAL), detections=(box,)).add(0, PERSON, SLENDER)
    assert (bear.marked(), detected.marked(), looks) == (bear.passages, detected.passages, [])


def test_an_animal_that_passes_a_parked_vehicle_is_only_in_doubt():
    [passage] = Card().add(0, VEHICLE, LOW, step_px=200).marked()
    assert (passage.exclusion, passage.suggestion.species) == (None, "vehicle")


def test_a_vehicle_that_leaves_no_track_explains_its_dust():
    passing = Card().show(half(ANIMAL, VEHICLE), half(ANIMAL, ANIMAL))
    parked = Card().show(half(ANIMAL, VEHICLE), half(VEHICLE, VEHICLE))
    assert passing.add(2, UNCLEAR, LOW).exclusions() == ["vehicle"]
    assert parked.add(2, UNCLEAR, LOW).exclusions() == [None]


def test_a_low_shape_at_night_costs_no_look(looks):
    assert Card().add(0, PERSON, LOW, infrared=True).exclusions() == [None]
    assert not looks
