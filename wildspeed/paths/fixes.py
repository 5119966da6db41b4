"""Positions thinned to a few a second, and the covariance of their errors."""

from dataclasses import dataclass

import numpy as np

from wildspeed.arrays import Floats, Ints
from wildspeed.records import Timing

# Frames closer than this add precision, but no detail that a one-second path could use.
POOLING_S = 0.3
# Half of a position's error variance lasts about this long: a stride, or a tuft of grass passing.
# So thirty frames a second are not taken for thirty independent looks.
LASTING_SHARE = 0.5
LASTING_S = 0.4
_LEAST_ERROR_M = 1e-3


@dataclass(frozen=True)
class Fixes:
    times_s: Floats
    xy_m: Floats
    covariance_m2: Floats  # of one frame's position
    frames: Ints
    bursts: Ints

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, part: slice) -> "Fixes":
        return Fixes(*(values[part] for values in vars(self).values()))

    def position_errors_m2(self, inflation: Floats) -> Floats:
        """`inflation` multiplies each fix's own error, so that a stray one counts for little."""
        root = _square_roots(self.covariance_m2).reshape(-1, 2)
        apart_s = np.abs(self.times_s[:, None] - self.times_s)
        shares = LASTING_SHARE * np.exp(-apart_s / LASTING_S)
        shares += np.diag((1 - LASTING_SHARE) / self.frames + inflation - 1)
        return np.asarray(root @ root.T * _pairs(shares))

    def timing_errors_m2(self, velocity_m_s: Floats, timing: Timing) -> Floats:
        """A frame with the wrong time shows the animal further along its path, or less far."""
        same_burst = self.bursts[:, None] == self.bursts
        # A wrong frame interval stretches every burst about its own middle.
        from_middle_s = self.times_s - same_burst @ self.times_s / same_burst.sum(axis=1)
        variance_s2 = timing.interval_relative_se**2 * np.outer(from_middle_s, from_middle_s)
        variance_s2 += timing.burst_start_se_s**2 * same_burst
        variance_s2 += np.diag(timing.frame_se_s**2 / self.frames)
        return np.outer(velocity_m_s, velocity_m_s) * _pairs(variance_s2)


def pool(times_s: Floats, xy_m: Floats, covariance_m2: Floats, bursts: Ints) -> Fixes:
    """Average neighbouring frames, by weight. The times must be sorted, and not all equal."""
    span_s = times_s[-1] - times_s[0]
    slots = np.floor((times_s - times_s[0]) / min(POOLING_S, span_s / 2))
    starts = np.flatnonzero(np.r_[True, np.diff(slots) > 0])
    frames = np.diff(np.r_[starts, len(times_s)])
    covariance_m2 = covariance_m2 + _LEAST_ERROR_M**2 * np.eye(2)
    # One weight for both axes keeps the mean position and the mean time together.
    weights = 1 / np.trace(covariance_m2, axis1=1, axis2=2)
    weights /= np.repeat(np.add.reduceat(weights, starts), frames)
    return Fixes(
        times_s=np.add.reduceat(weights * times_s, starts),
        xy_m=np.add.reduceat(weights[:, None] * xy_m, starts),
        covariance_m2=np.add.reduceat(weights[:, None, None] * covariance_m2, starts),
        frames=frames,
        bursts=bursts[starts],
    )


def _square_roots(matrices: Floats) -> Floats:
    """Symmetric roots, so that the answer does not depend on which way the axes point."""
    root_determinant = np.sqrt(np.linalg.det(matrices).clip(0))[:, None, None]
    trace = np.trace(matrices, axis1=1, axis2=2)[:, None, None]
    return np.asarray(
        (matrices + root_determinant * np.eye(2)) / np.sqrt(trace + 2 * root_determinant)
    )


def _pairs(matrix: Floats) -> Floats:
    return matrix.repeat(2, axis=0).repeat(2, axis=1)
