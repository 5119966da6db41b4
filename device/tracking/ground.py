"""The ground beneath the animal in each frame of a trail.

One frame's lowest foot is a noisy guide to depth: legs swing, grass hides them, shadows extend
them. The trunk's centre and the line of the back are steady, and their heights above the ground
can be learnt from the whole trail. Each landmark then gives its own ground point, and the three
are combined by how well they agree.
"""

import math
from dataclasses import dataclass

import numpy as np

from calibration.model import Calibration
from device.tracking.heights import Stance, expected_stance
from device.tracking.landmarks import Landmarks
from device.tracking.trails import Trail
from wildspeed.arrays import Floats, Ints
from wildspeed.records import Sighting

# The usual errors of foot, core and back: as shares of the animal's height, and in working pixels.
_SE_OF_HEIGHT = np.array([0.04, 0.025, 0.018])
_SE_PX = np.array([0.4, 0.1, 0.2])
_U_SE_OF_SIZE = 0.03
# A position is unreliable with less of the body in the frame, or with landmarks more at odds.
_LEAST_VISIBLE_SHARE = 0.7
_MOST_MISFIT = 5.0
_STRIDE_SIZES = 2.0
_LONGEST_STRIDE_S = 3.0


@dataclass(frozen=True)
class Footing:
    """In pixels of the full-size frame."""

    points_px: Floats
    se_px: Floats
    # How far all the points together may be above or below the ground.
    common_se_px: float
    flags: Ints


def find_footing(trail: Trail, calibration: Calibration | None) -> Footing:
    marks = Landmarks.of(trail)
    stance = expected_stance(marks, calibration)
    v, v_se, misfit = _combined(marks, stance)
    u = marks.core_u - stance.lean_px
    u_se = np.hypot(_U_SE_OF_SIZE * marks.size_px, 0.15 * marks.pixel_px) * marks.doubt[:, 1].clip(
        max=12
    )
    return Footing(
        points_px=np.column_stack([u, _without_gait(marks, u, v, v_se * misfit)]),
        se_px=np.column_stack([u_se, v_se]) * misfit[:, None],
        common_se_px=_common_se_px(marks, stance, v),
        flags=_flags(marks, misfit),
    )


def _combined(marks: Landmarks, stance: Stance) -> tuple[Floats, Floats, Floats]:
    """The ground's row, its error, and how many times too much the landmarks disagree."""
    se_px = (
        np.hypot(_SE_OF_HEIGHT * marks.height_px[:, None], _SE_PX * marks.pixel_px) * marks.doubt
    )
    gaps_px, trust = marks.rows_v - stance.rows_v, np.ones_like(se_px)
    for _ in range(4):
        weights = trust / se_px**2
        precision = (weights * stance.slopes**2).sum(axis=1)
        step_px = (weights * stance.slopes * gaps_px).sum(axis=1) / precision
        errors = (gaps_px - stance.slopes * step_px[:, None]) / se_px
        trust = 1 / (1 + (errors / 2.5) ** 2)
    misfit = np.maximum(1, np.sort(np.abs(errors), axis=1)[:, 1])
    return stance.foot_v + step_px, precision**-0.5, misfit


def _without_gait(marks: Landmarks, u: Floats, v: Floats, v_se: Floats) -> Floats:
    """A body rises and falls with each stride, which looks like a weave in depth.

    Departures from a straight line over a stride are kept only where they exceed their error.
    """
    times_s = marks.times_s - marks.times_s[0]
    if len(v) < 4 or times_s[-1] <= 0:
        return v
    pace_px_s = (np.hypot(np.ptp(u), 4 * np.ptp(v)) + 1e-6) / times_s[-1]
    stride_s = min(_STRIDE_SIZES * np.median(marks.size_px) / pace_px_s, _LONGEST_STRIDE_S)
    first = np.searchsorted(times_s, times_s - stride_s)
    last = np.searchsorted(times_s, times_s + stride_s, side="right")
    terms = np.array([np.ones_like(v), times_s, times_s**2, v, v * times_s]) / v_se**2
    sums = np.cumsum(np.pad(terms, ((0, 0), (1, 0))), axis=1)
    windows = sums[:, last] - sums[:, first]
    mean_s, mean_s2, mean_v, mean_vs = windows[1:] / windows[0]
    slope = (mean_vs - mean_v * mean_s) / (np.abs(mean_s2 - mean_s**2) + 1e-4)
    departure = v - mean_v - slope * (times_s - mean_s)
    return np.asarray(v - departure / (1 + (departure / (3 * v_se)) ** 4))


def _common_se_px(marks: Landmarks, stance: Stance, v: Floats) -> float:
    """Feet that come and go, or a faint animal, may have been missed throughout."""
    foot_gaps_px = marks.rows_v[:, 0] - stance.rows_v[:, 0] - (v - stance.foot_v)
    scatter_px = np.quantile(np.abs(foot_gaps_px[marks.typical]), 0.75)
    unseen_px = np.median((marks.height_px * (0.025 + 0.08 * marks.faintness))[marks.typical])
    return math.hypot(0.7 * scatter_px, unseen_px, 0.3 * marks.pixel_px)


def _flags(marks: Landmarks, misfit: Floats) -> Ints:
    is_cut = marks.cut > 0
    unreliable = (marks.visible_share < _LEAST_VISIBLE_SHARE) | (misfit > _MOST_MISFIT)
    unreliable |= is_cut & ~marks.clear.any()
    return np.asarray(
        Sighting.CUT_BY_EDGE * is_cut
        + Sighting.MERGED * marks.merged
        + Sighting.HIDDEN * marks.is_in_cover
        + Sighting.UNRELIABLE * unreliable
    )
