from datetime import timedelta

import numpy as np
import pytest

from tests.device.cards.making import NOON, picture, statuses, times, write_still, write_video
from wildspeed.zones import parse_zone
from wildspeed_device.cards import KnownTime, open_card
from wildspeed_device.cards.files.decoding import decode

STEADY_S = np.arange(30) / 10


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.MP4", "libx264"), ("a.mov", "mpeg4"), ("a.AVI", "mjpeg"), ("b.avi", "libx264")],
)
def test_frames_keep_their_own_times_across_dropped_ones(tmp_path, name, codec):
    true_s = STEADY_S if name == "b.avi" else np.delete(STEADY_S, [4, 5, 6, 20])
    card = open_card(write_video(tmp_path / name, true_s, codec=codec))
    frames = list(card.frames())
    assert [frame.time_s for frame in frames] == pytest.approx(true_s)
    assert [frame.index for frame in frames] == list(range(len(true_s)))
    assert frames[0].clock.zero_unix_s is None and not card.problems
    expected = picture(-0.8) @ (0.299, 0.587, 0.114)
    assert abs(np.mean(frames[0].grey - expected)) < 1.5


def test_a_stated_rate_rescales_times_and_keeps_keys(tmp_path):
    path = write_video(tmp_path / "a.avi", STEADY_S)
    stated, own = (list(open_card(path, fps=fps).frames()) for fps in (4, None))
    assert [frame.time_s for frame in stated] == pytest.approx(np.arange(30) / 4)
    assert [frame.key for frame in stated] == [frame.key for frame in own]


def test_a_videos_stamp_is_the_cameras_wall_clock(tmp_path):
    card = open_card(write_video(tmp_path / "a.mp4", STEADY_S, created=NOON), parse_zone("-05:00"))
    assert times(card) == {"a.mp4": "2024-05-01T12:00:00-05:00"}
    assert not card.notices


def test_notes_that_are_not_text_do_not_stop_a_video(tmp_path):
    path = write_video(tmp_path / "a.avi", STEADY_S[:3])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xff\xfe\x80\x81"))
    assert len(list(open_card(path).frames())) == 3


def test_a_video_that_has_gone_is_unreadable_not_corrupt(tmp_path):
    card = open_card(write_video(tmp_path / "a.avi", STEADY_S[:3]))
    (tmp_path / "a.avi").unlink()
    assert statuses(card) == {"a.avi": "unreadable"}


def test_a_turned_video_is_upright(tmp_path):
    frame = next(open_card(write_video(tmp_path / "a.mp4", STEADY_S[:2], turn=90)).frames())
    assert frame.full_size_px == (240, 320)
    assert np.abs(frame.grey - np.rot90(picture(-0.8) @ (0.299, 0.587, 0.114))).mean() < 4


def test_a_rate_that_the_sound_contradicts_is_doubted(tmp_path):
    card = open_card(write_video(tmp_path / "a.mp4", STEADY_S, created=NOON, sound_s=6))
    assert "its sound 6" in card.notices[-1] and "--fps" in card.notices[-1]
    assert next(card.frames()).timing.interval_relative_se > 0.5


def test_a_rate_that_runs_into_the_next_video_is_doubted(tmp_path):
    for number in (0, 1):
        created = NOON + timedelta(seconds=3 * number)
        write_video(tmp_path / f"{number}.mp4", np.arange(6 + number), rate=1, created=created)
    assert "after the next video starts" in open_card(tmp_path).notices[-1]


def test_a_cut_video_is_used_as_far_as_it_goes(tmp_path):
    path = write_video(tmp_path / "a.avi", np.arange(50) / 10, codec="mjpeg")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    card = open_card(path)
    assert 10 < len(list(card.frames())) < 35
    assert statuses(card) == {"a.avi": "truncated"}


@pytest.mark.parametrize("lag", [None, timedelta(seconds=1), timedelta(hours=5, seconds=1)])
def test_a_still_and_its_video_share_a_burst_and_a_clock(tmp_path, lag):
    for trigger in range(2):
        taken = NOON + timedelta(minutes=7 * trigger)
        write_still(tmp_path / f"IMG_{2 * trigger + 1}.JPG", taken)
        write_video(
            tmp_path / f"IMG_{2 * trigger + 2}.MP4",
            STEADY_S[trigger:5],
            created=lag and taken + lag,
        )
    card = open_card(tmp_path)
    assert {item.media.stem[-1]: item.burst for item in card.media_files()} == {
        "1": 1,
        "2": 1,
        "3": 2,
        "4": 2,
    }
    assert times(card)["IMG_4.MP4"] == "2024-05-01T12:07:01+00:00"


def test_decoding_ahead_gives_the_same_frames(tmp_path):
    write_video(tmp_path / "clip.avi", STEADY_S)
    for number in range(30):
        write_still(tmp_path / f"{number}.jpg", NOON + timedelta(seconds=number))
    card = open_card(tmp_path)
    plain, ahead = (
        [
            (frame.key, frame.grey.tobytes())
            for frame in decode(card.root, card.media_files(), {}, threads)
        ]
        for threads in (0, 2)
    )
    assert plain == ahead and len(plain) == 60


def test_a_video_with_no_clock_takes_a_stated_start(tmp_path):
    path = write_video(tmp_path / "a.avi", STEADY_S[:3])
    card = open_card(path, parse_zone("+02:00"), known_times=[KnownTime("a.avi", NOON)])
    assert times(card) == {"a.avi": "2024-05-01T12:00:00+02:00"}


def test_stating_the_nominal_rate_keeps_a_varying_videos_times(tmp_path):
    true_s = np.r_[np.arange(30) / 30, 1 + np.arange(10) / 5]
    path = write_video(tmp_path / "a.mp4", true_s, rate=30, codec="libx264")
    assert [frame.time_s for frame in open_card(path, fps=30).frames()] == pytest.approx(true_s)


def test_a_converted_video_beside_its_original_is_a_copy(tmp_path):
    write_video(tmp_path / "a.mov", STEADY_S[:9], created=NOON)
    write_video(tmp_path / "a.avi", STEADY_S[:9], codec="mjpeg")
    write_video(tmp_path / "a.mp4", STEADY_S[:4])
    write_still(tmp_path / "a.jpg", NOON)
    assert statuses(open_card(tmp_path)) == {"a.avi": "duplicate"}


def test_videos_that_all_start_at_once_have_no_trusted_time(tmp_path):
    for number in range(3):
        write_video(tmp_path / f"{number}.mp4", STEADY_S[number:5], created=NOON)
    card = open_card(tmp_path)
    assert [item.clock.trusted for item in card.media_files()] == [False] * 3
    assert any("stopped" in notice for notice in card.notices)


@pytest.mark.parametrize("codec", [None, "libx264", "mjpeg"])
def test_stills_and_videos_give_the_same_redness(tmp_path, codec):
    rgb = picture(-0.8)
    if codec:
        write_video(tmp_path / "a.avi", STEADY_S[:3], codec=codec)
    else:
        write_still(tmp_path / "a.jpg", NOON, rgb)
    frame = next(open_card(tmp_path).frames())
    assert frame.redness.shape == tuple(side // 2 for side in frame.grey.shape)
    assert frame.redness.mean() == pytest.approx(128 + np.mean(rgb @ (0.5, -0.419, -0.081)), abs=1)
