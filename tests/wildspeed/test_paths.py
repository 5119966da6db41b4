import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildspeed.errors import EstimateError
from wildspeed.paths import fit_path, likely_reaction, turning_angles_deg
from wildspeed.records import Timing

CENTIMETRE = 0.01**2 * np.eye(2)


def line(times_s, speed_m_s):
    return np.outer(times_s, (0.6 * speed_m_s, 0.8 * speed_m_s))


def through(*corners):
    """A path through (time_s, x_m, y_m) corners, seen five times a second."""
    corner_times_s, *axes = np.transpose(corners)
    times_s = np.arange(0, corner_times_s[-1] + 0.01, 0.2)
    xy_m = np.column_stack([np.interp(times_s, corner_times_s, axis) for axis in axes])
    return fit_path(times_s, xy_m, CENTIMETRE)


def test_two_sightings_give_their_distance_over_their_interval():
    path = fit_path([10, 12], [(0, 3), (3, 7)], CENTIMETRE)
    assert (path.distance_m, path.duration_s) == pytest.approx((5, 2), rel=1e-3)
    assert 0.005 < path.speed_se_m_s < 0.2


@pytest.mark.parametrize("times_s", [[1.0], [1.0, 1.0]])
def test_one_moment_is_no_path(times_s):
    with pytest.raises(EstimateError):
        fit_path(times_s, line(times_s, 1), CENTIMETRE)


@pytest.mark.parametrize("frame_rate_hz", [0.5, 1.4, 10, 30])
def test_jitter_does_not_stretch_the_path_at_any_frame_rate(frame_rate_hz):
    rng = np.random.default_rng(1)
    times_s = np.arange(0, 10, 1 / frame_rate_hz)
    noisy = (line(times_s, 0.134) + rng.normal(0, 0.02, (len(times_s), 2)) for _ in range(20))
    speeds = [fit_path(times_s, xy_m, 4 * CENTIMETRE).speed_m_s for xy_m in noisy]
    assert np.mean(speeds) == pytest.approx(0.134, rel=0.02)


def test_a_real_bend_is_not_straightened():
    times_s = np.arange(0, 8.01, 0.5)
    half_circle_m = np.column_stack([np.cos(times_s * np.pi / 8), np.sin(times_s * np.pi / 8)])
    path = fit_path(times_s, half_circle_m, CENTIMETRE)
    assert path.distance_m == pytest.approx(np.pi, rel=0.015)
    assert np.abs(turning_angles_deg(path)) == pytest.approx(22.5, abs=3)


def test_a_pause_counts_as_time_and_adds_no_distance():
    path = through((0, 0, 4), (3, 1.5, 4), (9, 1.5, 4), (12, 3, 4))
    assert path.speed_m_s == pytest.approx(0.25, rel=0.02)


def test_a_gap_in_the_frames_is_crossed_in_a_straight_line():
    times_s = np.r_[0:2.1:0.5, 10:12.1:0.5]
    x_m = np.where(times_s < 5, times_s, times_s - 8)
    assert fit_path(times_s, np.c_[x_m, 0 * x_m], CENTIMETRE).distance_m == pytest.approx(
        4, rel=0.02
    )


def test_one_stray_position_is_ignored():
    times_s = np.arange(0, 8, 0.5)
    xy_m = np.c_[0.2 * times_s, np.full(16, 5.0)]
    xy_m[7, 1] += 0.8
    path = fit_path(times_s, xy_m, np.diag([0.01, 0.05]) ** 2)
    assert path.speed_m_s == pytest.approx(0.2, rel=0.02)


@pytest.mark.parametrize(("last_se_m", "distance_m"), [(0.01, 3), (0.2, 1.5)])
def test_a_leap_at_the_end_is_a_bolt_if_it_was_seen_clearly(last_se_m, distance_m):
    times_s = np.arange(0, 8, 0.5)
    xy_m = np.c_[0.2 * times_s, np.full(16, 5.0)]
    xy_m[-1, 0] += 1.5
    se_m = np.r_[np.full(15, 0.01), last_se_m]
    path = fit_path(times_s, xy_m, se_m[:, None, None] ** 2 * np.eye(2))
    assert path.distance_m == pytest.approx(distance_m, rel=0.05)


def test_a_long_track_is_measured_whole_and_keeps_its_clocks_error():
    times_s = np.arange(0, 300, 0.1)
    path = fit_path(
        times_s, line(times_s, 0.5), CENTIMETRE, timing=Timing(interval_relative_se=0.1)
    )
    assert (path.speed_m_s, path.speed_se_m_s) == pytest.approx((0.5, 0.05), rel=0.01)
    assert np.diff(path.times_s) == pytest.approx(1, abs=0.01)


def test_intervals_cover_with_errors_of_position_and_of_timing():
    rng = np.random.default_rng(2)
    bursts = np.repeat([0, 1], 3)
    stated_s = np.array([0, 0.6, 1.2, 3, 3.6, 4.2])
    timing = Timing(interval_relative_se=0.08, burst_start_se_s=0.25)
    scores = []
    for _ in range(150):
        true_s = (
            stated_s
            + rng.normal(0, 0.25, 2)[bursts]
            + rng.normal(0, 0.08) * np.tile([-0.6, 0, 0.6], 2)
        )
        xy_m = line(true_s, 0.7) + rng.normal(0, 0.03, (6, 2))
        path = fit_path(stated_s, xy_m, 9 * CENTIMETRE, bursts=bursts, timing=timing)
        scores.append((path.speed_m_s - 0.7) / path.speed_se_m_s)
    assert 0.7 < np.std(scores) < 1.15
    assert abs(np.mean(scores)) < 0.3


@given(st.integers(0, 1000), st.floats(0, 6.3), st.floats(-6e6, 6e6), st.integers(2, 30))
def test_the_speed_does_not_depend_on_the_axes_or_the_order(seed, angle_rad, origin_m, count):
    rng = np.random.default_rng(seed)
    times_s = np.cumsum(rng.uniform(0.05, 1.5, count))
    xy_m = np.cumsum(rng.normal(0.1, 0.2, (count, 2)), axis=0)
    covariance_m2 = np.diag([0.01, 0.06]) ** 2
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    turn = np.array([[cos, -sin], [sin, cos]])
    plain = fit_path(times_s, xy_m, covariance_m2)
    moved = fit_path(times_s[::-1], (xy_m @ turn.T + origin_m)[::-1], turn @ covariance_m2 @ turn.T)
    assert moved.speed_m_s == pytest.approx(plain.speed_m_s, rel=1e-4)
    assert 0 < plain.speed_se_m_s < np.inf


@pytest.mark.parametrize(
    ("corners", "reacts"),
    [
        ([(0, -2, 4), (8, 2, 4)], False),
        ([(0, -2, 4), (2, 2, 5)], False),
        ([(0, -2, 4), (3, 0, 4), (6, 0, 4), (9, 2, 4)], False),
        ([(0, 0, 4), (5, 0, 0.7), (9, 0, 0.7)], True),
        ([(0, -1, 3), (4, 0, 3), (6, 1, 8)], True),
        ([(0, 0, 6), (4, 0, 3), (7, 0, 3), (11, 0.5, 6)], True),
    ],
    ids=["walks by", "runs by", "pauses", "inspects", "bolts", "stops and turns back"],
)
def test_reactions_to_the_camera_are_flagged(corners, reacts):
    assert likely_reaction(through(*corners), (0, 0)) is reacts
