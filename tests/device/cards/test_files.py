import csv
import os
import re
import shutil
import struct
import sys
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.device.cards.making import NOON, Tag, picture, statuses, times, write_still
from wildspeed.records.folder import RecordFolder
from wildspeed_device.cards import open_card


def test_real_files_match_exiftool(shared_data):
    cards = {name: open_card(shared_data / name) for name in ("bursts", "makes", "video")}
    items = {
        f"{name}/{s.media.file}": s for name, card in cards.items() for s in card.media_files()
    }
    [reference] = shared_data.rglob("expected_exiftool.csv")
    rows = list(csv.DictReader(reference.read_text().splitlines()))
    assert {row["SourceFile"] for row in rows} == {f for f in items if not f.startswith("video")}
    for row in rows:
        item = items[row["SourceFile"]]
        assert f"{item.clock.date(item.stamp_s):%Y:%m:%d %H:%M:%S}" == row["DateTimeOriginal"]
        assert "{}x{}".format(*item.header.size_px) == row["ImageSize"]
        if row["Sequence"]:
            assert item.header.trigger.sequence == int(row["Sequence"].split()[0])
            assert item.header.trigger.event == int(row["EventNumber"])
    assert items["bursts/reconyx_rm45_baboon/IMG_0008.JPG"].header.trigger.sequence == 2
    assert times(cards["video"]) == {
        "bushnell_empty_trees.mp4": "2016-06-27T19:02:48+00:00",
        "reconyx_hf2_night_2fps.AVI": "2019-05-19T01:10:38+00:00",
    }
    assert [statuses(card) for card in cards.values()] == [
        {"toguard_boxes.csv": "not_media"},
        {},
        {},
    ]
    for file, item in items.items():
        if re.search("night|day|empty", file):
            assert item.header.infrared == ("night" in file), file


def test_a_card_as_it_comes(tmp_path):
    order = [
        "DCIM/100MEDIA/IMG_9998.JPG",
        "DCIM/100MEDIA/IMG_9999.jpg",
        "DCIM/100MEDIA/IMG_0001.Jpeg",
        "DCIM/101MEDIA/IMG_0001.JPG",
        "Лиса 狐/IMG_0002.JPG",
    ]
    for name, second in zip(order, (0, 1, 1, 2, 500), strict=True):
        write_still(tmp_path / name, NOON + timedelta(seconds=second))
    hidden = ["DCIM/100MEDIA/._IMG_9998.JPG", ".Trashes/1/IMG_5.JPG", "$RECYCLE.BIN/a.jpg"]
    for name in hidden:
        write_still(tmp_path / name, NOON)
    (tmp_path / "SETTINGS.TXT").write_text("mode=photo")
    (tmp_path / "DCIM" / "loop").symlink_to(tmp_path)

    card = open_card(tmp_path)

    frames = list(card.frames())
    assert [frame.file for frame in frames] == order
    assert [frame.burst for frame in frames] == [1, 1, 1, 1, 2]
    assert all(frame.clock.trusted for frame in frames)
    assert statuses(card) == dict.fromkeys(hidden, "hidden_file") | {"SETTINGS.TXT": "not_media"}


