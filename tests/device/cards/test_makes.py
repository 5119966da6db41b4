"""What particular cameras write, and the faults of their cards."""

import struct
from datetime import timedelta
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.device.cards.making import (
    NOON,
    SIZE,
    Tag,
    picture,
    statuses,
    times,
    write_still,
    write_video,
)
from wildspeed.records import stable_id
from wildspeed.zones import parse_zone
from wildspeed_device.cards import open_card

# The second of five frames of event 7, at 21:04:05 on 3 June 2024.
WORDS, BYTES = b"M\0" + struct.pack("<4H", 2, 5, 0, 7), b"M" + struct.pack("<BBI", 2, 5, 7)
DAY_FIRST, MONTH_FIRST = (5, 4, 21, 3, 6, 2024), (5, 4, 21, 6, 3, 2024)
RECONYX_NOTES = {
    model: prefix.ljust(offset, b"\0") + fields
    for model, (prefix, offset, fields) in {
        "HyperFire": (b"\x01\xf1\x03", 0x0C, WORDS + struct.pack("<6H", *MONTH_FIRST)),
        "big-endian": (b"\x01\xf1\x03", 0x0C, WORDS + struct.pack(">6H", *MONTH_FIRST)),
        "UltraFire": (b"RECONYXUF", 0x34, BYTES + struct.pack("<5BH", *DAY_FIRST)),
        "HyperFire 2": (b"RECONYXH2", 0x34, WORDS + struct.pack("<6H", *DAY_FIRST)),
        "MicroFire": (b"RECONYXMF", 0x44, WORDS + struct.pack("<6H", *MONTH_FIRST)),
        "4K": (b"RECONYXHF4K", 0x28, BYTES + struct.pack("<5BH", *DAY_FIRST)),
    }.items()
}


@pytest.mark.parametrize("model", RECONYX_NOTES)
def test_a_reconyx_note_gives_the_time_that_exif_lacks(tmp_path, model):
    tags = {Tag.MakerNote: RECONYX_NOTES[model]}
    card = open_card(write_still(tmp_path / "a.jpg", tags=tags))
    [still] = card.media_files()
    assert times(card) == {"a.jpg": "2024-06-03T21:04:05+00:00"}
    assert (still.header.trigger.sequence, still.header.trigger.event) == (2, 7)
    # A server must know the file that 0.2 sent, which read no date in it.
    assert still.key == stable_id(still.header.fingerprint, None)
    corrected = open_card(write_still(tmp_path / "a.jpg", NOON, tags=tags))
    assert times(corrected) == {"a.jpg": "2024-05-01T12:00:00+00:00"}


@pytest.mark.parametrize("bursts", [1, 4])
@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_lost_frame_at_one_a_second_leaves_its_gap(tmp_path, bursts, lost):
    for burst, place in np.ndindex(bursts, 5):
        if (burst, place) != (0, lost):
            taken = NOON + timedelta(hours=burst, seconds=place)
            write_still(tmp_path / f"IMG_{5 * burst + place + 1:04}.JPG", taken)
    stills = list(open_card(tmp_path).media_files())[:4]
    expected = np.delete(np.arange(5), lost)
    assert [still.time_s - stills[0].time_s for still in stills] == pytest.approx(
        expected, rel=0.04
    )


def test_a_half_second_counter_is_believed_though_it_is_mostly_zero(tmp_path):
    seconds = [*range(14), *(600 + np.arange(9) / 2)]
    for number, second in enumerate(seconds):
        write_still(tmp_path / f"{number}.jpg", NOON + timedelta(seconds=second), fractions=True)
    times_s = [still.time_s for still in open_card(tmp_path).media_files()]
    assert np.subtract(times_s, times_s[0]) == pytest.approx(seconds)


def test_names_that_hold_the_time_do_not_count_frames(tmp_path):
    for burst, place in np.ndindex(8, 6):
        taken = NOON + timedelta(seconds=3600.37 * burst + 1.4 * place)
        write_still(tmp_path / f"{taken:%Y%m%d%H%M%S}.JPG", taken)
    times_s = np.reshape([still.time_s for still in open_card(tmp_path).media_files()], (8, 6))
    assert np.diff(times_s) == pytest.approx(1.4, abs=0.15)


