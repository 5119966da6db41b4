from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.accuracy.plain_scenes import Animal, Scene
from wildspeed.records import Exclusion, Label, Passage, Sighting, Status
from wildspeed.records.views import position_rows
from wildspeed_calibration.measure import measure
from wildspeed_device.frames import DetectorBox
from wildspeed_device.tracking import Pipeline, parameters

FOX = Label(species="fox", source="keyword")


def burst(scene, start_s, count, rate_hz=2.0, number=0):
    return list(scene.frames(start_s + np.arange(count) / rate_hz, number))


def crossing(**options):
    return Animal((-1.0, 4.0), **options)


def speeds(passages):
    return [passage.measurement.speed_m_s for passage in passages]


def ground_error_m(passage, animal):
    times_s = [passage.start_s + position.offset_s for position in passage.track.positions]
    true_m = [animal.place(time_s)[0] for time_s in times_s]
    return np.linalg.norm(np.subtract(passage.measurement.ground_m, true_m), axis=1)


@pytest.mark.parametrize(
    ("look", "shade"),
    [
        ({}, 0.45),
        ({"night": True}, 1.8),
        ({"sun": (0.6, -0.7)}, 1.7),
        ({"sun": (-0.5, -0.5)}, 0.3),
        ({"wind_px": 4, "gain_se": 0.12}, 0.45),
    ],
    ids=["day", "infrared", "pale with shadow", "dark with shadow", "wind and exposure"],
)
def test_an_animal_already_in_the_first_frame_is_placed_and_measured(look, shade):
    animal = crossing(shade=shade, heading_deg=70)
    scene = Scene(animals=[animal], **look)
    (passage,) = scene.passages(burst(scene, 0, 8))
    assert len(passage.track.positions) == 8
    assert ground_error_m(passage, animal).max() < 0.2
    assert passage.measurement.speed_m_s == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize("heading_deg", [0, 160])
def test_walking_along_the_line_of_sight(heading_deg):
    scene = Scene(animals=[Animal((-0.3, 4.2), heading_deg, speed_m_s=0.35)])
    assert speeds(scene.passages(burst(scene, 0, 9))) == pytest.approx([0.35], rel=0.08)


def test_three_frames_that_never_uncover_the_ground():
    scene = Scene(animals=[Animal((0, 3.5), speed_m_s=0.25, length_m=0.7)])
    assert speeds(scene.passages(burst(scene, 0, 3))) == pytest.approx([0.25], rel=0.15)