def test_names_that_are_not_text_are_read(tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux allows such names")
    write_still(tmp_path / os.fsdecode(b"h\xe9risson.jpg"), NOON)
    assert [frame.file for frame in open_card(tmp_path).frames()] == ["h\\xe9risson.jpg"]


def test_ground_as_grey_as_lost_data_is_not_damage(tmp_path):
    rgb = picture()
    rgb[100:] = 128
    write_still(tmp_path / "drawn.jpg", NOON, rgb)
    assert statuses(open_card(tmp_path)) == {}


def test_broken_files_are_listed_and_the_rest_is_read(tmp_path):
    whole = write_still(tmp_path / "good.jpg", NOON, picture()).read_bytes()
    half, size_at = len(whole) // 2, whole.index(b"\xff\xc0") + 5
    broken = {
        "empty.jpg": (b"", "empty_file"),
        "text.jpg": (b"not a picture", "corrupt"),
        "header.jpg": (whole[:100], "corrupt"),
        "cut.jpg": (whole[:half], "truncated"),
        "zeroed.jpg": (whole[:half] + bytes(half), "truncated"),
        "holed.jpg": (whole[:half] + whole[-half // 2 :], "corrupt"),
        "huge.jpg": (
            whole[:size_at] + struct.pack(">HH", 65000, 65000) + whole[size_at + 4 :],
            "too_large",
        ),
        "large.jpg": (
            whole[:size_at] + struct.pack(">HH", 12000, 12000) + whole[size_at + 4 :],
            "too_large",
        ),
        "text.avi": (b"not a video", "corrupt"),
        "list.mp4": (b"ffconcat version 1.0\nfile good.jpg\n", "corrupt"),
        "phone.heic": (b"x", "unsupported_format"),
    }
    for name, (content, _) in broken.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "untidy.jpg").write_bytes(whole[:-2])

    card = open_card(tmp_path)

    assert {frame.file for frame in card.frames()} == {"good.jpg", "untidy.jpg"}
    assert statuses(card) == {name: status for name, (_, status) in broken.items()}


@given(st.lists(st.tuples(st.integers(0, 900), st.binary(min_size=1, max_size=4)), max_size=4))
@example(changes=[(56, b"\x01")])
def test_a_damaged_header_gives_a_frame_or_a_reason(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "damaged.jpg"
    tags = {Tag.Orientation: 6, Tag.MakerNote: b"\x01\xf1" + bytes(30), Tag.Flash: 25}
    data = bytearray(write_still(path, NOON, fractions=True, tags=tags).read_bytes())
    for at, junk in changes:
        data[at : at + len(junk)] = junk
    path.write_bytes(data)
    card = open_card(path)
    assert len(list(card.frames())) + len(card.problems) == 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_frames_are_upright(tmp_path, orientation):
    path = write_still(tmp_path / "a.jpg", NOON, picture(-0.5), tags={Tag.Orientation: orientation})
    expected = ImageOps.exif_transpose(Image.open(path)).convert("L")
    [frame] = open_card(path).frames()
    assert frame.full_size_px == expected.size
    assert np.abs(frame.grey - np.asarray(expected, float)).mean() < 1


def test_large_frames_are_reduced_whatever_their_format(tmp_path):
    for name in ("a.jpg", "b.png"):
        Image.fromarray(picture(size=(1000, 750))).save(tmp_path / name)
    assert [frame.grey.shape for frame in open_card(tmp_path).frames()] == [(375, 500)] * 2


def test_keys_survive_renaming_and_tagging_and_copies_are_used_once(tmp_path):
    rgb = picture()
    write_still(tmp_path / "a" / "IMG_1.JPG", NOON, rgb)
    write_still(tmp_path / "b" / "fox.jpg", NOON, rgb, comment="edited")
    shutil.copy(tmp_path / "a" / "IMG_1.JPG", tmp_path / "a" / "IMG_1 (2).JPG")
    assert len({next(open_card(tmp_path / name).frames()).key for name in "ab"}) == 1
    assert list(statuses(open_card(tmp_path)).values()) == ["duplicate"] * 2


def test_equal_successive_frames_are_not_copies(tmp_path):
    for number in (1, 2):
        write_still(tmp_path / f"IMG_{number}.JPG", NOON, picture())
    assert len({frame.key for frame in open_card(tmp_path).frames()}) == 2


def test_cameras_in_neighbouring_folders_are_not_interleaved(tmp_path):
    for camera, number in np.ndindex(2, 6):
        write_still(tmp_path / f"site{camera}" / f"{number}.jpg", NOON + timedelta(seconds=number))
    card = open_card(tmp_path)
    assert [frame.file[:5] for frame in card.frames()] == ["site0"] * 6 + ["site1"] * 6
    assert any("more than one camera" in notice for notice in card.notices)


def test_one_camera_sorted_into_species_folders_stays_one(tmp_path):
    for number in range(6):
        folder = tmp_path / ("fox", "empty")[number % 2]
        write_still(folder / f"IMG_{number}.jpg", NOON + timedelta(seconds=number))
    [stream] = open_card(tmp_path).streams
    assert [item.media.stem for item in stream] == [f"IMG_{number}" for number in range(6)]


def test_time_lapse_frames_are_told_from_triggers(tmp_path):
    seconds = [0, 1800, 2000, 2001, 2002, 3600, 4444, 5401, 7200]
    for number, second in enumerate(seconds):
        write_still(tmp_path / f"{number}.jpg", NOON + timedelta(seconds=second))
    lapses = [frame.time_lapse for frame in open_card(tmp_path).frames()]
    assert lapses == [second % 1800 < 2 for second in seconds]


def test_reconyx_says_which_frames_are_time_lapse(tmp_path):
    for number, letter in enumerate((b"T", b"M")):
        note = b"\x01\xf1" + bytes(10) + struct.pack("<cxHHxxH", letter, 1, 1, number)
        write_still(
            tmp_path / f"{number}.jpg", NOON + timedelta(hours=number), tags={Tag.MakerNote: note}
        )
    assert [frame.time_lapse for frame in open_card(tmp_path).frames()] == [True, False]


def test_retriggers_after_a_fixed_delay_are_not_time_lapse(tmp_path):
    for number, second in enumerate([0, 1, 2, 5000, 5060, 5121, 90_000, 90_060]):
        write_still(tmp_path / f"{number}.jpg", NOON + timedelta(seconds=second))
    assert not any(frame.time_lapse for frame in open_card(tmp_path).frames())


def test_links_neither_stop_a_card_nor_bring_in_its_neighbours(tmp_path):
    card = write_still(tmp_path / "oak" / "DCIM" / "a.jpg", NOON).parents[1]
    write_still(tmp_path / "pond" / "b.jpg", NOON)
    write_still(tmp_path / "disk" / "c.jpg", NOON)
    for link, target in (("loop", "loop"), ("up", ".."), ("A", "DCIM"), ("more", "../disk")):
        (card / link).symlink_to(target)
    assert [media.file for media in open_card(card).files] == ["DCIM/a.jpg", "loop", "more/c.jpg"]


def test_a_units_folder_among_pictures_is_listed(tmp_path):
    write_still(tmp_path / "a.jpg", NOON)
    write_still(RecordFolder.create(tmp_path / "unit").path / "b.jpg", NOON)
    assert statuses(open_card(tmp_path)) == {"unit/": "unsupported_format"}


def test_a_name_comes_before_its_numbered_namesakes(tmp_path):
    names = ["12-00-00.jpg", "12-00-00 (2).jpg", "12-00-01.jpg", "12-00-01-1.jpg"]
    for number, name in enumerate(names):
        write_still(tmp_path / name, NOON + timedelta(seconds=number // 2))
    assert [frame.file for frame in open_card(tmp_path).frames()] == names


def test_thumbnails_are_copies_but_later_namesakes_are_not(tmp_path):
    for name, taken, size in (
        ("IMG_1.JPG", NOON, (128, 96)),
        ("THUMB/IMG_1.JPG", NOON, (64, 48)),
        ("web/IMG_1_small.jpg", None, (64, 48)),
        ("later/IMG_1.JPG", NOON + timedelta(days=9), (64, 48)),
    ):
        write_still(tmp_path / name, taken, picture(size=size, seed=len(name)))
    copies = ["THUMB/IMG_1.JPG", "web/IMG_1_small.jpg"]
    assert statuses(open_card(tmp_path)) == dict.fromkeys(copies, "duplicate")


def test_a_still_that_lost_its_stamp_is_no_second_encounter(tmp_path):
    for number, taken in enumerate([NOON, None, NOON + timedelta(seconds=1), None, None]):
        write_still(tmp_path / f"IMG_{number}.JPG", taken)
    assert statuses(open_card(tmp_path)) == {"IMG_1.JPG": "no_time"}
