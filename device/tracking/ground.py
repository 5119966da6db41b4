"""The ground beneath the animal in each frame of a trail.

One frame's lowest foot is a noisy guide to depth: legs swing, grass hides them, shadows extend
them. The trunk's centre and the line of the back are steady, and their heights above the ground
can be learnt from the whole trail. Each landmark then gives its own ground point, and the three
are combined by how well they agree.
"""

from dataclasses import dataclass

import numpy as np

from calibration.model import Calibration
from device.tracking.silhouettes import BOTTOM, LEFT, RIGHT, TOP
from device.tracking.trails import Trail
from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.records import Sighting

# Of foot, core and back, as shares of the animal's height: the usual error, and the least.
_USUAL_SE = np.array([0.04, 0.015, 0.015])
_LEAST_SE = np.array([0.02, 0.006, 0.008])
_PIXEL_SE = np.array([0.4, 0.1, 0.2])  # in working pixels
# Less of the body than this in the frame gives no trustworthy position.
_LEAST_VISIBLE_SHARE = 0.7
_NEIGHBOURS = 5
_Q = 0.5


@dataclass(frozen=True)
class Footing:
    """In pixels of the full-size frame."""

    points_px: Floats
    se_px: Floats
    flags: Ints


@dataclass(frozen=True)
class _Landmarks:
    times_s: Floats
    core_u: Floats
    rows_v: Floats  # foot, core, back
    left: Floats
    right: Floats
    size_px: Floats
    cut: Ints
    merged: Bools
    pixel_px: float

    @classmethod
    def of(cls, trail: Trail) -> "_Landmarks":
        across, down = np.divide(trail.last.frame.full_size_px, trail.working_size_px)
        seen = [glimpse.silhouette for glimpse in trail.glimpses]
        core_u, left, right, size_px = (
            across * np.array([(s.core_u, s.box.left, s.box.right, s.size_px) for s in seen]).T
        )
        return cls(
            np.array([glimpse.time_s for glimpse in trail.glimpses]),
            core_u,
            down * np.array([(s.foot_v, s.core_v, s.back_v) for s in seen]),
            left,
            right,
            size_px,
            np.array([s.cut for s in seen]),
            np.array([glimpse.merged for glimpse in trail.glimpses]),
            float(down),
        )

    @property
    def height_px(self) -> Floats:
        return np.maximum(self.rows_v[:, 0] - self.rows_v[:, 2], self.pixel_px)


def find_footing(trail: Trail, calibration: Calibration | None) -> Footing:
    marks = _Landmarks.of(trail)
    clear = (marks.cut == 0) & ~marks.merged
    typical = clear if clear.any() else np.ones_like(clear)
    core_u, visible = _across_the_edge(marks, typical)
    doubt = _doubt(marks, visible, typical)
    if calibration:
        marks.rows_v[:, 0] -= _nearest_foot_lead_px(marks, core_u, typical, calibration)
    lifted = _lift(marks, np.column_stack([core_u, marks.rows_v[:, 0]]), typical, calibration)
    foot_v, v_se, misfit = _combine(marks, marks.rows_v[:, 0], lifted, typical, doubt)
    u = core_u - lifted.lean_px
    u_se = np.hypot(0.015 * marks.size_px, 0.15 * marks.pixel_px) * doubt[:, 1].clip(max=8) * misfit
    v_se *= misfit
    foot_v = _without_gait(marks, u, foot_v, v_se)
    unreliable = (visible < _LEAST_VISIBLE_SHARE) | (misfit > 5)
    if not clear.any():
        unreliable |= marks.cut > 0
    flags = (
        Sighting.CUT_BY_EDGE * (marks.cut > 0)
        + Sighting.MERGED * marks.merged
        + Sighting.UNRELIABLE * unreliable
    )
    return Footing(np.column_stack([u, foot_v]), np.column_stack([u_se, v_se]), flags)


