import io
import itertools
from fractions import Fraction

import av
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from server.importing import TableOptions, import_path
from tests.server.answers import edit, get, sqlite_only, table
from tests.server.samples import CAMERA, SIZE_PX, row, walk
from wildspeed.errors import RecordError, TableError
from wildspeed.estimates import estimate
from wildspeed.records import Measurement, Thumbnail
from wildspeed.records.folder import RecordFolder

SPEEDS = [f"fox,{0.3 + n / 10:.1f},2026-05-0{n + 1} 0{n}:30" for n in range(8)]


@pytest.fixture
def bring(folder, store):
    return lambda path: import_path(path, folder.path, TableOptions(), pictures=True)


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return RecordFolder.create(tmp_path / "replay", media_root=tmp_path / "card")


def write_table(path, lines, header="species,speed_m_s,time"):
    path.write_text("\n".join([header, *lines]), encoding="utf-8")
    return path


def photograph(card, count):
    """Each photo is a shade lighter. They are half a second apart, in one burst."""
    for number in range(count):
        Image.new("L", SIZE_PX, 20 * number).save(card.media_root / f"{number}.jpg")
    lines = [f"{n}.jpg,2026-05-01T00:00:{n / 2:06.3f}+00:00,exif,1,ok" for n in range(count)]
    write_table(card.path / "media.csv", lines, "file,time,time_source,burst,status")


def shades(api, passage_id):
    """Of each frame's picture, by its time."""
    frames = get(api, f"passages/{passage_id}")["frames"]
    return {
        frame["offset_s"]: round(
            np.mean(Image.open(io.BytesIO(api.get(frame["picture"]).content))) / 20
        )
        for frame in frames
        if frame["picture"]
    }


def test_a_table_gives_the_estimates_that_estimate_does(api, bring, tmp_path):
    extras = itertools.cycle(["a,no,1", "b,no,3", "b,no,2", "a,yes,1"])
    lines = [f"{line},{next(extras)}" for line in SPEEDS + SPEEDS[:3]]
    path = write_table(tmp_path / "speeds.csv", lines, "species,speed_m_s,time,site,baited,weight")
    assert "of which 11 are new" in bring(path)
    assert "of which 0 are new" in bring(path)
    (expected,), (served,) = estimate(path).rows(), table(api, "estimates")
    for name in ("n_speed", "speed_m_s", "speed_se_m_s", "activity", "activity_se"):
        assert float(served[name]) == pytest.approx(expected[name], rel=1e-9)


def test_a_corrected_table_replaces_the_slip(api, bring, tmp_path):
    path, slip = tmp_path / "speeds.csv", SPEEDS[3].replace("0.6", "6.0")
    bring(write_table(path, [*SPEEDS[:3], slip, *SPEEDS[4:]]))
    assert "1 from its last import" in bring(write_table(path, SPEEDS))
    assert float(table(api, "estimates")[0]["speed_m_s"]) == pytest.approx(
        estimate(path)["fox"].speed.value
    )
    bring(write_table(path, [*SPEEDS[:3], slip, *SPEEDS[4:]]))
    assert [each["speed_m_s"] for each in table(api, "passages", status="superseded")] == ["0.6"]


@sqlite_only
def test_other_data_under_the_same_name_replace_nothing(api, bring, tmp_path):
    bring(write_table(tmp_path / "speeds.csv", SPEEDS[::2]))
    bring(write_table(tmp_path / "speeds.csv", SPEEDS[1::2]))
    bring(write_table(tmp_path / "speeds.csv", SPEEDS[3::2]))
    assert table(api, "estimates")[0]["n_speed"] == "8"


def test_a_cards_pictures_outlive_it_and_include_the_untracked(api, bring, card):
    photograph(card, 5)
    card.write("all", [walk("a", frames=3)])
    assert "Copied 5 pictures" in bring(card.path)
    for photo in card.media_root.iterdir():
        photo.unlink()
    bring(card.path)
    assert shades(api, "a") == {0.0: 0, 0.5: 1, 1.0: 2, 1.5: 3, 2.0: 4}
    thumbnail = api.get(get(api, "passages")["passages"][0]["thumbnail"])
    assert Image.open(io.BytesIO(thumbnail.content)).size == (480, 360)


@sqlite_only
def test_an_animal_that_the_tracker_missed_is_measured_by_hand(api, bring, card):
    photograph(card, 5)
    card.write(
        "all",
        [
            CAMERA.to_record(),
            row("a", status="hidden", measurement=Measurement(), calibration_id=CAMERA.id),
        ],
    )
    bring(card.path)
    pixels = CAMERA.project([(-1, 4), (-0.4, 4), (0.2, 4)]).tolist()
    edit(
        api,
        "positions",
        passage="a",
        positions=[{"offset_s": n, "u": u, "v": v} for n, (u, v) in enumerate(pixels)],
    )
    passage = get(api, "passages/a")
    assert (passage["status"], passage["speed_m_s"]) == ("ok", pytest.approx(0.6, rel=0.02))
    assert passage["speed_se_m_s"] > 0.1, "nothing says how well this card's frames are timed"


@sqlite_only
def test_video_frames_take_the_replays_rate_not_the_files(api, bring, card):
    with av.open(card.media_root / "clip.avi", "w") as container:
        stream = container.add_stream("mpeg4", Fraction(25), width=64, height=48)
        for number in range(12):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 20 * number, np.uint8))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    passage = walk("a", frames=2)
    positions = [replace(p, file=0, frame=5 + 2 * n) for n, p in enumerate(passage.track.positions)]
    card.write(
        "all",
        [replace(passage, track=replace(passage.track, files=["clip.avi"], positions=positions))],
    )
    bring(card.path)
    assert shades(api, "a") == {(number - 5) / 4: number for number in range(1, 12)}


@sqlite_only
def test_damage_is_reported_and_the_rest_imported(api, bring, card, caplog):
    Image.new("L", (8, 8)).save(card.media_root.parent / "private.jpg")
    (card.media_root / "cut.jpg").write_bytes(b"not a picture")
    passage = walk("a", frames=3)
    track = replace(passage.track, files=["../private.jpg", "cut.jpg", "gone.jpg"])
    card.write(
        "all",
        [
            replace(passage, track=track),
            Thumbnail(id="t", passage_id="a", position=1, jpeg=b"small"),
        ],
    )
    with card.segment_path("all").open("ab") as segment:
        segment.write(b'{"kind": "pass')
    assert "Imported 1 passage" in bring(card.path)
    assert shades(api, "a") == {}
    assert get(api, "passages/a")["thumbnail_offset_s"] == 0.5
    for words in (
        "line 3 is not a valid record",
        "is outside",
        "cut.jpg was not copied",
        "files are not in",
    ):
        assert words in caplog.text


@sqlite_only
def test_simulated_and_real_records_never_mix(bring, card, folder, tmp_path):
    with pytest.raises(RecordError, match="never mix"):
        bring(RecordFolder.create(tmp_path / "virtual", simulated=True).path)
    folder.simulation_file.write_text("{}")
    with pytest.raises(RecordError, match="never mix"):
        bring(card.path)


def test_what_cannot_be_read_leaves_no_data_folder(tmp_path):
    data = tmp_path / "data"
    with pytest.raises(RecordError, match="replay"):
        import_path(tmp_path, data, TableOptions(), pictures=True)
    with pytest.raises(TableError):
        import_path(
            write_table(tmp_path / "a.csv", ["1,2"], "x,y"), data, TableOptions(), pictures=True
        )
    assert not data.exists()
