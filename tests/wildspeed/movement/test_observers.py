import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wildspeed.movement import linear_counts, make_track, mesh_counts, rotating_counts


def track_of(places, time_s=None):
    return make_track("a", time_s or 100 * np.arange(len(places)), places)


def test_the_mesh_counts_the_fixes_in_each_square():
    places = [(10, 10), (50, 150), (209, 209), (211, 10), (650, 450), (660, 460)]
    assert mesh_counts(track_of(places), 200).tolist() == [3, 2, 1]


def test_linear_observers_pass_a_still_animal_at_known_distances():
    # The eastward one passes at 30 m, and the north-eastward one at 70 / √2 = 49.5 m.
    still = track_of([(100, 30)] * 3)
    assert linear_counts(still, (0, 0), 1, [29, 31, 49, 50, 105]).tolist() == [0, 1, 1, 2, 8]


def test_paths_that_cross_at_different_times_are_no_encounter():
    crossing = track_of([(100, -100), (100, 100)])
    # The animal is on the x axis after 50 s. At 2 m/s so is the eastward observer.
    assert linear_counts(crossing, (0, 0), 2, [5]).tolist() == [1]
    assert linear_counts(crossing, (0, 0), 1.15, [5]).tolist() == [0]


def test_nothing_is_seen_of_the_line_across_a_gap():
    places = [(-700, 0), (-600, 0), (-500, 0), (500, 0)]
    assert linear_counts(track_of(places), (0, 0), 0, [50]).tolist() == [8]
    assert linear_counts(track_of(places, [0, 100, 200, 900]), (0, 0), 0, [50]).tolist() == [0]


def test_a_rotating_observer_meets_a_still_animal_once_a_lap_going_clockwise():
    def laps(count):
        return rotating_counts(
            track_of([(0, 520)] * 2), (0, 0), 500, count * 10 * np.pi, [15, 25]
        ).tolist()

    assert laps(3) == [0, 3]
    # From the west, clockwise reaches the north in a quarter of a lap.
    assert laps(0.3) == [0, 1]


@given(st.integers(0, 10_000))
def test_counts_match_watching_every_moment(seed):
    places = np.random.default_rng(seed).uniform(-200, 200, (6, 2))
    time_s = np.linspace(0, 500, 10_001)
    animal = np.interp(time_s, 100 * np.arange(6), places @ (1, 1j))
    apart_m = np.abs(animal - 0.3 * time_s * np.exp(1j * np.pi / 4 * np.arange(8))[:, np.newaxis])
    entries = (np.diff(apart_m < 60, prepend=False) & (apart_m < 60)).sum()
    assert linear_counts(track_of(places), (0, 0), 0.3, [60]).tolist() == [entries]
