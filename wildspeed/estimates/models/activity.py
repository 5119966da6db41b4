"""Activity level from times of day (Rowcliffe et al. 2014), by von Mises kernel density.

Times are counted into bins and smoothed by Fourier transform, so a bootstrap costs the same for a
million encounters as for a hundred.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ive

from wildspeed.arrays import Floats, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.models.cluster_bootstrap import (
    FEW_SITES,
    REPLICATES,
    SEED,
    Correction,
    SiteSample,
    as_sample,
    check_replicates,
)
from wildspeed.estimates.models.interval import NORMAL_MULTIPLIER, Estimate
from wildspeed.reports.plotting import Plottable

MIN_TIMES = 5
ADJUSTMENT = 1.5
MINUTES_PER_DAY = 1440
# Replicates use five-minute bins: far narrower than the kernel, and five times cheaper.
_BIN_MINUTES = 5
_N_BINS = MINUTES_PER_DAY // _BIN_MINUTES
_MAX_KAPPA = 100
# Few, as fresh memory for all of them at each step would cost as much as the arithmetic.
_REPLICATES_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class ActivityCurve:
    """The share of encounters per hour through the day, with its pointwise 95% band."""

    hours: Floats
    density: Floats
    low: Floats
    high: Floats
    # How each bootstrap replicate departs from the curve, without the closing midnight.
    errors: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Activity(Estimate, Plottable):
    """The share of the day spent active, if all animals are active at the daily peak."""

    n: int
    # Of the kernel, before the adjustment.
    concentration: float
    weighted: bool
    curve: ActivityCurve
    # Weighted encounters in each five minutes, the first centred on midnight.
    histogram: Floats
    # The log estimate for each draw of sites; None where encounters were taken as independent.
    site_replicates: Floats | None

    def __repr__(self) -> str:
        return f"Activity {super().__repr__()}, from {self.n:,} encounters"


@cache
def _moment_table() -> tuple[Floats, Floats]:
    """Concentrations, and the first three trigonometric moments of a von Mises with each."""
    kappas = np.geomspace(1e-3, _MAX_KAPPA, 2000)
    return kappas, ive(np.arange(1, 4)[:, None], kappas) / ive(0, kappas)


def smooth(histograms: Floats, n: Floats | float, adjustment: float) -> tuple[Floats, Floats]:
    """Each histogram's von Mises kernel density per hour, and its plug-in concentration."""
    n_bins = histograms.shape[-1]
    spectrum = np.fft.rfft(histograms / histograms.sum(axis=-1, keepdims=True))
    kappas, moments = _moment_table()
    kappa = np.max(
        [np.interp(np.abs(spectrum[..., k + 1]), moments[k], kappas) for k in range(3)], axis=0
    )
    roughness = kappa**2 * ive(2, 2 * kappa) / (4 * np.sqrt(np.pi) * ive(0, kappa) ** 2)
    concentration = (3 * n * roughness) ** 0.4
    falloff = np.cos(np.arange(n_bins) * (2 * np.pi / n_bins)) - 1
    kernel = np.exp(np.maximum(np.multiply.outer(adjustment * concentration, falloff), -40))
    response = np.fft.rfft(kernel).real
    density = np.fft.irfft(spectrum * (response / response[..., :1]), n_bins) * (n_bins / 24)
    return np.maximum(density, 0), concentration


def _densities(histograms: Floats, n: Floats | float, adjustment: float) -> Floats:
    """Each replicate's density, written over its histogram."""
    sizes = np.broadcast_to(n, len(histograms))
    for first in range(0, len(histograms), _REPLICATES_AT_ONCE):
        part = slice(first, first + _REPLICATES_AT_ONCE)
        histograms[part] = smooth(histograms[part], sizes[part], adjustment)[0]
    return histograms


def _level(density: Floats) -> Floats:
    return np.asarray(1 / (24 * density.max(axis=-1)))


def _minutes(hours: ArrayLike) -> Ints:
    values = np.asarray(hours, dtype=float).ravel()
    if len(values) < MIN_TIMES:
        raise EstimateError(
            f"Too few usable times of day ({len(values)}): at least {MIN_TIMES} are needed."
        )
    if not (values.min() >= 0 and values.max() <= 24):
        raise EstimateError("Give each time of day in hours, from 0 to 24, with none missing.")
    minutes: Ints = (values * 60 + 0.5).astype(np.intp)
    minutes[minutes == MINUTES_PER_DAY] = 0
    return minutes


