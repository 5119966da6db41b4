import numpy as np
import pytest

from tests.wildspeed.species.surveys import description, points_of
from wildspeed.records import DETECTED, RECOGNISED, Exclusion, Label
from wildspeed.species.labels import taught_species
from wildspeed.species.missed_people import people_alike
from wildspeed.species.recognition import Recogniser, priorities
from wildspeed.species.space import Described, Space

SPECIES = ["fox", "deer", "badger"]


def recognise(looks, names, **where):
    """The labels that the unlabelled passages get, when the first ones have these names."""
    points = points_of(looks, **where)
    found = Recogniser(points[: len(names)], names).suggest(points)
    return [found.label(index) for index in range(len(names), len(looks))]


def test_three_visits_of_each_species_name_the_rest():
    labels = recognise(SPECIES * 10, SPECIES * 3)
    assert [label.species for label in labels] == SPECIES * 7
    assert {(label.source, label.validation) for label in labels} == {(RECOGNISED, (0, 9))}


def test_a_species_that_was_never_labelled_is_unknown():
    labels = recognise(SPECIES * 6 + ["otter"] * 8, SPECIES * 3)[-8:]
    assert {(label.species, label.validation) for label in labels} == {("unknown", None)}


def test_many_passages_of_one_visit_support_nothing():
    times_s = [3600 * (n % 3) + n for n in range(30)] + [1e5 + 3600 * n for n in range(9)]
    labels = recognise(SPECIES * 13, SPECIES * 10, times_s=times_s)
    assert [label.species for label in labels] == SPECIES * 3
    assert not any(label.validation for label in labels)


def test_one_labelled_species_supports_nothing():
    assert not any(label.validation for label in recognise(["fox"] * 20, ["fox"] * 10))


def test_species_that_look_alike_are_not_accepted_but_the_others_are():
    looks = ["mouse", "mouse", "fox", "deer"] * 12
    labels = recognise(looks, ["wood mouse", "house mouse", "fox", "deer"] * 8)
    assert [label.species for label in labels if label.validation] == ["fox", "deer"] * 4


def test_labels_from_one_camera_are_not_accepted_at_another():
    labels = recognise(SPECIES * 6, SPECIES * 4, cameras=[0] * 15 + [1] * 3)
    assert [label.species for label in labels] == SPECIES * 2
    assert [bool(label.validation) for label in labels] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(("backdrop", "is_accepted"), [(0.3, True), (3, False)])
def test_a_new_camera_is_trusted_only_if_held_out_cameras_were_right(backdrop, is_accepted):
    cameras = np.repeat(range(4), 9)
    labels = recognise(SPECIES * 12, SPECIES * 9, cameras=cameras, backdrop=backdrop)
    assert {label.validation for label in labels} == {(0, 27) if is_accepted else None}


def test_spellings_of_one_class_are_learned_as_one():
    names = ["fox", "Human", "Fox", "person", "fox", "Human"]
    labels = recognise(["fox", "person"] * 6, names)
    assert [label.species for label in labels if label.validation] == ["fox", "Human"] * 3


def test_a_look_alike_that_no_label_shows_is_suggested_but_not_accepted():
    looks = [[(name, 1)] for name in SPECIES * 6] + [[("fox", 0.8), ("coyote", 0.9)]]
    descriptions = np.array([description(seed, *parts) for seed, parts in enumerate(looks)])
    described = Described(descriptions, np.zeros(19, int), 3600.0 * np.arange(19))
    points = Space(described).place(described)
    found = Recogniser(points[:9], SPECIES * 3).suggest(points)
    assert (found.label(18).species, found.accepted[9:].tolist()) == ("fox", [True] * 9 + [False])


def test_a_missed_person_is_found_but_no_animal_however_rare():
    points = points_of(["person", "truck", "person", "truck", "deer", "deer", "otter"])
    alike = people_alike(points, np.arange(7) < 2, np.arange(7) == 6, np.arange(2, 7))
    assert alike.tolist() == [0, 1, -1, -1, -1]


def test_the_first_questions_cover_every_unlabelled_species():
    looks = np.array(["fox"] * 30 + ["deer"] * 8 + ["otter"] * 2 + ["hare"] * 4)
    points = points_of(looks)
    asked = np.argsort(-priorities(points, points[:0], None))[:4]
    assert looks[asked].tolist() == ["fox", "deer", "hare", "otter"]
    assert looks[1:][priorities(points[1:], points[:1], None).argmax()] == "deer"


@pytest.mark.parametrize(
    ("label", "exclusion", "taught"),
    [
        (Label(species="fox", source="review"), None, "fox"),
        (Label(species="fox", source="SpeciesNet", confidence=0.95), None, "fox"),
        (Label(species="fox", source="SpeciesNet", confidence=0.5), None, None),
        (Label(species="fox", source=RECOGNISED, confidence=1), None, None),
        (Label(species="person", source=DETECTED), Exclusion.PERSON, None),
        (Label(species="empty", source=RECOGNISED), Exclusion.FALSE_TRIGGER, None),
        (Label(species="fox", source=RECOGNISED), Exclusion.FALSE_TRIGGER, "empty"),
        (Label(species="unknown", source="review"), None, None),
        (None, Exclusion.VEHICLE, "vehicle"),
        (None, None, None),
    ],
)
def test_only_labels_from_outside_teach(label, exclusion, taught):
    assert taught_species(label, exclusion) == taught
