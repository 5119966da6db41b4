"""Other tools' labels, with those tools' own headers and invented values."""

import json
from datetime import timedelta

import pytest

from tests.device.cards.making import NOON, write_stamps, write_still, xmp
from wildspeed.errors import TableError
from wildspeed.records.counting import exclusion_named
from wildspeed_device.cards import open_card
from wildspeed_device.cards.labels.applying import with_label_file
from wildspeed_device.cards.labels.sources import read_label_file

STAMPS = [NOON + timedelta(hours=hour) for hour in range(3)]


@pytest.fixture
def apply(tmp_path):
    """Labels a card of three pictures from each source in turn: a table's lines, or JSON."""
    folder = write_stamps(tmp_path / "card", [stamp.isoformat() for stamp in STAMPS])

    def run(*sources, columns=None, notices=None):
        items = list(open_card(folder).media_files())
        for source in sources:
            is_json = isinstance(source, dict)
            path = tmp_path / ("labels.json" if is_json else "labels.csv")
            path.write_text(json.dumps(source) if is_json else "\n".join(source), encoding="utf-8")
            told = [] if notices is None else notices
            items = with_label_file(items, read_label_file(path, columns), folder, "", told)
        return items

    return run


def meanings(items):
    names = [item.label.species if item.label else item.exclusion for item in items]
    return [name and (exclusion_named(name) or name) for name in names]


def rows(pattern, *labels):
    return [
        pattern.format(file=f"IMG_000{n}.JPG", time=STAMPS[n - 1], label=label)
        for n, label in enumerate(labels, 1)
    ]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "deployment_id,filename,is_blank,class,genus,species,common_name,timestamp",
            *rows(
                "d,{file},{label},{time}",
                *("0,Mammalia,Vulpes,vulpes,fox", "0,,Homo,sapiens,Human-Hiker", "1,,,,"),
            ),
        ],
        [
            "File,RelativePath,DeleteFlag,animal,empty,person,vehicle,Species",
            *rows(
                "{file},card,false,{label}",
                *(
                    "true,true,false,false,fox",
                    "false,false,true,false,",
                    "false,true,false,false,",
                ),
            ),
        ],
        ["File,RelativePath,img_species", *rows("{file},card,{label}", "fox", "Person", "NONE")],
        ["Image,Animal", *rows("{file},{label}", "fox", "human", "blank")],
        [
            "absolute_path,relative_path,data_type,label,confidence",
            *rows("D:/t,card/{file},img,{label},0.9", "fox", "person", "false detection"),
            *rows("D:/t,card/{file},img,{label},0.9", "false detection", "unidentified animal"),
        ],
        [
            "file_id,relative_path,absolute_path,observation_type,classification_label",
            *rows("1,{file},D:\\card\\{file},{label}", "animal,fox", "person,", "blank,"),
        ],
        [
            "filename,date,seqnum,prediction,score",
            *rows("D:\\card\\{file},NA,1,{label},0.9", "fox", "Mensch", "vide"),
        ],
    ],
    ids=lambda lines: lines[0][:30],
)
def test_each_tool_names_a_fox_a_person_and_an_empty_picture(apply, lines):
    notices = []
    items = apply(lines, notices=notices)
    assert meanings(items) == ["fox", "person", "false_trigger"]
    assert ([item.shows_people for item in items], notices) == ([False, True, False], [])


def test_set_up_visits_vehicles_and_dog_walkers(apply):
    lines = rows("{file},{label}", "STAFF/SETUP,0,0", ",0,1", "dog,1,0")
    items = apply(["File,Species,Person,Vehicle", *lines])
    assert meanings(items) == ["setup", "vehicle", "dog + human"]
    assert [item.shows_people for item in items] == [True, False, True]


def test_counts_are_summed_in_a_picture_and_other_columns_are_named(apply):
    lines = [*rows("{file},{label}", "boar,2,no", "fox,NA,yes", "fox,many,no")]
    notices = []
    items = apply(
        ["File,Tier,Count,Bait", *lines, "IMG_0001.JPG,boar,4,no"],
        columns={"species": "Tier"},
        notices=notices,
    )
    assert [item.count for item in items] == [6, None, None]
    assert "not used: Bait." in notices[0] and "'many' is not a number" in notices[1]
    with pytest.raises(TableError, match="--column species=HEADER"):
        apply(["File,Tier", "IMG_0001.JPG,boar"])