def _without_gait(marks: _Landmarks, u: Floats, v: Floats, v_se: Floats) -> Floats:
    """A body rises and falls with each stride, which looks like a weave in depth.

    Departures from a straight line over a stride are kept only as far as they exceed their error.
    """
    times_s = marks.times_s - marks.times_s[0]
    if len(v) < 4 or times_s[-1] <= 0:
        return v
    travel_px = np.hypot(np.ptp(u), 4 * np.ptp(v)) + 1e-6
    stride_s = min(1.5 * np.median(marks.size_px) / travel_px * times_s[-1], 3.0)
    first, last = (np.searchsorted(times_s, times_s + side * stride_s) for side in (-1, 1))
    sums = np.cumsum(
        np.pad(v_se**-2 * [times_s**0, times_s, times_s**2, v, v * times_s], ((0, 0), (1, 0))),
        axis=1,
    )
    weight, *moments = sums[:, last] - sums[:, first]
    mean_s, mean_s2, mean_v, mean_vs = moments / weight
    slope = (mean_vs - mean_v * mean_s) / (mean_s2 - mean_s**2 + 1e-4)
    departure = v - mean_v - slope * (times_s - mean_s)
    return np.asarray(v - departure / (1 + (departure / (3 * v_se)) ** 4))


def _nearby_median(values: Floats, times_s: Floats, usable: Bools, count: int) -> Floats:
    """For each time, the median of the usable values nearest to it."""
    count = min(count, int(usable.sum()))
    firsts = (np.searchsorted(times_s[usable], times_s) - count // 2).clip(0, usable.sum() - count)
    return np.asarray(np.median(values[usable][firsts[:, None] + np.arange(count)], axis=1))


def _across_the_edge(marks: _Landmarks, typical: Bools) -> tuple[Floats, Floats]:
    """The core's column, reckoned from the visible end where the frame cuts the other one off."""
    reaches = np.column_stack([marks.core_u - marks.left, marks.right - marks.core_u])
    to_left, to_right = _nearby_median(reaches, marks.times_s, typical, 3).T
    at_left, at_right = marks.cut & LEFT > 0, marks.cut & RIGHT > 0
    visible = np.where(at_left | at_right, (marks.right - marks.left) / (to_left + to_right), 1.0)
    from_end = np.where(at_left, marks.right - to_right, marks.left + to_left)
    return np.where((visible < 0.9) & (at_left ^ at_right), from_end, marks.core_u), visible


def _nearest_foot_lead_px(
    marks: _Landmarks, core_u: Floats, typical: Bools, calibration: Calibration
) -> Floats:
    """The lowest foot is the nearest one: a little nearer than the centre side-on, more end-on."""
    feet_px = np.column_stack([core_u, marks.rows_v[:, 0]])
    here_m, right_m, above_m = calibration.ground_m(
        feet_px + np.array([[[0, 0]], [[1, 0]], [[0, -1]]])
    ).reshape(3, -1, 2)
    across_m, depth_m = (np.linalg.norm(other_m - here_m, axis=1) for other_m in (right_m, above_m))
    usable = typical & np.isfinite(across_m + depth_m)
    if not usable.any():
        return np.zeros(len(feet_px))
    # People and birds are tall, but their feet are no further apart for that.
    stature_m = np.median(
        (np.minimum(marks.height_px, 1.5 * (marks.right - marks.left)) * across_m)[usable]
    )
    path_m = here_m[usable] - calibration.camera_xy_m
    third = len(path_m) // 3 + 1
    step_m, sight_m = (
        path_m[-third:].mean(axis=0) - path_m[:third].mean(axis=0),
        path_m.mean(axis=0),
    )
    end_on = abs(step_m @ sight_m) / (
        np.linalg.norm(sight_m) * (np.linalg.norm(step_m) + 0.2 * stature_m)
    )
    return np.nan_to_num(stature_m * (0.1 + 0.4 * end_on) / depth_m)


def _doubt(marks: _Landmarks, visible: Floats, typical: Bools) -> Floats:
    """How many times its usual error each landmark has in each frame."""
    doubt = np.ones_like(marks.rows_v)
    doubt[marks.cut & (LEFT | RIGHT) > 0] = 2
    doubt *= 1 + 10 * (1 - visible[:, None]).clip(0)
    doubt[marks.merged] *= 4
    # A silhouette that has lost a part, or gained one, has the wrong centre.
    growth = np.log(
        marks.size_px / _nearby_median(marks.size_px, marks.times_s, typical, 3 * _NEIGHBOURS)
    )
    doubt *= np.hypot(1, (np.abs(growth) - 0.03).clip(0) / 0.04)[:, None]
    doubt[marks.cut & BOTTOM > 0] *= (100, 6, 1)
    doubt[marks.cut & TOP > 0] *= (1, 6, 100)
    return doubt


@dataclass(frozen=True)
class _Lifted:
    """Where the landmarks would be if the feet were where they are thought to be."""

    rows_v: Floats
    # How far each moves for a pixel's movement of the feet.
    slopes: Floats
    # A tilted camera makes the core lean sideways from the feet.
    lean_px: Floats


def _lift(
    marks: _Landmarks, feet_px: Floats, typical: Bools, calibration: Calibration | None
) -> _Lifted:
    rises_px = marks.rows_v[:, :1] - marks.rows_v
    if calibration and (lifted := _lift_in_perspective(rises_px, feet_px, typical, calibration)):
        return lifted
    usual_px = _nearby_median(rises_px, marks.times_s, typical, 2 * _NEIGHBOURS + 1)
    return _Lifted(feet_px[:, 1:] - usual_px, np.ones_like(usual_px), np.zeros(len(feet_px)))


def _lift_in_perspective(
    rises_px: Floats, feet_px: Floats, typical: Bools, calibration: Calibration
) -> _Lifted | None:
    count = len(feet_px)
    ground_m = calibration.ground_m(np.vstack([feet_px, feet_px + np.array([0, 1])]))
    if np.isnan(ground_m).any():
        return None
    some = np.flatnonzero(typical)[:: typical.sum() // 30 + 1]
    trial_m = 0.3 * calibration.camera_height_m
    trial_px = (feet_px[some, 1] - calibration.project(ground_m[some], trial_m)[:, 1]).clip(1e-3)
    heights_m = trial_m * np.median(rises_px[some, 1:] / trial_px[:, None], axis=0)
    pixels = calibration.project(np.repeat(ground_m, 2, axis=0), np.tile(heights_m, 2 * count))
    if np.isnan(pixels).any():
        return None
    here, nearer = pixels.reshape(2, count, 2, 2)
    modelled_px = (feet_px[:, 1:] - here[:, :, 1]).clip(1e-3)
    ratios = (rises_px[:, 1:] / modelled_px)[typical]
    shift = np.quantile(ratios[:, 1], _Q) - np.median(ratios[:, 1])
    extra_px = shift * modelled_px[:, 1:]
    modelled_px *= np.median(ratios, axis=0)
    modelled_px += extra_px
    return _Lifted(
        np.column_stack([feet_px[:, 1], feet_px[:, 1:] - modelled_px]),
        np.column_stack([np.ones(count), nearer[:, :, 1] - here[:, :, 1]]),
        here[:, 0, 0] - feet_px[:, 0],
    )


def _combine(
    marks: _Landmarks, foot_v: Floats, lifted: _Lifted, typical: Bools, doubt: Floats
) -> tuple[Floats, Floats, Floats]:
    """The feet's row, its error, and by what factor the landmarks disagree more than they should."""
    height_px = _nearby_median(marks.height_px, marks.times_s, typical, _NEIGHBOURS)[:, None]
    se_px = np.hypot(_USUAL_SE * height_px, _PIXEL_SE * marks.pixel_px) * doubt
    gaps_px, trust = marks.rows_v - lifted.rows_v, np.ones_like(se_px)
    for _ in range(4):
        weights = trust / se_px**2
        precision = (weights * lifted.slopes**2).sum(axis=1)
        step_px = (weights * lifted.slopes * gaps_px).sum(axis=1) / precision
        errors = (gaps_px - lifted.slopes * step_px[:, None]) / se_px
        trust = 1 / (1 + (errors / 2.5) ** 2)
    misfit = np.maximum(1, np.sort(np.abs(errors), axis=1)[:, 1])
    return foot_v + step_px, precision**-0.5, misfit
