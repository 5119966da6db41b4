"""A path's length at a fixed time scale, which neither jitter nor frame rate can stretch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from wildspeed.arrays import Floats
from wildspeed.errors import EstimateError
from wildspeed.paths.fixes import Fixes, pool
from wildspeed.paths.spline import Prediction, Spline
from wildspeed.records import Timing

SCALE_S = 1.0
# Where frames stop for longer, the path is the straight line, as a person would draw it.
LONGEST_FOLLOWED_GAP_S = 2.5

# Before the positions have their say, headings are expected to drift by about 13° in a second.
_USUAL_HEADING_DRIFT_RAD2_S = 0.05
_SLOWEST_PRIOR_SPEED_M_S = 0.03
# Stated position errors may be out by a factor of two or so, and the fit finds by how much.
_NOISE_LOG_SD = 0.9
_SETTLED_NOISE_LOG_SD = 0.15
_STRAY_CHI_SQUARED = 9.0
_FEWEST_FIXES_TO_JUDGE_STRAYS = 6
_MOST_REFITS = 3
_CLEAR_VARIANCE_RATIO = 4.0
# Long tracks are fitted piece by piece, so that time grows in step with length.
_PIECE_FIXES = 40
_PIECE_MARGIN_FIXES = 8

_EXACT = Timing()


@dataclass(frozen=True)
class SmoothPath:
    times_s: Floats  # about SCALE_S apart
    xy_m: Floats
    step_se_m: Floats  # of each step between them, in its least certain direction
    distance_m: float
    speed_se_m_s: float  # from position and timing errors

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0])

    @property
    def speed_m_s(self) -> float:
        return self.distance_m / self.duration_s


def fit_path(
    times_s: ArrayLike,
    xy_m: ArrayLike,
    covariance_m2: ArrayLike,
    *,
    bursts: ArrayLike = 0,
    timing: Timing = _EXACT,
) -> SmoothPath:
    """Fit a smooth path to positions, each with the 2×2 covariance of its error."""
    times = np.asarray(times_s, dtype=float)
    order = np.argsort(times, kind="stable")
    times, positions_m = times[order], np.asarray(xy_m, dtype=float)[order]
    if len(times) < 2 or times[0] == times[-1]:
        raise EstimateError("A path needs positions at two or more different times.")
    covariances_m2 = np.broadcast_to(covariance_m2, (len(times), 2, 2))[order]
    burst_numbers = np.broadcast_to(bursts, times.shape)[order]
    fixes = pool(times - times[0], positions_m - positions_m[0], covariances_m2, burst_numbers)

    scale_relative_se = 0.0
    if np.ptp(burst_numbers) == 0:
        # Within one burst, its start does not matter, and its interval scales the whole path.
        scale_relative_se, timing = (
            timing.interval_relative_se,
            Timing(frame_se_s=timing.frame_se_s),
        )

    knots_s = _knots_s(times - times[0])
    pieces = [_fit_piece(*piece, timing) for piece in _pieces(fixes, knots_s)]
    distance_m = sum(piece.distance_m for piece in pieces)
    distance_se_m = np.linalg.norm([piece.speed_se_m_s * piece.duration_s for piece in pieces])
    distance_se_m = np.hypot(distance_se_m, distance_m * scale_relative_se)
    return SmoothPath(
        times_s=knots_s + times[0],
        xy_m=np.vstack([pieces[0].xy_m[:1], *(piece.xy_m[1:] for piece in pieces)])
        + positions_m[0],
        step_se_m=np.concatenate([piece.step_se_m for piece in pieces]),
        distance_m=distance_m,
        speed_se_m_s=float(distance_se_m / knots_s[-1]),
    )


def _knots_s(times_s: Floats) -> Floats:
    """Evenly through each stretch of frames, and none within the gaps between stretches."""
    stretches = np.split(times_s, np.flatnonzero(np.diff(times_s) > LONGEST_FOLLOWED_GAP_S) + 1)
    knots_s = []
    for times in stretches:
        steps = min(len(times) - 1, max(1, round((times[-1] - times[0]) / SCALE_S)))
        knots_s.append(np.linspace(times[0], times[-1], steps + 1))
    return np.unique(np.concatenate(knots_s))


def _pieces(fixes: Fixes, knots_s: Floats) -> list[tuple[Fixes, Floats]]:
    count = max(1, round(len(fixes) / _PIECE_FIXES))
    cut_times_s = fixes.times_s[np.arange(1, count) * len(fixes) // count]
    cuts = np.unique(np.r_[0, np.searchsorted(knots_s, cut_times_s), len(knots_s) - 1])
    pieces = []
    for first, last in pairwise(cuts):
        start, stop = np.searchsorted(fixes.times_s, knots_s[[first, last]])
        near = slice(max(0, start - _PIECE_MARGIN_FIXES), stop + _PIECE_MARGIN_FIXES)
        pieces.append((fixes[near], knots_s[first : last + 1]))
    return pieces


def _fit_piece(fixes: Fixes, knots_s: Floats, timing: Timing) -> SmoothPath:
    spline = _fit_spline(fixes, timing)
    return _measure(knots_s, spline.predict(knots_s))


def _fit_spline(fixes: Fixes, timing: Timing) -> Spline:
    """Learn the size of the errors and which fixes stray, then add the errors of timing."""
    spread_m = np.linalg.norm(fixes.xy_m.std(axis=0))
    rough_speed_m_s = max(float(spread_m / fixes.times_s.std()), _SLOWEST_PRIOR_SPEED_M_S)

    def fit(covariance_m2: Floats, noise_log_sd: float) -> Spline:
        return Spline(
            fixes.times_s,
            fixes.xy_m,
            covariance_m2,
            usual_wander_m2_s3=_USUAL_HEADING_DRIFT_RAD2_S * rough_speed_m_s**2,
            noise_log_sd=noise_log_sd,
        )

    inflation = np.ones(len(fixes))
    spline = fit(fixes.position_errors_m2(inflation), _NOISE_LOG_SD)
    timing_m2: Floats | float = 0.0
    if timing != _EXACT:
        before, after = (spline.predict(fixes.times_s + shift).xy_m for shift in (-0.5, 0.5))
        timing_m2 = fixes.timing_errors_m2(after - before, timing)
        spline = fit(fixes.position_errors_m2(inflation) + timing_m2, _NOISE_LOG_SD)
    # A clear fix at either end, with none beyond it to disagree, may be a start or a bolt.
    variances_m2 = np.trace(fixes.covariance_m2, axis1=1, axis2=2)
    may_be_dash = variances_m2 < _CLEAR_VARIANCE_RATIO * np.median(variances_m2)
    may_be_dash[1:-1] = False
    for _ in range(_MOST_REFITS if len(fixes) >= _FEWEST_FIXES_TO_JUDGE_STRAYS else 0):
        surprise = spline.surprise()
        # A stray also makes its neighbours look wrong, so only the worst among them is blamed.
        neighbours = np.maximum(np.r_[0, surprise[:-1]], np.r_[surprise[1:], 0])
        strays = surprise > np.maximum(neighbours, _STRAY_CHI_SQUARED)
        strays &= ~may_be_dash
        if not strays.any():
            break
        inflation[strays] *= surprise[strays]
        spline = fit(fixes.position_errors_m2(inflation) + timing_m2, _NOISE_LOG_SD)
    if np.ndim(timing_m2) == 0:
        return spline
    # The errors of timing are known in size, so they must not be rescaled with the others.
    position_m2 = spline.noise_factor * fixes.position_errors_m2(inflation)
    return fit(position_m2 + timing_m2, _SETTLED_NOISE_LOG_SD)


def _measure(knots_s: Floats, path: Prediction) -> SmoothPath:
    steps_m = np.diff(path.xy_m, axis=0)
    lengths_m = np.linalg.norm(steps_m, axis=1)
    along = np.where(lengths_m[:, None] > 0, steps_m / lengths_m.clip(1e-300)[:, None], (1, 0))
    across = along[:, ::-1] * (1, -1)
    bend_m2, steady_m2 = map(
        _step_covariances, (path.bend_covariance_m2, path.steady_covariance_m2)
    )

    # Sideways error in the steady motion lengthens a step, and bends that were smoothed away
    # shorten it. Across a gap, the straight line stands.
    bend_m2_followed = bend_m2 * (np.diff(knots_s) <= LONGEST_FOLLOWED_GAP_S)[:, None, None, None]
    sideways_m2 = np.einsum("ni,ninj,nj->n", across, bend_m2_followed - steady_m2, across)
    corrected_m = np.sqrt(lengths_m**2 + sideways_m2.clip(-(lengths_m**2) / 2, lengths_m**2 / 2))

    total_m2 = bend_m2 + steady_m2
    variance_m2 = np.einsum("ni,nimj,mj->", along, total_m2, along)
    # The correction is about as uncertain as it is large.
    variance_m2 += np.abs(corrected_m - lengths_m).sum() ** 2
    return SmoothPath(
        times_s=knots_s,
        xy_m=path.xy_m,
        step_se_m=np.sqrt(np.linalg.eigvalsh(np.einsum("ninj->nij", total_m2))[:, 1].clip(0)),
        distance_m=float(corrected_m.sum()),
        speed_se_m_s=float(np.sqrt(max(variance_m2, 0)) / np.ptp(knots_s)),
    )


def _step_covariances(covariance_m2: Floats) -> Floats:
    """Indexed by step, axis, step, axis."""
    knots = len(covariance_m2) // 2
    return np.diff(np.diff(covariance_m2.reshape(knots, 2, knots, 2), axis=0), axis=2)
