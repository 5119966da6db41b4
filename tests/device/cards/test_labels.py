import json
import struct

import pytest

from tests.device.cards.making import NOON, write_stamps, write_still, xmp
from wildspeed.errors import MediaError
from wildspeed_device.cards import open_card
from wildspeed_device.cards.file_names import match_paths
from wildspeed_device.cards.labels.applying import with_folder_labels, with_label_file
from wildspeed_device.cards.labels.detectors import read_detector_output
from wildspeed_device.cards.labels.keywords import keyword_labels
from wildspeed_device.cards.labels.sources import read_label_file


def species(items):
    return {item.media.file: item.label and item.label.species for item in items}


def test_real_keywords(shared_data):
    london = species(open_card(shared_data / "london/S03a/card").media_files())
    assert {file for file in london if london[file] == "hedgehog"} == {
        f"IMG_483{n}.JPG" for n in range(1, 6)
    }
    assert set(london.values()) == {"fox", "hedgehog"}
    assert set(species(open_card(shared_data / "london/S01/card").media_files()).values()) == {
        "fox"
    }
    digikam = open_card(shared_data / "bursts/bushnell_old_night_fox")
    assert set(species(digikam.media_files()).values()) == {"Mano Pelada"}


@pytest.mark.parametrize(
    ("tagged", "tag", "expected"),
    [
        ([("Species|Fox", "Sex|Male", "Fox", "Male")], None, ["Fox"]),
        ([("Species|Mammal", "Species|Mammal|Fox")], None, ["Fox"]),
        ([("species:fox", "species:badger")], None, ["badger + fox"]),
        ([("fox", "2"), ("roe deer",)], None, ["fox", "roe deer"]),
        ([("fox", "north wood"), ("hare", "north wood")], None, ["fox", "hare"]),
        ([("fox", "north wood")], None, [None]),
        ([("Species|Fox",), ("Site|A",)], None, ["Fox", None]),
        ([("Wild|Fuchs", "Ort|Wald")], "wild", ["Fuchs"]),
    ],
)
def test_the_species_among_keywords(tagged, tag, expected):
    labels = keyword_labels(tagged, tag)
    assert [labels[words] and labels[words].species for words in tagged] == expected


def test_xmp_iptc_and_sidecars(tmp_path):
    write_still(tmp_path / "a.jpg", NOON, xmp=xmp("Species/Fox", listing="digiKam:TagsList"))
    write_still(tmp_path / "b.JPG", NOON)
    (tmp_path / "b.JPG.xmp").write_bytes(xmp("Species|Hare"))
    keyword = "species|hérisson".encode("latin-1")
    iptc = b"\x1c\x02\x19" + struct.pack(">H", len(keyword)) + keyword
    block = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00" + struct.pack(">I", len(iptc)) + iptc
    write_still(
        tmp_path / "c.jpg", NOON, extra=b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    )
    write_still(tmp_path / "d.jpg", NOON, xmp=xmp("Species|Empty"))
    write_still(tmp_path / "e.jpg", NOON, xmp=xmp("Species|Fox")[:-20])
    found = species(open_card(tmp_path).media_files())
    assert found == {
        "a.jpg": "Fox",
        "b.JPG": "Hare",
        "c.jpg": "hérisson",
        "d.jpg": None,
        "e.jpg": None,
    }


def test_folder_names(tmp_path):
    write_stamps(tmp_path / "Red fox" / "100RECNX", ["2024-05-01T12:00"])
    [item] = with_folder_labels(open_card(tmp_path).media_files(), tmp_path)
    assert (item.label.species, item.label.source) == ("Red fox", "folder name")


@pytest.mark.parametrize(
    ("theirs", "own_folder", "expected"),
    [
        ([r"D:\Survey\SITE2\100\a.JPG", r"D:\Survey\site1\100\a.JPG"], "", {"100/a.jpg": 0}),
        (["/old/name/100/a.jpg", "/old/name/101/a.jpg"], "", {"100/a.jpg": 0, "101/a.jpg": 1}),
        (["x/site2/100/a.jpg", "x/site1/101/b.jpg"], "", {"100/a.jpg": 0}),
        (["/flattened/b.jpg"], "", {"101/b.jpg": 0}),
        (["a.jpg", "b.jpg"], "", {"101/b.jpg": 1}),
        (["one/100/a.jpg", "two/100/a.jpg"], "", {}),
        (["x/site1/100/a.jpg"], "site2", {}),
        (["x/site2/100/a.jpg"], "site2", {"100/a.jpg": 0}),
    ],
)
def test_paths_from_another_machine(tmp_path, theirs, own_folder, expected):
    files = ["100/a.jpg", "101/a.jpg", "101/b.jpg"]
    matches = match_paths(theirs, tmp_path / "site2", files, own_folder)
    assert matches == {file: theirs[index] for file, index in expected.items()}


def test_a_timelapse_table(tmp_path):
    card = open_card(write_stamps(tmp_path / "A" / "x", ["2024-05-01T12:00"] * 3).parent)
    table = tmp_path / "tags.csv"
    table.write_text(
        "File,RelativePath,Species,Analyst\nIMG_0001.JPG,A\\x,fox,AB\nIMG_0002.JPG,A\\x,Empty,AB\n"
        "IMG_0003.JPG,A\\x,,\nIMG_0009.JPG,A\\x,hare,AB\n"
    )
    notices = []
    fox, empty, blank = with_label_file(
        list(card.media_files()), read_label_file(table), card.root, "", notices
    )
    assert (fox.label.species, fox.label.source) == ("fox", "AB in tags.csv")
    assert (empty.label, empty.exclusion) == (None, "false_trigger")
    assert (blank.label, blank.exclusion) == (None, None)
    assert notices[0].startswith("2 of the 3")


def test_real_detector_output(shared_data):
    card = open_card(shared_data / "bursts/bushnell_au_two_birds")
    boxes = read_detector_output(shared_data / "detectors/megadetector_v1.0_bushnell.json")
    items = with_label_file(list(card.media_files()), boxes, card.root, "", [])
    assert [{box.category for box in item.detections[0]} for item in items] == [{"animal"}] * 3
    named = read_detector_output(shared_data / "detectors/speciesnet_ensemble.json")
    label = named.files["bear.jpg"].detections[0][0].label
    assert label.scientific_name == "Ursus americanus"
    assert (label.species, label.source) == ("american black bear", "SpeciesNet 4.0.0a")


def test_a_detector_does_not_override_a_person(tmp_path):
    write_still(tmp_path / "a.jpg", NOON, xmp=xmp("fox"))
    write_still(tmp_path / "b.jpg", NOON)
    box = {"category": "1", "conf": 0.9, "bbox": [0, 0, 0.5, 0.5], "classifications": [["7", 0.8]]}
    images = [{"file": name, "detections": [box]} for name in ("a.jpg", "b.jpg")]
    images.append({"file": "c.jpg", "failure": "image access"})
    path = tmp_path / "md.json"
    path.write_text(json.dumps({"images": images, "classification_categories": {"7": "dog"}}))
    card = open_card(tmp_path)
    tagged, plain = with_label_file(
        list(card.media_files()), read_detector_output(path), tmp_path, "", []
    )
    assert (tagged.label.species, tagged.detections[0][0].label) == ("fox", None)
    assert plain.detections[0][0].label.species == "dog"


@pytest.mark.parametrize("text", ["", "[1]", "{}", '{"images": [{"detections": [{}]}]}'])
def test_other_json_is_refused(tmp_path, text):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(MediaError, match="MegaDetector or SpeciesNet"):
        read_detector_output(tmp_path / "x.json")