def test_a_survey_wide_table_is_matched_by_time_where_names_repeat(apply):
    header = "deployment_id,filename,genus,species,common_name,timestamp"
    own = rows("d,{file},Lepus,americanus,Hare,{time}", "", "")
    others = rows("e,{file},Ursus,americanus,Bear,2024-06-01 10:00:00", "", "", "")
    items = apply([header, *others, *own])
    assert meanings(items) == ["Hare", "Hare", None]
    assert items[0].label.scientific_name == "Lepus americanus"


def test_wildtrax_has_no_file_names_and_is_matched_by_time_alone(apply):
    header = "location,image_id,image_date_time,species_common_name,individual_count"
    own = rows("A,{file}x,{time},{label}", "Moose,2", "NONE,VNA", "STAFF/SETUP,VNA")
    other = [f"B,{n},2024-05-0{n} 12:00:00,Elk,1" for n in range(1, 9)]
    items = apply([header, *other, *own])
    assert (meanings(items), items[0].count) == (["Moose", "false_trigger", "setup"], 2)
    assert meanings(apply([header, *other])) == [None] * 3


def test_suggestions_that_come_back_are_not_labels(apply):
    lines = rows("{file},fox,{label}", "keywords", "recognised", "detected")
    assert meanings(apply(["file,species,label_source", *lines])) == ["fox", None, None]


def box(category, left=0.1, **more):
    return {"category": category, "conf": 0.9, "bbox": [left, 0.1, 0.2, 0.2], **more}


def detector(*boxes, checked=(), **categories):
    images = [
        {"file": f"IMG_000{n}.JPG", "detections": each, "manually_checked": n in checked}
        for n, each in enumerate(boxes, 1)
    ]
    return {"images": images, **categories}


def boxes_of(item):
    return [(each.category, each.label and each.label.species) for each in item.detections[0]]


def test_addaxai_keeps_species_in_its_categories(apply):
    categories = {"1": "unidentified animal", "4": "fox", "5": "badger", "6": "false detection"}
    output = detector(
        [box("4"), box("1"), box("6")],
        [box("5", classifications=[["1", 0.9]])],
        [box("6")],
        checked=[2],
        detection_categories=categories,
        classification_categories={"1": "fox"},
    )
    first, corrected, _ = items = apply(output)
    assert boxes_of(first) == [("animal", "fox"), ("animal", None)]
    assert meanings(items) == [None, "badger", "false_trigger"]
    assert corrected.by_person and corrected.label.confidence is None


def test_a_classifier_overrules_its_detector_and_keeps_scientific_names(apply):
    output = detector(
        *([box("1", classifications=[[n, 0.9]])] for n in "123"),
        classification_categories={"1": "red fox", "2": "blank", "3": "human"},
        classification_category_descriptions={"1": "x;mammalia;carnivora;canidae;vulpes;vulpes;r"},
    )
    fox, blank, human = apply(output)
    assert fox.detections[0][0].label.scientific_name == "Vulpes vulpes"
    assert (boxes_of(blank), blank.exclusion) == ([], "false_trigger")
    assert (boxes_of(human), human.shows_people) == ([("person", "human")], True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_persons_label_wins_in_either_order(apply, order):
    own = ["File,Species", *rows("{file},{label}", "bear", "dog", "hare")]
    models = ["filename,seqnum,prediction", *rows("{file},1,{label}", "human", "fox", "empty")]
    boxes = detector([box("2")], [box("2"), box("1", left=0.6)], [])
    bear, dog, _ = items = apply(*[own, models, boxes][::order])
    assert meanings(items) == ["bear", "dog", "hare"]
    assert boxes_of(bear) == [("animal", None)] and bear.shows_people
    assert boxes_of(dog) == [("person", None), ("animal", None)]


def test_a_keyword_for_a_person_is_seen_under_any_tag(tmp_path):
    write_still(tmp_path / "a.jpg", NOON, xmp=xmp("Species|Dog", "Other|Human"))
    [item] = open_card(tmp_path).media_files()
    assert (item.label.species, item.shows_people) == ("Dog", True)


def test_an_early_deepfaune_table_is_a_models_too(apply):
    own = ["file,species", "IMG_0001.JPG,fox"]
    items = apply(
        own, ["filename,prediction,score", *rows("/a/{file},{label},0.7", "loup", "vide")]
    )
    assert meanings(items) == ["fox", "false_trigger", None]
