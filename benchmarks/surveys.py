"""Simulated surveys with known answers. They share no code with the estimators."""

from dataclasses import dataclass
from math import gamma, pi, radians, sqrt

import numpy as np
import pandas as pd
from scipy import stats

from wildspeed.arrays import Floats, Ints

SPEED_M_S = 0.15
DENSITY_KM2 = 20.0
SURVEY_DAYS = 30
# The share of the variance of speeds' normal scores that lies between sites.
SITE_SHARE = 0.3

_SD, _GAMMA_SHAPE, _WEIBULL_SHAPE = 0.8, 2.0, 1.4
# What cameras see of three populations, each with a mean speed of SPEED_M_S.
OBSERVED = {
    "lognormal": stats.lognorm(_SD, scale=SPEED_M_S * np.exp(_SD**2 / 2)),
    "gamma": stats.gamma(_GAMMA_SHAPE + 1, scale=SPEED_M_S / _GAMMA_SHAPE),
    "weibull": stats.gengamma(
        1 + 1 / _WEIBULL_SHAPE, _WEIBULL_SHAPE, scale=SPEED_M_S / gamma(1 + 1 / _WEIBULL_SHAPE)
    ),
}


def site_numbers(rng: np.random.Generator, n: int, sites: int, *, unequal: bool = False) -> Ints:
    """Unequal sites have exponentially distributed trap rates, so a few hold most passages."""
    rates = rng.exponential(size=sites) if unequal else np.ones(sites)
    return rng.choice(sites, n, p=rates / rates.sum())


def observed_speeds(
    rng: np.random.Generator, sites: Ints, distribution: str = "lognormal", site_share: float = 0
) -> Floats:
    """Site effects enter through a Gaussian copula, which leaves the distribution as it is."""
    of_site = rng.normal(size=sites.max() + 1)[sites]
    scores = sqrt(site_share) * of_site + sqrt(1 - site_share) * rng.normal(size=len(sites))
    return np.asarray(OBSERVED[distribution].ppf(stats.norm.cdf(scores)))


@dataclass(frozen=True)
class DailyPattern:
    """Equal von Mises peaks."""

    peaks_h: tuple[float, ...]
    concentration: float

    @property
    def level(self) -> float:
        angles = np.subtract.outer(np.linspace(0, 24, 1441), self.peaks_h) * pi / 12
        return float(
            1 / (2 * pi * stats.vonmises.pdf(angles, self.concentration).mean(axis=1).max())
        )

    def hours(self, rng: np.random.Generator, n: int) -> Floats:
        spread_h = rng.vonmises(0, self.concentration, n) * 12 / pi
        return np.asarray((rng.choice(self.peaks_h, n) + spread_h) % 24)


NOCTURNAL = DailyPattern((1,), 1.5)
CREPUSCULAR = DailyPattern((6, 19), 4)
DAY_RANGE_KM = 86.4 * SPEED_M_S * NOCTURNAL.level


def first_distances(rng: np.random.Generator, n: int, key: str) -> tuple[Floats, float]:
    """And the effective radius. The hazard rate has a scale of 3 m and a shape of 6."""
    if key == "half-normal":
        return rng.rayleigh(2.5, n), 2.5 * sqrt(2)
    grid_m = np.linspace(0.001, 40, 8000)
    area = np.cumsum(2 * grid_m * -np.expm1(-((grid_m / 3) ** -6))) * (grid_m[1] - grid_m[0])
    return np.interp(rng.random(n) * area[-1], area, grid_m), sqrt(area[-1])


def camera_survey(
    rng: np.random.Generator, sites: int = 40, key: str = "half-normal"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Passages and deployments. Trap rates follow the random encounter model, and vary by site."""
    angle_sd_deg = 15
    profile = 2 + radians(angle_sd_deg * sqrt(2 * pi))
    radius_km = first_distances(rng, 0, key)[1] / 1000
    expected = DENSITY_KM2 * DAY_RANGE_KM * radius_km * profile / pi * SURVEY_DAYS
    site = np.repeat(np.arange(sites), rng.poisson(expected * rng.gamma(2, 1 / 2, sites)))
    n, start = len(site), pd.Timestamp("2024-03-01")
    hours = 24 * rng.integers(SURVEY_DAYS, size=n) + NOCTURNAL.hours(rng, n)
    passages = {
        "species": "fox",
        "site": site,
        "time": (start + pd.to_timedelta(hours, "h")).round("s"),
        "speed_m_s": observed_speeds(rng, site, site_share=SITE_SHARE),
        "first_distance_m": first_distances(rng, n, key)[0],
        "first_angle_deg": rng.normal(0, angle_sd_deg, n),
    }
    end = start + pd.Timedelta(days=SURVEY_DAYS)
    return pd.DataFrame(passages), pd.DataFrame({"site": range(sites), "start": start, "end": end})


def large_table(rng: np.random.Generator, n: int, species: int = 10) -> pd.DataFrame:
    """As a CSV holds it, with ISO times to the second over one year."""
    site = site_numbers(rng, n, 200, unequal=True)
    seconds = (86_400 * rng.integers(365, size=n) + 3600 * CREPUSCULAR.hours(rng, n)).astype(int)
    times = np.datetime_as_string(np.datetime64("2024-01-01T00:00:00") + seconds)
    return pd.DataFrame(
        {
            "species": np.char.add("species ", rng.integers(species, size=n).astype(str)),
            "site": np.char.add("S", site.astype(str)),
            "time": np.char.add(times, "+01:00"),
            "speed_m_s": observed_speeds(rng, site, site_share=SITE_SHARE).round(5),
        }
    )
