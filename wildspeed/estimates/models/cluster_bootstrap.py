"""The cluster bootstrap over sites, because passages at one site are not independent."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wildspeed.arrays import Floats, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.models.interval import Estimate, t_multiplier

REPLICATES = 999
MIN_REPLICATES, MAX_REPLICATES = 20, 20_000
SEED = 1
MIN_SITES = 5
# Below this the spread between sites is itself poorly known.
FEW_SITES = 20
# More sites than this are resampled in bundles, which are as independent as the sites are.
_MAX_UNITS = 500


@dataclass(frozen=True)
class SiteSample:
    """Observations' sites, and how often each replicate draws each site."""

    unit: Ints
    n_sites: int
    draws: Floats

    @cached_property
    def sizes(self) -> Ints:
        """The number of observations in each unit, up to the last that has any."""
        return np.bincount(self.unit)

    def histograms(self, bins: Ints, n_bins: int, weights: Floats | None = None) -> Floats:
        """A weighted histogram of `bins` for each replicate; NaN where it drew no observation."""
        n_units = self.draws.shape[1]
        by_unit = np.bincount(self.unit * n_bins + bins, weights, n_units * n_bins)
        # Single precision is twice as fast, and still exact for counts.
        drawn = (self.draws @ by_unit.astype(np.float32).reshape(n_units, n_bins)).astype(float)
        drawn[~drawn.any(axis=1)] = np.nan
        return drawn

    def correction(self, scores: Floats) -> "Correction":
        """The small-sample correction for an estimate that behaves like the mean of `scores`."""
        sizes, centred = self.sizes, scores - scores.mean()
        total, pairs = centred @ centred, sizes @ (sizes - 1)
        within_sites = np.square(np.bincount(self.unit, centred)).sum() - total
        correlation = within_sites / pairs / (total / len(scores)) if pairs and total else 0.0
        return Correction.for_sites(sizes, float(np.clip(correlation, 0, 1)))


@dataclass(frozen=True)
class Correction:
    """Inflation of a cluster bootstrap's error, and its degrees of freedom, for few sites."""

    inflation: float
    degrees_of_freedom: float

    @classmethod
    def for_sites(cls, sizes: Floats | Ints, correlation: float) -> "Correction":
        """Satterthwaite's correction, from the sites' sizes and the intraclass correlation."""
        shares = sizes / sizes.sum()
        variances = shares * (1 + (sizes - 1) * correlation)
        variances /= variances.sum()
        expected = 1 - 2 * shares @ variances + shares @ shares
        # Each residual has the overall mean taken out: its covariance is diagonal plus rank two.
        on_diagonal = variances**2 @ (1 - 4 * shares + 2 * shares**2 / np.fmax(variances, 1e-300))
        across, own, spread = shares @ variances, shares @ shares, variances @ variances
        squares = on_diagonal + own**2 - 4 * own * across + 2 * across**2 + 2 * own * spread
        # The floors keep an interval finite when one site has nearly every passage.
        degrees_of_freedom = max(2.0, expected**2 / max(squares, 1e-12))
        return cls(float(max(expected, 0.25) ** -0.5), float(degrees_of_freedom))

    @property
    def multiplier(self) -> float:
        return t_multiplier(self.degrees_of_freedom)


def skew_allowance(replicates: Floats) -> float:
    """How much wider a symmetric 95% t interval must be for a skewed estimate.

    It is the skewness term of the t statistic's Edgeworth expansion, (z⁴ + 2z² − 3) / 18.
    """
    centred = replicates[np.isfinite(replicates)] - np.nanmean(replicates)
    skewness_squared = np.mean(centred**3) ** 2 / max(np.mean(centred**2) ** 3, 1e-300)
    return 1 + 1.08 * min(float(skewness_squared), 0.25)


def check_replicates(replicates: int) -> None:
    if not MIN_REPLICATES <= replicates <= MAX_REPLICATES:
        raise EstimateError(f"Use {MIN_REPLICATES} to {MAX_REPLICATES:,} bootstrap replicates.")


def label_codes(labels: ArrayLike) -> Ints:
    """Numbers in the labels' sorted order, and -1 where there is no label."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "i" and labels.size:
        codes = labels.astype(np.intp, copy=False)
        # Where the range is modest, counting is several times quicker than hashing.
        if codes.min() >= 0 and codes.max() < 10 * (len(codes) + 1000):
            return own_levels(codes)
    return np.asarray(pd.Categorical(labels).codes, dtype=np.intp)


def count_labels(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes + 1)[1:]))


def sample_sites(
    *site_codes: Ints, replicates: int = REPLICATES, seed: int = SEED
) -> list[SiteSample | None]:
    """Draw sites once for several sets of observations; None for a set with too few sites."""
    check_replicates(replicates)
    n_sites = [count_labels(codes) for codes in site_codes]
    if max(n_sites) < MIN_SITES:
        return [None] * len(site_codes)
    kept = [
        codes if n >= MIN_SITES else codes[:0] for codes, n in zip(site_codes, n_sites, strict=True)
    ]
    units = own_levels(np.concatenate(kept))
    # NumPy divides far faster than it takes remainders.
    units -= units // _MAX_UNITS * _MAX_UNITS
    draws = _draws(int(units.max()) + 1, replicates, seed)
    parts = np.split(units, np.cumsum([len(codes) for codes in kept])[:-1])
    return [
        SiteSample(unit, n, draws) if len(unit) else None
        for unit, n in zip(parts, n_sites, strict=True)
    ]


# In a large survey, every species has the same number of units.
@lru_cache(maxsize=1)
def _draws(n_units: int, replicates: int, seed: int) -> Floats:
    """How often each replicate draws each unit. The array is shared, so is read-only."""
    picks = np.random.default_rng(seed).integers(n_units, size=(replicates, n_units))
    picks += np.arange(replicates)[:, None] * n_units
    draws = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float32)
    draws.flags.writeable = False
    return draws


def own_levels(codes: Ints) -> Ints:
    """Number from 0 the labels that occur. An observation with no label gets one of its own."""
    rank = np.cumsum(np.bincount(codes + 1)[1:] > 0) - 1
    levels = rank.take(codes)
    unknown = np.flatnonzero(codes < 0)
    levels[unknown] = rank[-1] + 1 + np.arange(len(unknown))
    return levels


def as_sample(
    sites: SiteSample | ArrayLike | None, n: int, replicates: int, seed: int
) -> SiteSample | None:
    if sites is None or isinstance(sites, SiteSample):
        return sites
    codes = label_codes(sites)
    if len(codes) != n:
        raise EstimateError(f"There are {n} observations but {len(codes)} sites. Give one each.")
    return sample_sites(codes, replicates=replicates, seed=seed)[0]


def ratio_of_totals(top: Floats, bottom: Floats, sample: SiteSample | None = None) -> Estimate:
    """The ratio estimator, with its linearised error between sites, or else between rows."""
    value = float(top.sum() / bottom.sum())
    residuals, n = top - value * bottom, len(top)
    correction = Correction(float(np.sqrt(n / (n - 1))), n - 1)
    if sample:
        correction = sample.correction(residuals)
        residuals = np.bincount(sample.unit, residuals).astype(float)
    se = correction.inflation * float(np.sqrt(residuals @ residuals) / bottom.sum())
    return Estimate.from_se(value, se, correction.degrees_of_freedom)