def test_an_animal_that_creeps_is_as_alive_as_any():
    scene = Scene(animals=[Animal((0, 3.5), speed_m_s=0.025, length_m=0.8, start_s=100)])
    frames = burst(scene, 0, 3) + burst(scene, 100, 14, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([0.025], rel=0.15)


@pytest.mark.parametrize("shade", [0.85, 1.15])
def test_a_coat_that_nearly_matches_the_ground(shade):
    scene = Scene(animals=[crossing(shade=shade, start_s=100)], noise=4, wind_px=3)
    frames = burst(scene, 0, 3) + burst(scene, 100, 8, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([0.5], rel=0.05)


def test_a_head_at_the_frames_edge_is_not_taken_for_the_whole_animal():
    scene = Scene(animals=[Animal((-2.25, 4.0), speed_m_s=0.4, length_m=0.8, start_s=100)])
    frames = burst(scene, 0, 3) + burst(scene, 100, 18, rate_hz=4, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([0.4], rel=0.05)


def test_an_animal_is_located_in_every_frame_of_a_video():
    animal = crossing(heading_deg=70)
    scene = Scene(animals=[animal])
    (passage,) = scene.passages(burst(scene, 0, 90, rate_hz=30))
    positions = passage.track.positions
    assert [position.offset_s for position in positions] == [round(n / 30, 3) for n in range(90)]
    assert ground_error_m(passage, animal).max() < 0.15
    assert all(row["used"] for row in position_rows(passage))
    assert speeds([passage]) == pytest.approx([0.5], rel=0.04)


def test_a_coat_that_differs_from_the_ground_only_in_colour():
    empty, marked = Scene(noise=4), Scene(animals=[crossing(shade=0.1)], noise=4)
    greys, coloured = burst(empty, 0, 6), []
    for frame, dark in zip(greys, burst(marked, 0, 6), strict=True):
        is_coat = cv2.medianBlur(cv2.subtract(frame.grey, dark.grey), 3)[::2, ::2] > 30
        coloured.append(replace(frame, redness=np.uint8(128) + np.uint8(14) * is_coat))
    assert empty.passages(greys) == []
    assert speeds(empty.passages(coloured)) == pytest.approx([0.5], rel=0.08)


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_an_animal_that_bolts_across_a_video_is_measured(rate_hz):
    scene = Scene(animals=[Animal((-2.6, 5.0), speed_m_s=8, start_s=0.5)])
    assert speeds(scene.passages(burst(scene, 0, int(1.3 * rate_hz), rate_hz))) == pytest.approx(
        [8], rel=0.05
    )


def test_a_small_animal_that_covers_many_lengths_between_frames_is_one_passage():
    scene = Scene(
        size_px=(640, 480), animals=[Animal((-1.3, 3.6), speed_m_s=2.4, length_m=0.16, start_s=100)]
    )
    frames = burst(scene, 0, 3) + burst(scene, 100, 3, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([2.4], rel=0.05)


def test_an_animal_that_stands_and_then_bolts_is_followed_to_the_edge():
    standing = Scene(animals=[Animal((-1.0, 5.0), speed_m_s=0.4, pause_s=(1, 9), start_s=100)])
    bolting = Scene(animals=[Animal((-0.6, 5.0), speed_m_s=5, start_s=102.1)])
    frames = (
        burst(standing, 0, 3) + burst(standing, 100, 63, 30, 1) + burst(bolting, 102.1, 15, 30, 1)
    )
    (passage,) = standing.passages(frames)
    assert passage.measurement.distance_m == pytest.approx(0.4 + 5 * 14 / 30, rel=0.06)


def test_bounds_are_not_taken_for_a_weave_in_depth():
    scene = Scene(
        animals=[Animal((-1.5, 5.0), bound_m=0.1, speed_m_s=0.9, length_m=0.5, start_s=100)]
    )
    frames = burst(scene, 0, 3) + burst(scene, 100, 34, rate_hz=10, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([0.9], rel=0.08)


def test_a_detectors_box_in_the_information_strip_is_no_animal():
    scene = Scene()
    frames = burst(scene, 0, 3)
    for frame in frames:
        frame.grey[-40:] = 0
    boxes = (DetectorBox(0.2, 0.93, 0.2, 0.05, "animal", 0.9),)
    assert scene.passages(replace(frame, detections=boxes) for frame in frames) == []


def test_an_animal_whose_feet_are_always_below_the_frame_gets_no_speed():
    animal = Animal((-0.3, 1.65), speed_m_s=0.3, length_m=0.7, leg_share=0.55, start_s=100)
    scene = Scene(animals=[animal])
    (passage,) = scene.passages(burst(scene, 0, 3) + burst(scene, 100, 5, number=1))
    assert passage.status in (Status.AT_FRAME_EDGE, Status.HIDDEN)


def test_a_fast_animal_seen_twice_is_measured():
    scene = Scene(animals=[Animal((-1.0, 5.0), speed_m_s=3.5, start_s=100)])
    frames = burst(scene, 0, 3) + burst(scene, 100, 2, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([3.5], rel=0.06)


def test_an_animal_seen_once_is_an_encounter_without_a_speed():
    scene = Scene(animals=[crossing(start_s=100)])
    (passage,) = scene.passages(burst(scene, 0, 3) + burst(scene, 100, 1, number=1))
    assert passage.status == Status.SEEN_ONCE


def test_a_standing_animal_is_not_absorbed_and_its_pause_counts():
    scene = Scene(animals=[crossing(start_s=200, pause_s=(2, 32))])
    (passage,) = scene.passages(burst(scene, 0, 3) + burst(scene, 200, 69, number=1))
    assert len(passage.track.positions) == 69
    assert passage.measurement.speed_m_s == pytest.approx(2 / 34, rel=0.12)


@pytest.mark.parametrize(("gap_s", "passages"), [(4, 1), (40, 2)])
def test_a_passage_continues_across_a_retrigger_but_not_a_long_gap(gap_s, passages):
    scene = Scene(animals=[crossing(pause_s=(2, 2 + gap_s))])
    frames = burst(scene, 0, 5) + burst(scene, 2 + gap_s, 5, number=1)
    assert len(scene.passages(frames)) == passages


def test_two_animals_keep_their_own_speeds_through_a_crossing():
    one, other = Animal((-1.2, 4.0), 90, 0.7), Animal((0.8, 4.6), 270, 0.45, shade=0.3)
    scene = Scene(animals=[one, other])
    passages = scene.passages(burst(scene, 0, 19, rate_hz=5))
    assert sorted(speeds(passages)) == pytest.approx([0.45, 0.7], rel=0.07)
    assert len({passage.id for passage in passages}) == 2
    assert any(position.flags & Sighting.MERGED for position in passages[0].track.positions)


def test_an_animal_that_passes_behind_a_trunk_is_one_passage():
    scene = Scene(animals=[Animal((-1.3, 4.0), speed_m_s=0.6, length_m=0.4)])
    frames = burst(scene, 0, 22, rate_hz=5)
    for frame in frames:
        frame.grey[:, 200:290] = frames[0].grey[:, 390:]
    assert speeds(scene.passages(frames)) == pytest.approx([0.6], rel=0.08)


def test_the_ground_point_follows_an_animal_out_of_the_frame():
    animal = Animal((0.4, 4.0))
    scene = Scene(animals=[animal])
    (passage,) = scene.passages(burst(scene, 0, 12, rate_hz=4))
    last = passage.track.positions[-1]
    assert last.flags & Sighting.CUT_BY_EDGE and last.u > scene.size_px[0]
    assert last.u == pytest.approx(scene.calibration.project(animal.place(2.75)[0])[0, 0], abs=8)


@pytest.mark.parametrize("night", [False, True])
def test_wind_exposure_and_a_burnt_in_clock_are_no_encounter(night):
    scene = Scene(night=night, wind_px=6, gain_se=0.15)
    frames = burst(scene, 0, 5) + burst(scene, 500, 3, number=1)
    for index, frame in enumerate(frames):
        frame.grey[-30:] = 255
        frame.grey[-25:-5, 40 * index : 40 * index + 30] = 0
    assert scene.passages(frames) == []


def test_raindrops_are_no_encounter():
    scene, random = Scene(night=True), np.random.default_rng(1)
    frames = burst(scene, 0, 10)
    for frame in frames:
        for left, top in random.integers(0, 330, (3, 2)):
            frame.grey[top : top + 22, left : left + 4] = 230
    assert scene.passages(frames) == []


def test_a_follower_after_a_gap_is_another_animal():
    scene = Scene(animals=[crossing(speed_m_s=0.8), crossing(speed_m_s=0.8, start_s=10)])
    frames = burst(scene, 0, 4) + burst(scene, 10, 4, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([0.8, 0.8], rel=0.05)


def test_videos_of_different_days_are_different_visits_whatever_their_times():
    first = Scene(animals=[crossing()])
    second = Scene(animals=[Animal((0.2, 4.0), start_s=4)], seed=1)
    frames = [
        replace(frame, index=index)
        for number, scene in enumerate((first, second))
        for index, frame in enumerate(burst(scene, 4 * number, 15, rate_hz=5, number=number))
    ]
    pipeline = Pipeline("meadow", None)
    found = [each for frame in frames for each in pipeline.push(frame)] + pipeline.finish()
    assert [len(passage.track.positions) for passage in found] == [15, 15]


def test_a_leaf_in_lone_frames_is_an_encounter_at_most_once():
    scene = Scene()
    frames = [burst(scene, 100 * visit, 1, number=visit)[0] for visit in range(8)]
    for frame in frames[4:]:
        frame.grey[200:230, 100:150] = 30
    assert len(scene.passages(frames)) <= 1


def test_a_patch_of_sun_is_no_encounter():
    scene = Scene(texture=0.25)
    frames = burst(scene, 0, 6)
    for index, frame in enumerate(frames[3:]):
        patch = frame.grey[180:230, 100 + 20 * index : 220 + 20 * index]
        patch[:] = (patch * 1.3).clip(max=255)
    assert scene.passages(frames) == []


def test_a_stone_that_appears_between_visits_is_no_encounter():
    scene = Scene()
    later = burst(scene, 900, 4, number=1)
    for frame in later:
        frame.grey[200:230, 100:150] = 30
    assert scene.passages(burst(scene, 0, 4) + later) == []


def test_day_and_night_keep_their_own_backgrounds():
    animals = [
        Animal((0, 4.0), speed_m_s=0.1, shade=1.8, start_s=start_s) for start_s in (600, 900)
    ]
    day, night = Scene(animals=animals), Scene(animals=animals, night=True, seed=1)
    visits = zip((day, night, day, night), (0, 300, 600, 900), strict=True)
    frames = [frame for scene, start_s in visits for frame in burst(scene, start_s, 6, 2, start_s)]
    passages = day.passages(frames)
    assert [passage.track.infrared for passage in passages] == [False, True]
    assert speeds(passages) == pytest.approx([0.1, 0.1], rel=0.12)


def test_a_calibration_applied_later_gives_the_same_passage():
    scene = Scene(animals=[crossing(heading_deg=40)])
    frames, pipeline = burst(scene, 0, 30, rate_hz=10), Pipeline("meadow", None)
    (bare,) = [passage for frame in frames for passage in pipeline.push(frame)] + pipeline.finish()
    stored = msgspec.json.decode(msgspec.json.encode(bare), type=Passage)
    assert [measure(stored, scene.calibration)] == scene.passages(frames)


@pytest.mark.parametrize("first_m", [-2.2, 0.8], ids=["from the edge", "already in view"])
def test_animals_in_file_that_step_into_each_others_places_get_no_wrong_speed(first_m):
    file = [
        Animal((first_m - 0.9 * n, 5), speed_m_s=0.96, length_m=0.45, start_s=100) for n in range(5)
    ]
    scene = Scene(animals=file)
    passages = scene.passages(burst(scene, 0, 3) + burst(scene, 100, 10, rate_hz=1, number=1))
    measured = speeds(each for each in passages if each.status == Status.OK)
    assert measured == pytest.approx([0.96] * len(measured), rel=0.08)
    assert len(measured) == 5 or first_m > 0


def test_an_animal_that_walks_along_a_steep_view():
    animal = Animal((0.1, 1.0), heading_deg=0, speed_m_s=0.5, length_m=0.45, start_s=100)
    scene = Scene(height_m=2.5, tilt_deg=55, hfov_deg=55, animals=[animal])
    frames = burst(scene, 0, 3) + burst(scene, 100, 10, number=1)
    assert speeds(scene.passages(frames)) == pytest.approx([0.5], rel=0.08)


def test_tracks_need_no_calibration_and_are_the_same_every_time():
    scene = Scene(animals=[crossing()])
    frames = burst(scene, 0, 5)

    def run():
        pipeline = Pipeline("meadow", None)
        return [passage for frame in frames for passage in pipeline.push(frame)] + pipeline.finish()

    (passage,) = run()
    assert passage.status == Status.NO_CALIBRATION
    first = passage.track.positions[0]
    assert (first.u, first.v) == pytest.approx(scene.calibration.project((-1, 4))[0], abs=5)
    assert run() == [passage]


def test_a_time_lapse_frame_is_never_an_encounter():
    scene = Scene(animals=[crossing(start_s=100)])
    timed = [replace(frame, time_lapse=True) for frame in burst(scene, 100, 1)]
    assert scene.passages(burst(scene, 0, 3) + timed) == []


def test_a_label_names_the_passage_and_proves_an_encounter_that_cover_hid():
    scene = Scene(animals=[crossing()])
    frames = burst(scene, 0, 4) + burst(scene, 500, 3, number=1)
    seen, hidden = scene.passages(replace(frame, label=FOX) for frame in frames)
    assert (seen.species, seen.status) == ("fox", Status.OK)
    assert (hidden.species, hidden.status, hidden.start_s) == ("fox", Status.HIDDEN, 500)


@pytest.mark.parametrize(
    ("category", "exclusion"), [("animal", None), ("person", Exclusion.PERSON)]
)
def test_a_detector_finds_what_never_moves_and_excludes_people(category, exclusion):
    scene = Scene(animals=[Animal((0, 4.0), speed_m_s=0)])
    frames = burst(scene, 0, 3)
    assert scene.passages(frames) == []
    boxes = (DetectorBox(0.35, 0.4, 0.28, 0.17, category, 0.9, FOX),)
    (passage,) = scene.passages(replace(frame, detections=boxes) for frame in frames)
    assert (passage.species, passage.exclusion) == ("fox", exclusion)


def test_a_live_camera_watches_triggers_and_finishes_the_passage_in_a_lull():
    scene = Scene(animals=[Animal((-2.2, 4.0), speed_m_s=1.2, start_s=6)], wind_px=3, gain_se=0.08)
    pipeline = Pipeline("meadow", scene.calibration)
    assert not any(pipeline.watch(frame) for frame in burst(scene, 0, 24, rate_hz=4))
    frames = burst(scene, 7, 36, rate_hz=6, number=1)
    assert pipeline.watch(frames[0])
    passages, in_view = [], []
    for frame in frames:
        passages += pipeline.push(frame)
        in_view.append(pipeline.animal_in_view)
    assert all(in_view[:12]) and not in_view[-1]
    assert speeds(passages + pipeline.advance(17)) == pytest.approx([1.2], rel=0.04)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(*[st.floats(-0.1, 1.1)] * 2, *[st.floats(0, 0.6)] * 2), min_size=1, max_size=3
    )
)
def test_any_detector_boxes_give_valid_records(corners):
    scene = Scene(size_px=(240, 180), animals=[crossing()])
    boxes = tuple(DetectorBox(*each, "animal", 0.9) for each in corners)
    passages = scene.passages(replace(frame, detections=boxes) for frame in burst(scene, 0, 4))
    assert passages
    assert msgspec.json.decode(msgspec.json.encode(passages), type=list[Passage]) == passages


shapes = st.tuples(
    *[st.integers(0, 160)] * 2, *[st.sampled_from([1, 2, 5, 9, 30, 200])] * 2, st.integers(0, 255)
)


@settings(max_examples=40)
@given(st.lists(st.lists(shapes, max_size=4), min_size=1, max_size=6))
def test_any_lines_and_patches_give_valid_records(drawings):
    scene = Scene(size_px=(200, 150), noise=0, gain_se=0)
    frames = burst(scene, 0, len(drawings))
    for frame, drawing in zip(frames, drawings, strict=True):
        for left, top, width, height, shade in drawing:
            frame.grey[top : top + height, left : left + width] = shade
    passages = scene.passages(frames)
    assert msgspec.json.decode(msgspec.json.encode(passages), type=list[Passage]) == passages


def test_frames_and_tracks_are_bounded(monkeypatch):
    monkeypatch.setattr(parameters, "MOST_HELD_BYTES", (2_000_000, 2_000_000))
    monkeypatch.setattr(parameters, "MOST_PASSAGE_FRAMES", 8)
    scene = Scene(animals=[crossing()])
    pipeline = Pipeline("meadow", scene.calibration)
    early = [each for frame in burst(scene, 0, 14, rate_hz=3) for each in pipeline.push(frame)]
    assert [len(passage.track.positions) for passage in early] == [8]


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3), (17, 23), (361, 481)])
def test_odd_blank_and_noisy_frames_break_nothing(shape):
    (frame,) = burst(Scene(), 0, 1)
    random = np.random.default_rng(0)
    greys = [np.zeros(shape), np.full(shape, 255), *random.integers(0, 256, (4, *shape))]
    frames = [
        replace(frame, grey=grey.astype(np.uint8), full_size_px=shape[::-1], time_s=time_s)
        for grey, time_s in zip(greys, (0, 0, 1, 100, 50, 50.5), strict=True)
    ]
    pipeline = Pipeline("meadow", None)
    passages = []
    for each in [frame, *frames]:
        pipeline.watch(each)
        passages += pipeline.push(each)
    assert all(passage.status != Status.OK for passage in passages + pipeline.finish())


@pytest.mark.parametrize(("shift_px", "status"), [(8, Status.OK), (150, Status.CAMERA_MOVED)])
def test_a_small_knock_is_corrected_and_a_large_one_stops_speeds(shift_px, status):
    scene = Scene(animals=[crossing(start_s=5000)], texture=0.3)
    frames = [frame for visit in range(6) for frame in burst(scene, 1000 * visit, 6, number=visit)]
    knocked = [
        replace(frame, grey=np.roll(frame.grey, shift_px * (frame.burst > 1), axis=0))
        for frame in frames
    ]
    (passage,) = scene.passages(knocked)
    assert passage.status == status
    if status == Status.OK:
        assert passage.measurement.speed_m_s == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize("start_s", [2.0, 2.1, 2.2])
def test_skipping_a_videos_empty_frames_loses_no_position(start_s, monkeypatch):
    scene = Scene(animals=[Animal((-2.6, 4.0), speed_m_s=1.5, start_s=start_s)])
    frames = burst(scene, 0, 50, rate_hz=10)
    (skipping,) = scene.passages(frames)
    monkeypatch.setattr(parameters, "EMPTY_INTERVAL_S", 0)
    (searching,) = scene.passages(frames)
    assert skipping.start_s > start_s
    assert skipping.track == searching.track


@pytest.mark.parametrize("start_s", [2.0, 2.11, 2.2])
def test_two_that_appear_after_skipped_frames_are_not_taken_for_a_file(start_s, monkeypatch):
    scene = Scene(animals=[Animal((x, 4.0), speed_m_s=0.6, start_s=start_s) for x in (-1.2, 0.3)])
    frames = burst(scene, 0, 45, rate_hz=10)
    skipping = [passage.track for passage in scene.passages(frames)]
    monkeypatch.setattr(parameters, "EMPTY_INTERVAL_S", 0)
    assert len(skipping) == 2
    assert skipping == [passage.track for passage in scene.passages(frames)]
