import numpy as np
import pytest

from tests.device.tracking.made_tracklets import observation, tracklet
from wildspeed_device.frames import DetectorBox
from wildspeed_device.tracking.association.track_filter import TrackFilter
from wildspeed_device.tracking.association.track_score import is_credible

TENTHS_S = np.arange(120) / 10
FLICKER_PX = 6 * (-1) ** np.arange(len(TENTHS_S))
DIM = {"logit": -0.5, "moved_logit": 1.2}


def along(times_s, u, **looks):
    return tracklet(*(observation(*each, **looks) for each in zip(times_s, u, strict=True)))


def test_a_dim_thing_is_an_animal_if_it_travels_but_not_if_it_sways():
    assert is_credible(along(TENTHS_S, 100 + 15 * TENTHS_S + FLICKER_PX, **DIM))
    assert not is_credible(along(TENTHS_S, 100 + FLICKER_PX, **DIM))


@pytest.mark.parametrize(("moved_logit", "is_animal"), [(4, True), (-1, False)])
def test_a_plain_shape_that_goes_nowhere_must_move_a_little(moved_logit, is_animal):
    assert is_credible(along(TENTHS_S, np.full(120, 100), moved_logit=moved_logit)) == is_animal


def test_a_standing_animal_that_turns_its_head_once_is_alive():
    moves = enumerate((-1, -1, 3))
    seen = (observation(2 * n, 100, logit=6, moved_logit=each) for n, each in moves)
    assert is_credible(tracklet(*seen))


def test_the_users_own_detector_overrules_all_doubt():
    box = DetectorBox(0.1, 0.5, 0.1, 0.1, "animal", 0.9)
    assert is_credible(tracklet(observation(0, 100, logit=-1, moved_logit=-3, detector_box=box)))


@pytest.mark.parametrize("may_be_part", [False, True])
def test_what_shows_briefly_as_part_of_another_is_no_animal(may_be_part):
    brief = along((0, 0.5), (200, 205), logit=8, may_be_part=may_be_part)
    whole = along((0, 0.5, 1), (120, 160, 200), logit=9)
    assert (brief in TrackFilter().accept([brief, whole], [], np.inf)) != may_be_part


@pytest.mark.parametrize(
    ("times_s", "speed_px_s", "logit", "count"),
    [(TENTHS_S[:2], 0, 2.5, 1), (TENTHS_S[:60], 30, 1, 2)],
    ids=["brief", "travels"],
)
def test_beside_a_plain_animal_a_dim_one_needs_a_journey(times_s, speed_px_s, logit, count):
    dim = along(times_s, 100 + speed_px_s * times_s, logit=logit)
    plain = along(TENTHS_S[20:], 30 * TENTHS_S[20:], v=400)
    assert TrackFilter().accept([dim], [], np.inf) == [dim]
    both = TrackFilter()
    assert len(both.accept([dim], [plain], 6) + both.accept([plain], [], np.inf)) == count


@pytest.mark.parametrize(("start_s", "count"), [(3.0, 1), (12.0, 2)])
def test_a_tail_that_follows_its_animal_out_of_the_frame_is_no_second_one(start_s, count):
    animal = along(TENTHS_S[:30], 20 + 220 * TENTHS_S[:30], logit=9)
    tail = along(start_s + TENTHS_S[:3], (615, 635, 655), logit=7)
    assert len(TrackFilter().accept([animal, tail], [], np.inf)) == count
