"""Uncertainty from whole sites, because passages at one site are not independent."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wildspeed.arrays import Floats, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.interval import Estimate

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

    def histograms(self, bins: Ints, n_bins: int, weights: Floats | None = None) -> Floats:
        """One row for each replicate. A replicate that drew no observation is NaN."""
        n_units = self.draws.shape[1]
        by_unit = np.bincount(self.unit * n_bins + bins, weights, n_units * n_bins)
        drawn = self.draws @ by_unit.reshape(n_units, n_bins)
        drawn[~drawn.any(axis=1)] = np.nan
        return drawn

    @cached_property
    def effective_sites(self) -> float:
        return effective_count(np.bincount(self.unit))

    @property
    def degrees_of_freedom(self) -> float:
        return self.effective_sites - 1

    @property
    def inflation(self) -> float:
        """A bootstrap of few sites understates the spread, as dividing by n does for a variance."""
        return float(np.sqrt(self.effective_sites / self.degrees_of_freedom))

    def log_se(self, log_replicates: Floats) -> float:
        return self.inflation * float(np.nanstd(log_replicates, ddof=1))


def effective_count(sizes: Floats | Ints) -> float:
    """How many equal sites these are worth. The floor keeps intervals finite."""
    return max(3.0, float(sizes.sum() ** 2 / np.square(sizes, dtype=float).sum()))


def check_replicates(replicates: int) -> None:
    if not MIN_REPLICATES <= replicates <= MAX_REPLICATES:
        raise EstimateError(f"Use {MIN_REPLICATES} to {MAX_REPLICATES:,} bootstrap replicates.")


def label_codes(labels: ArrayLike) -> Ints:
    """Numbers in the labels' sorted order, and -1 where there is no label."""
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
    units = _units(np.concatenate(kept))
    n_units = int(units.max()) + 1
    picks = np.random.default_rng(seed).integers(n_units, size=(replicates, n_units))
    picks += np.arange(replicates)[:, None] * n_units
    draws = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
    parts = np.split(units, np.cumsum([len(codes) for codes in kept])[:-1])
    return [
        SiteSample(unit, n, draws) if len(unit) else None
        for unit, n in zip(parts, n_sites, strict=True)
    ]


def _units(codes: Ints) -> Ints:
    """Number the sites that occur. An observation with no site stands alone."""
    rank = np.cumsum(np.bincount(codes + 1)[1:] > 0) - 1
    units = rank[codes]
    unknown = np.flatnonzero(codes < 0)
    units[unknown] = rank[-1] + 1 + np.arange(len(unknown))
    return units % _MAX_UNITS if units.max() >= _MAX_UNITS else units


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
    """With the error that the spread between sites implies, or else that between rows."""
    value = float(top.sum() / bottom.sum())
    residuals, n = top - value * bottom, float(len(top))
    if sample:
        residuals, n = np.bincount(sample.unit, residuals), sample.effective_sites
    se = float(np.sqrt(residuals @ residuals * n / (n - 1)) / bottom.sum())
    return Estimate.from_se(value, se, n - 1)
