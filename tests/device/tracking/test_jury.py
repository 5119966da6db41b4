import numpy as np
import pytest

from device.tracking.boxes import Box
from device.tracking.jury import Jury
from device.tracking.silhouettes import LEFT, Looks, Silhouette
from device.tracking.trails import Glimpse, Trail
from device.tracking.verdict import is_credible

SCENE = Box(0, 0, 640, 480)
PLAIN = Looks(100, strength=4, faintness=0, evenness=1, solidity=1, sheerness=0, stir=0.6)
FAINT = PLAIN._replace(strength=1.5, faintness=1)
TENTHS_S = np.arange(120) / 10


def trail(times_s, u, v=200, size_px=30, looks=FAINT):
    def glimpse(time_s, u):
        left = round(u - size_px / 2)
        box = Box(max(left, 0), v - size_px // 2, left + size_px, v + size_px // 2)
        seen = Silhouette(box, box.area, u, v, box.top, box.bottom, looks, LEFT * (left <= 0))
        return Glimpse(None, time_s, seen, prominence=1, beside_larger=False)

    first, *rest = map(glimpse, times_s, u)
    made = Trail(first, None, 0, SCENE, (640, 480))
    made.glimpses += rest
    return made


def body(times_s, **options):
    return trail(times_s, 100 + 30 * times_s, **options)


def eye(times_s):
    return trail(times_s, 150 + 30 * times_s, v=180, size_px=8, looks=PLAIN)


def animals(*trails):
    """Each trail ends while those after it go on."""
    assert all(map(is_credible, trails))
    jury = Jury()
    return [
        animal
        for index, ended in enumerate(trails)
        for animal in jury.judge([ended], list(trails[index + 1 :]))
    ]


def test_eyes_that_shine_before_and_after_a_faint_body_are_part_of_it():
    seen = body(TENTHS_S[40:80])
    assert animals(eye(TENTHS_S[:40]), seen, eye(TENTHS_S[80:])) == [seen]


def test_a_faint_animal_lost_and_found_is_measured_from_its_better_trail():
    brief, long = body(TENTHS_S[:40]), body(TENTHS_S[42:])
    assert animals(brief, long) == [long]


def test_an_animal_is_not_lost_by_waiting_on_what_proves_to_be_nothing():
    seen = body(TENTHS_S[:40])
    flaw = trail(TENTHS_S[40:], np.full(80, 220), looks=FAINT._replace(stir=0))
    jury = Jury()
    assert jury.judge([seen], [flaw]) + jury.judge([flaw], []) == [seen]


@pytest.mark.parametrize("looks", [PLAIN, FAINT], ids=["plain", "faint"])
def test_two_animals_a_few_lengths_apart_are_two(looks):
    first, second = body(TENTHS_S, looks=looks), body(TENTHS_S, v=300, looks=looks)
    assert animals(first, second) == [first, second]


def test_a_follower_that_comes_clear_of_the_edge_is_no_tail():
    times_s = TENTHS_S[:25]
    leader = trail(times_s, 100 + 20 * times_s, size_px=80, looks=PLAIN)
    follower = trail(times_s, 20 * times_s, size_px=80, looks=PLAIN)
    assert animals(leader, follower) == [leader, follower]


def test_a_slow_animal_travels_though_its_outline_flickers():
    flicker_px = 6 * (-1) ** np.arange(len(TENTHS_S))
    dim = FAINT._replace(strength=1.3)
    assert is_credible(trail(TENTHS_S, 100 + 15 * TENTHS_S + flicker_px, looks=dim))
    assert not is_credible(trail(TENTHS_S, 100 + flicker_px, looks=dim))


def test_an_animal_that_first_shows_faintly_beside_another_is_not_part_of_it():
    first = body(TENTHS_S[:40], looks=PLAIN)
    second = body(TENTHS_S[39:40])
    second.glimpses += body(TENTHS_S[60:], v=300, looks=PLAIN).glimpses
    assert animals(first, second) == [first, second]