def _checked_weights(weights: ArrayLike | None, n: int) -> Floats | None:
    if weights is None:
        return None
    values = np.asarray(weights, dtype=float).ravel()
    if len(values) != n or not (values.min() >= 0 and 0 < values.sum() < np.inf):
        raise EstimateError("Give one weight for each time: none missing or negative, not all 0.")
    return values


@dataclass(frozen=True, eq=False)
class _Bootstrap:
    densities: Floats
    correction: Correction

    @cached_property
    def se(self) -> float:
        return self.correction.inflation * float(np.nanstd(_level(self.densities), ddof=1))


def _resample_sites(
    sample: SiteSample, bins: Ints, weights: Floats | None, scores: Floats, adjustment: float
) -> _Bootstrap:
    drawn_n = sample.draws[:, : len(sample.sizes)] @ sample.sizes
    densities = _densities(sample.histograms(bins, _N_BINS, weights), drawn_n, adjustment)
    return _Bootstrap(densities, sample.correction(scores))


def _resample_encounters(
    bins: Ints, weights: Floats | None, adjustment: float, replicates: int, seed: int
) -> _Bootstrap:
    """A bootstrap of encounters, with each bin's weights as their effective sample size."""
    mass = np.bincount(bins, weights, _N_BINS)
    filled = np.flatnonzero(mass)
    squares = mass if weights is None else np.bincount(bins, weights**2, _N_BINS)
    worth = mass[filled] ** 2 / squares[filled]
    n = round(worth.sum())
    drawn = np.random.default_rng(seed).multinomial(n, worth / worth.sum(), replicates)
    histograms = np.zeros((replicates, _N_BINS))
    histograms[:, filled] = drawn * (mass[filled] / worth)
    return _Bootstrap(_densities(histograms, len(bins), adjustment), Correction(1, max(n - 1, 1)))


def _curve(density: Floats, bootstrap: _Bootstrap) -> ActivityCurve:
    """The density and its pointwise band every ten minutes, with midnight at both ends."""
    points = np.arange(0, _N_BINS + 1, 2)
    middle = density[points * _BIN_MINUTES % MINUTES_PER_DAY]
    drawn = bootstrap.densities[np.isfinite(bootstrap.densities[:, 0]), ::2]
    widening = bootstrap.correction.inflation * bootstrap.correction.multiplier / NORMAL_MULTIPLIER
    errors = (widening * (drawn - middle[:-1])).astype(np.float32)
    tail = round(0.025 * (len(errors) - 1))
    below, above = np.sort(errors.T)[:, [tail, -1 - tail]][points % _N_BINS // 2].T
    low, high = np.clip(middle + below, 0, middle), middle + np.maximum(above, 0)
    return ActivityCurve(points * (24 / _N_BINS), middle, low, high, errors)


def estimate_activity(
    hours: ArrayLike,
    *,
    sites: SiteSample | ArrayLike | None = None,
    weights: ArrayLike | None = None,
    adjustment: float = ADJUSTMENT,
    replicates: int = REPLICATES,
    seed: int = SEED,
) -> Activity:
    """Activity level from each encounter's time of day, in hours.

    Each replicate chooses its own bandwidth. With five sites or more, whole sites are resampled.
    """
    check_replicates(replicates)
    if not 0 < adjustment < np.inf:
        raise EstimateError("The bandwidth adjustment must be above 0. The convention is 1.5.")
    minutes = _minutes(hours)
    n = len(minutes)
    mass = _checked_weights(weights, n)
    density, concentration = smooth(
        np.bincount(minutes, mass, MINUTES_PER_DAY) * 1.0, n, adjustment
    )
    value = min(1.0, float(_level(density)))
    bins = ((np.arange(MINUTES_PER_DAY) + _BIN_MINUTES // 2) // _BIN_MINUTES % _N_BINS)[minutes]

    sample = as_sample(sites, n, replicates, seed)
    by_site = _resample_sites(sample, bins, mass, density[minutes], adjustment) if sample else None
    bootstraps = [by_site] if by_site else []
    # A few sites can agree by luck, so they may widen the interval but not narrow it.
    if sample is None or sample.n_sites < FEW_SITES:
        bootstraps.append(_resample_encounters(bins, mass, adjustment, replicates, seed))
    widest = max(bootstraps, key=lambda bootstrap: bootstrap.se)
    margin = max(each.correction.multiplier * each.se for each in bootstraps) / value
    level = Estimate.from_margin(value, widest.se, margin)
    return Activity(
        **vars(replace(level, high=min(1.0, level.high))),
        n=n,
        concentration=float(concentration),
        weighted=mass is not None,
        curve=_curve(density, widest),
        histogram=np.bincount(bins, mass, _N_BINS).astype(float),
        site_replicates=np.log(_level(by_site.densities)) if by_site else None,
    )