@pytest.mark.parametrize(
    ("kinds", "dated"),
    [("sv..v", [2]), ("svsvv", [2, 4]), ("sssvvv", [])],
    ids=["a lost still", "a skipped still", "a change of mode"],
)
def test_a_video_with_no_still_leaves_the_others_dated(tmp_path, kinds, dated):
    for number, kind in enumerate(kinds, 1):
        if kind == "s":
            write_still(tmp_path / f"{number}.JPG", NOON + timedelta(hours=number))
        elif kind == "v":
            write_video(tmp_path / f"{number}.AVI", np.arange(number + 1) / 10)
    card = open_card(tmp_path, parse_zone("UTC"))
    videos = [item for item in card.media_files() if item.header.video]
    assert [video.media.number for video in videos if video.clock.source == "still"] == dated
    assert f"({len(videos) - len(dated)}) have no date or time" in card.notices[0]


def write_clip(path, codec, start=0, **metadata):
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"}) as container:
        container.metadata.update(metadata)
        stream = container.add_stream(codec, rate=10, width=SIZE[0], height=SIZE[1])
        for index in range(12):
            frame = av.VideoFrame.from_ndarray(picture(seed=index))
            frame.pts, frame.time_base = start + index, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_a_videos_stated_offset_is_used_and_a_name_that_disagrees_is_reported(tmp_path):
    path, zone = tmp_path / "20240614_213000.mp4", parse_zone("Asia/Singapore")
    stamp = {"creation_time": "2024-06-14T13:30:00Z"}
    card = open_card(write_clip(path, "mpeg4", **stamp), zone)
    assert "hours from their stamp" in card.notices[0]
    write_clip(path, "mpeg4", **stamp, **{"com.samsung.android.utc_offset": "+0800"})
    card = open_card(path, zone)
    assert (times(card), card.notices) == ({path.name: "2024-06-14T21:30:00+08:00"}, [])
    # A server must know the file that 0.2 sent, which took its stamp as written.
    [video] = card.media_files()
    assert video.key == stable_id(video.header.fingerprint, 1_718_371_800.0)


def test_a_video_whose_times_start_late_is_whole(tmp_path):
    card = open_card(write_clip(tmp_path / "a.mkv", "mpeg4", start=600))
    assert statuses(card) == {}
    assert next(card.media_files()).header.video.duration_s == pytest.approx(1.2)


def test_a_raw_stream_gives_speeds_only_at_a_stated_rate(tmp_path):
    path = write_clip(tmp_path / "a.h264", "libx264")
    card = open_card(path)
    assert {frame.timing.interval_relative_se for frame in card.frames()} == {1}
    assert "state no frame rate" in card.notices[0]
    card = open_card(path, fps=10)
    assert [frame.time_s for frame in card.frames()] == pytest.approx(np.arange(12) / 10)
    assert card.problems == {}


@pytest.mark.parametrize(
    ("hours", "is_trusted"),
    [((22, 25, 50, 53), True), ((10, 13, 38, 41), False), ((10, 13, 38, 49), True)],
    ids=["nights", "nights 12 hours out", "always infrared"],
)
def test_a_card_of_nights_alone_shows_a_twelve_hour_error(tmp_path, hours, is_trusted):
    for hour in hours:
        grey = picture(size=(64, 48), seed=hour, colour=False)
        write_still(tmp_path / f"{hour}.jpg", NOON + timedelta(hours=hour - 12), grey)
    assert {item.clock.trusted for item in open_card(tmp_path).media_files()} == {is_trusted}


def test_a_strip_is_too_narrow_and_not_too_small(tmp_path):
    card = open_card(write_still(tmp_path / "a.jpg", NOON, np.zeros((300, 3000, 3), np.uint8)))
    assert statuses(card) == {"a.jpg": "too_narrow"}


def test_cameras_of_one_model_differ_only_in_their_serial_numbers(tmp_path):
    for serial in "AB":
        write_still(
            tmp_path / f"{serial}.JPG", tags={Tag.Make: "Acme", Tag.BodySerialNumber: serial}
        )
    headers = [each.header for each in open_card(tmp_path).media_files()]
    assert sorted((each.model, each.camera) for each in headers) == [
        ("Acme", "Acme A"),
        ("Acme", "Acme B"),
    ]
